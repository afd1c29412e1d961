// This file joins the relay, in its sandbox, to the supervisor outside.
//
// The relay inherits one socket. Over it come the server's pipes, so that no other process keeps them open, and then
// its configuration. The socket then carries the relay's questions. Audit records have pipes of their own, so that an
// allowed call never queues behind the database.

package gateway

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"paddock/internal/audit"
	"paddock/internal/mcp/relay"
	"paddock/internal/ui"
)

// pipeSize lets a large message cross in few steps. It is the most that Linux gives an ordinary user by default.
const pipeSize = 1 << 20

// The descriptors that are handed over, in order.
const (
	toServer = iota
	fromServer
	recordsOut
	receiptsIn
	handedOver
)

// Outside is the supervisor's end.
type Outside struct {
	RelaySocket               *os.File // for the relay to inherit
	ServerStdin, ServerStdout *os.File

	socket, records, receipts *os.File
}

// Open makes the pipes and the socket. All are blocking, which spares each message a trip through Go's poller.
func Open() (*Outside, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("make the relay's socket: %w", err)
	}
	o := &Outside{socket: file(pair[0]), RelaySocket: file(pair[1])}
	var given []int
	for i, kept := range [handedOver]**os.File{&o.ServerStdin, &o.ServerStdout, &o.records, &o.receipts} {
		var pipe [2]int
		if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
			o.Close()
			return nil, fmt.Errorf("make the relay's pipes: %w", err)
		}
		if i == fromServer || i == receiptsIn {
			pipe[0], pipe[1] = pipe[1], pipe[0]
		}
		defer unix.Close(pipe[1])
		*kept, given = file(pipe[0]), append(given, pipe[1])
	}
	if err := unix.Sendmsg(pair[0], []byte{0}, unix.UnixRights(given...), nil, 0); err != nil {
		o.Close()
		return nil, fmt.Errorf("hand over the relay's pipes: %w", err)
	}
	return o, nil
}

func file(fd int) *os.File { return os.NewFile(uintptr(fd), "link") }

// Close closes every descriptor that is still open.
func (o *Outside) Close() {
	for _, f := range []*os.File{o.RelaySocket, o.ServerStdin, o.ServerStdout, o.socket, o.records, o.receipts} {
		f.Close()
	}
}

// Serve sends the relay its configuration, and then answers its requests and passes its audit records to write.
// It returns once the relay has ended, RelaySocket is closed and the last record is written. Calls to supervisor may
// then still be under way.
//
// If the relay breaks the protocol, Serve records that and disconnects it. The relay can then record nothing, so it
// denies every call.
func (o *Outside) Serve(config relay.Config, supervisor relay.Supervisor, write func(...audit.Record) error) {
	var once sync.Once
	disconnect := func(cause error) {
		once.Do(func() {
			reason := "the supervisor disconnected the relay: " + cause.Error()
			ui.Say("%s; restart the server", reason)
			_ = write(audit.Record{Decision: audit.Refused, Reason: reason}) // it is disconnected either way
			o.receipts.Close()
			// Closing the socket would not wake a goroutine that is blocked on it.
			if raw, err := o.socket.SyscallConn(); err == nil {
				_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
			}
		})
	}
	go func() {
		if json.NewEncoder(o.socket).Encode(config) != nil {
			return // the relay has ended already, and its exit code says why
		}
		if err := serveRequests(o.socket, supervisor); err != nil {
			disconnect(err)
		}
	}()
	if err := serveRecords(o.records, o.receipts, write); err != nil {
		disconnect(err)
		o.records.Close()
	}
}

// Join is the relay's side of Open. It leaves the client's ends to the caller.
func Join(fd int) (config relay.Config, ends relay.Connections, err error) {
	files, err := receiveFiles(fd)
	if err != nil {
		return config, ends, err
	}
	return relayEnds(file(fd), files)
}

func relayEnds(socket *os.File, files []*os.File) (config relay.Config, ends relay.Connections, err error) {
	decoder := json.NewDecoder(socket)
	if err := decoder.Decode(&config); err != nil {
		return config, ends, fmt.Errorf("read the relay's configuration: %w", err)
	}
	return config, relay.Connections{
		ToServer:   &Widening{File: files[toServer]},
		FromServer: &Widening{File: files[fromServer]},
		Recorder:   newRecorder(files[recordsOut], files[receiptsIn]),
		Supervisor: newSupervisorClient(socket, decoder),
	}, nil
}

func receiveFiles(socket int) (files []*os.File, err error) {
	control := make([]byte, unix.CmsgSpace(handedOver*4))
	_, length, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC|unix.MSG_DONTWAIT)
	if err != nil {
		return nil, err
	}
	messages, _ := unix.ParseSocketControlMessage(control[:length])
	for _, message := range messages {
		fds, _ := unix.ParseUnixRights(&message)
		for _, fd := range fds {
			files = append(files, file(fd))
		}
	}
	if len(files) != handedOver {
		return nil, errors.New("the relay did not get its pipes")
	}
	return files, nil
}

// Widening enlarges a pipe at the first large message. Not before, as a user's pipes share one allowance.
type Widening struct {
	*os.File
	wide bool
}

func (w *Widening) Read(buffer []byte) (int, error) {
	n, err := w.File.Read(buffer)
	w.widenFor(n)
	return n, err
}

func (w *Widening) Write(data []byte) (int, error) {
	w.widenFor(len(data))
	return w.File.Write(data)
}

func (w *Widening) widenFor(size int) {
	const defaultPipeSize = 64 << 10
	if size < defaultPipeSize || w.wide {
		return
	}
	w.wide = true
	if raw, err := w.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, pipeSize) }) // it only costs speed
	}
}
