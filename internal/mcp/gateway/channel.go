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

// The pipes that the relay receives, in order.
const (
	toServer = iota
	fromServer
	recordsOut
	receiptsIn
	pipeCount
)

// channel is the supervisor's end of its connection to the relay.
//
// The relay inherits one Unix socket. Over it the supervisor first passes the relay's ends of four pipes, so that no
// process in between, such as bubblewrap, holds them open and hides an end of file. Then it sends the relay's
// configuration. From then on the socket carries requests (requests.go). Audit records have their own pipes
// (audit_pipe.go), so that an allowed call never waits behind a request that needs the database.
type channel struct {
	relaySocket               *os.File // for the relay to inherit
	serverStdin, serverStdout *os.File

	socket, records, receipts *os.File
}

// openChannel makes the pipes and the socket. All are in blocking mode, which spares each message a trip through Go's
// poller.
func openChannel() (*channel, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("make the relay's socket: %w", err)
	}
	c := &channel{socket: newFile(pair[0]), relaySocket: newFile(pair[1])}
	var given []int
	for i, kept := range [pipeCount]**os.File{&c.serverStdin, &c.serverStdout, &c.records, &c.receipts} {
		var pipe [2]int
		if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
			c.Close()
			return nil, fmt.Errorf("make the relay's pipes: %w", err)
		}
		if i == fromServer || i == receiptsIn {
			pipe[0], pipe[1] = pipe[1], pipe[0]
		}
		defer unix.Close(pipe[1])
		*kept, given = newFile(pipe[0]), append(given, pipe[1])
	}
	if err := unix.Sendmsg(pair[0], []byte{0}, unix.UnixRights(given...), nil, 0); err != nil {
		c.Close()
		return nil, fmt.Errorf("hand over the relay's pipes: %w", err)
	}
	return c, nil
}

func newFile(fd int) *os.File { return os.NewFile(uintptr(fd), "relay channel") }

// Close closes every descriptor that is still open.
func (c *channel) Close() {
	for _, f := range []*os.File{c.relaySocket, c.serverStdin, c.serverStdout, c.socket, c.records, c.receipts} {
		f.Close()
	}
}

// serve sends the relay its configuration, and then answers its requests and passes its audit records to write.
// It returns once the relay has ended, relaySocket is closed and the last record is written. Calls to supervisor may
// then still be under way.
//
// If the relay breaks the protocol, serve records that and disconnects it. The relay can then record nothing, so it
// denies every call.
func (c *channel) serve(config relay.Config, supervisor relay.Supervisor, write func(...audit.Record) error) {
	var once sync.Once
	disconnect := func(cause error) {
		once.Do(func() {
			reason := "the supervisor disconnected the relay: " + cause.Error()
			ui.Say("%s; restart the server", reason)
			_ = write(audit.Record{Decision: audit.Refused, Reason: reason}) // it is disconnected either way
			c.receipts.Close()
			// Closing the socket would not wake a goroutine that is blocked on it.
			if raw, err := c.socket.SyscallConn(); err == nil {
				_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
			}
		})
	}
	go func() {
		if json.NewEncoder(c.socket).Encode(config) != nil {
			return // the relay has ended already, and its exit code says why
		}
		if err := serveRequests(c.socket, supervisor); err != nil {
			disconnect(err)
		}
	}()
	if err := serveRecords(c.records, c.receipts, write); err != nil {
		disconnect(err)
		c.records.Close()
	}
}

// joinChannel is the relay's side of openChannel. fd is the inherited socket. The caller adds the connection to the
// client.
func joinChannel(fd int) (config relay.Config, conns relay.Connections, err error) {
	files, err := receiveFiles(fd)
	if err != nil {
		return config, conns, err
	}
	config, conns, err = relayConnections(newFile(fd), files)
	conns.ServerHungUp = watchHangUp(int(files[fromServer].Fd()))
	return config, conns, err
}

func relayConnections(socket *os.File, files []*os.File) (config relay.Config, conns relay.Connections, err error) {
	decoder := json.NewDecoder(socket)
	if err := decoder.Decode(&config); err != nil {
		return config, conns, fmt.Errorf("read the relay's configuration: %w", err)
	}
	return config, relay.Connections{
		ToServer:   &growingPipe{File: files[toServer]},
		FromServer: &growingPipe{File: files[fromServer]},
		Recorder:   newRecorder(files[recordsOut], files[receiptsIn]),
		Supervisor: newSupervisorClient(socket, decoder),
	}, nil
}

func receiveFiles(socket int) (files []*os.File, err error) {
	control := make([]byte, unix.CmsgSpace(pipeCount*4))
	_, length, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC|unix.MSG_DONTWAIT)
	if err != nil {
		return nil, err
	}
	messages, _ := unix.ParseSocketControlMessage(control[:length])
	for _, message := range messages {
		fds, _ := unix.ParseUnixRights(&message)
		for _, fd := range fds {
			files = append(files, newFile(fd))
		}
	}
	if len(files) != pipeCount {
		return nil, errors.New("the relay did not get its pipes")
	}
	return files, nil
}
