package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"paddock/internal/audit"
	"paddock/internal/safefile"
	"paddock/internal/ui"
)

const takeOverInterval = 250 * time.Millisecond

// Host is one of the processes that keep the page up.
//
// While none of them has the port, anything else can take it and learn the token from an open tab. So the token is
// replaced whenever the port may have been in other hands, and survives only a take-over.
type Host struct {
	settings settings
	dir      string
	token    tokenFile
	room     *safefile.LockFile
	api      *api
	warn     func(error)
	serving  atomic.Bool
	failure  atomic.Pointer[error] // why the port could not be had
	exposed  bool                  // a stranger has been seen on the port
	stop     context.CancelFunc
	stopped  sync.WaitGroup
}

// Every Host of a port takes the first seat, and the one that serves takes the second too.
func (h *Host) memberSeat() int64  { return 2 * int64(h.settings.port) }
func (h *Host) servingSeat() int64 { return h.memberSeat() + 1 }

// Start hosts the page of the queue and audit in dir, or stands by until its port is free.
// If another program has the port it says so on stderr, and calls can still be decided in a terminal.
func Start(dir string, auditLog *audit.Log) (*Host, error) {
	return start(dir, auditLog, ui.PrintError)
}

// SignIn is Start for a person who is waiting: it returns the sign-in link, or fails if paddock cannot have the port.
func SignIn(dir string, auditLog *audit.Log) (host *Host, link string, err error) {
	if host, err = start(dir, auditLog, func(error) {}); err != nil {
		return nil, "", err
	}
	if link, err = host.signInLink(); err != nil {
		host.Close()
		return nil, "", err
	}
	return host, link, nil
}

func start(dir string, auditLog *audit.Log, warn func(error)) (*Host, error) {
	settings, err := readSettings()
	if err != nil {
		return nil, err
	}
	h := &Host{settings: settings, dir: filepath.Join(dir, "page"), token: tokenIn(dir, settings.port), warn: warn}
	if h.room, err = safefile.OpenLockFile(filepath.Join(h.dir, "hosts.lock")); err != nil {
		return nil, err
	}
	if err := h.locked(h.join); err != nil {
		h.room.Close()
		return nil, err
	}
	var ctx context.Context
	ctx, h.stop = context.WithCancel(context.Background())
	h.api = &api{ctx: ctx, dir: dir, log: auditLog}
	listener, err := h.claim()
	h.stopped.Go(func() { h.keepUp(ctx, listener, err) })
	return h, nil
}

// URL is the page's address, without the token.
func (h *Host) URL() string { return h.settings.url.String() }

// Serving reports whether this process is the one that hosts the page.
func (h *Host) Serving() bool { return h.serving.Load() }

// signInLink never points at a port that a stranger has.
func (h *Host) signInLink() (string, error) {
	for ; ; time.Sleep(takeOverInterval / 10) {
		if other, _ := h.room.HeldByOther(h.servingSeat()); other || h.Serving() {
			token, err := h.token.read()
			return h.URL() + "?token=" + token, err
		}
		if err := h.failure.Load(); err != nil {
			return "", *err
		}
	}
}

func unavailable(err error) error {
	fix := "PADDOCK_APPROVE_HOST to an address of this machine"
	if errors.Is(err, syscall.EADDRINUSE) || errors.Is(err, syscall.EACCES) {
		fix = "PADDOCK_APPROVE_PORT to a free port above 1023"
	}
	return ui.Hint(fmt.Errorf("the approval page cannot be served: %w", err), "set %s, or decide in a terminal with `paddock mcp pending`", fix)
}

// Close stops hosting. A process that stands by then takes over.
func (h *Host) Close() error {
	h.stop()
	h.stopped.Wait()
	return errors.Join(h.api.close(), h.room.Close())
}

func (h *Host) locked(step func() error) error {
	unlock, err := safefile.Lock(h.dir)
	if err != nil {
		return err
	}
	defer unlock()
	return step()
}

func (h *Host) join() error {
	others, err := h.room.HeldByOther(h.memberSeat())
	if err == nil && !others {
		err = h.token.renew()
	}
	return errors.Join(err, h.room.Hold(h.memberSeat()))
}

// claim takes the port. It returns neither a listener nor an error if another Host has it.
func (h *Host) claim() (listener net.Listener, err error) {
	if other, err := h.room.HeldByOther(h.servingSeat()); other || err != nil {
		return nil, err
	}
	err = h.locked(func() error {
		if other, err := h.room.HeldByOther(h.servingSeat()); other || err != nil {
			return err
		}
		if listener, err = net.Listen("tcp", h.settings.address()); err != nil {
			return err
		}
		if h.exposed {
			err = h.token.renew()
		}
		if err = errors.Join(err, h.room.Hold(h.servingSeat())); err != nil {
			listener.Close()
			listener = nil
		}
		return err
	})
	h.serving.Store(listener != nil)
	return listener, err
}

// keepUp goes on from a first claim, until it has the port, and then serves.
func (h *Host) keepUp(ctx context.Context, listener net.Listener, err error) {
	for listener == nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(takeOverInterval):
		}
		// One failure may be a Host that is ending, and has let go of its seat before its socket.
		failedBefore := err != nil
		if listener, err = h.claim(); err != nil && failedBefore && !h.exposed {
			h.exposed = true
			_ = h.locked(h.token.renew)
			h.failure.Store(new(unavailable(err)))
			h.warn(unavailable(err))
		}
	}
	if address, ok := listener.Addr().(*net.TCPAddr); ok && !address.IP.IsLoopback() {
		ui.Say("the approval page listens on %s, where other machines can reach it, and its token travels unencrypted", address)
	}
	server := &http.Server{
		Handler:           guard(h.settings, h.token, h.api.routes()),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	context.AfterFunc(ctx, func() { server.Close() })
	_ = server.Serve(listener)
	_ = h.room.Release(h.servingSeat())
}
