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

// Relay is the process in the relay's sandbox.
func Relay() error {
	const socket = 3
	// Four goroutines wait in blocking calls. With a processor each, none is handed from thread to thread at each message.
	runtime.GOMAXPROCS(max(6, runtime.GOMAXPROCS(0)))
	config, ends, err := Join(socket)
	if err != nil {
		return ui.Hint(fmt.Errorf("the relay has no supervisor: %w", err), "`paddock mcp run` starts it")
	}
	ends.FromClient, ends.ToClient = &Widening{File: os.Stdin}, &Widening{File: os.Stdout}
	ends.HungUp, ends.Warn = hangUp(unix.Stdin), ui.Say
	return relay.Run(config, ends)
}

// hangUp watches for the other end of a pipe or socket to close, without reading from it.
func hangUp(fd int) <-chan struct{} {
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
