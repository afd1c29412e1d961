package gateway

import (
	"errors"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"

	"paddock/internal/mcp/relay"
	"paddock/internal/ui"
)

// Relay is the main function of the process in the relay's sandbox.
func Relay() error {
	const socket = 3 // the first file descriptor after stderr
	// Five goroutines sit in blocking system calls, and each keeps one of the scheduler's processors meanwhile. With too
	// few, the scheduler would hand processors from thread to thread at every message.
	runtime.GOMAXPROCS(max(7, runtime.GOMAXPROCS(0)))
	config, conns, err := joinChannel(socket)
	if err != nil {
		return ui.Hint(fmt.Errorf("the relay has no supervisor: %w", err), "`paddock mcp run` starts it")
	}
	conns.FromClient, conns.ToClient = &growingPipe{File: os.Stdin}, &growingPipe{File: os.Stdout}
	conns.ClientHungUp, conns.Warn = watchHangUp(unix.Stdin), ui.Say
	return relay.Run(config, conns)
}

// watchHangUp returns a Go channel that is closed when the other end of a pipe or socket closes. It reads nothing, so
// it works while the relay is blocked on a server that does not read.
func watchHangUp(fd int) <-chan struct{} {
	closed := make(chan struct{})
	go func() {
		var err error = unix.EINTR
		for errors.Is(err, unix.EINTR) {
			_, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}, -1)
		}
		if err == nil {
			close(closed)
		}
	}()
	return closed
}
