// Package outside lets a coding agent ask its supervisor for the two things that cannot be done in a sandbox: opening a
// link in the user's browser, and starting an MCP server in a sandbox of its own.
//
// Each request is one message on a Unix socket, and carries the caller's stdin, stdout and stderr. The reply comes when
// the work is done, and hanging up cancels it.
package outside

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"paddock/internal/ui"
)

// Socket is where the supervisor listens, in the sandbox.
const Socket = "/run/paddock/supervisor"

const (
	largestMessage = 64 << 10
	mostAtOnce     = 64
)

// Request has one of its fields set.
type Request struct {
	Link   string   `json:"link,omitempty"`
	Server []string `json:"server,omitempty"` // the words after `paddock`, as the agent's entry for the server has them
}

type reply struct {
	Code  int      `json:"code"`
	Error string   `json:"error,omitempty"`
	Hints []string `json:"hints,omitempty"`
}

// Handler carries out a request, which is hostile, and returns its exit code.
type Handler func(ctx context.Context, request Request, stdio [3]*os.File) (code int, err error)

// Available reports whether this process is in an agent's sandbox.
// No variable can tell, because some agents start their servers with none.
func Available() bool { return unix.Access(Socket, unix.F_OK) == nil }

// Send makes a request from inside the sandbox, and waits for its end.
func Send(request Request) (code int, err error) {
	conn, err := net.DialUnix("unixpacket", nil, &net.UnixAddr{Name: Socket})
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	message, _ := json.Marshal(request) // it has only strings
	if _, _, err := conn.WriteMsgUnix(message, unix.UnixRights(0, 1, 2), nil); err != nil {
		return 0, err
	}
	var answer reply
	message = make([]byte, largestMessage)
	n, err := conn.Read(message)
	if err != nil || json.Unmarshal(message[:n], &answer) != nil {
		return 0, errors.New("paddock gave no answer from outside the sandbox")
	}
	if answer.Error != "" {
		err = errors.New(answer.Error)
	}
	for _, hint := range answer.Hints {
		err = ui.Hint(err, "%s", hint)
	}
	return answer.Code, err
}

// Serve listens in the sandbox whose pid 1 is pid. Its command must not have started, or it could put a symlink in the
// socket's way. stop cancels the requests and waits for them.
func Serve(pid int, handle Handler) (stop func(), err error) {
	listener, err := net.ListenUnix("unixpacket", &net.UnixAddr{Name: fmt.Sprintf("/proc/%d/root%s", pid, Socket)})
	if err != nil {
		return nil, fmt.Errorf("cannot listen for the agent's requests: %w", err)
	}
	listener.SetUnlinkOnClose(false)
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() {
		for slots := make(chan struct{}, mostAtOnce); ; {
			conn, err := listener.AcceptUnix()
			if err != nil {
				return
			}
			select {
			case slots <- struct{}{}:
				serving.Go(func() { serve(ctx, conn, handle); <-slots })
			default:
				conn.Close()
			}
		}
	})
	return func() { cancel(); listener.Close(); serving.Wait() }, nil
}

func serve(ctx context.Context, conn *net.UnixConn, handle Handler) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	message, control := make([]byte, largestMessage), make([]byte, unix.CmsgSpace(3*4))
	n, controlBytes, _, _, err := conn.ReadMsgUnix(message, control)
	if err != nil {
		return
	}
	files := filesIn(control[:controlBytes])
	for _, file := range files {
		defer file.Close()
	}
	var request Request
	if len(files) != 3 || json.Unmarshal(message[:n], &request) != nil {
		return
	}
	go func() { _, _ = conn.Read(make([]byte, 1)); cancel() }()
	var answer reply
	if answer.Code, err = handle(ctx, request, [3]*os.File(files)); err != nil {
		answer.Error, answer.Hints = err.Error(), ui.Hints(err)
	}
	message, _ = json.Marshal(answer)
	_, _ = conn.Write(message)
}

func filesIn(control []byte) (files []*os.File) {
	messages, _ := unix.ParseSocketControlMessage(control)
	for _, message := range messages {
		fds, _ := unix.ParseUnixRights(&message)
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "the agent's file"))
		}
	}
	return files
}
