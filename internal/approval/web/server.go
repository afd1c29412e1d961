package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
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

// Server serves the page, or stands by to take the port over when the process that serves it exits.
//
// While no Server has the port, another program can listen there and receive the token from an open browser tab. So the
// token is replaced whenever that may have happened. It is kept only when one Server takes over from another.
type Server struct {
	settings     settings
	dir          string
	token        tokenFile
	lockFile     *safefile.LockFile
	api          *api
	warn         func(error)
	serving      atomic.Bool
	failure      atomic.Pointer[error] // why listening failed
	portWasTaken bool                  // another program has been seen on the port
	stop         context.CancelFunc
	stopped      sync.WaitGroup
}

// Each port has two slots in the lock file. Every Server holds the first, and the one that listens holds the second
// too.
func (s *Server) candidateSlot() int64 { return firstSlot(s.settings.port) }
func (s *Server) servingSlot() int64   { return s.candidateSlot() + 1 }

func firstSlot(port uint16) int64 { return 2 * int64(port) }

func lockFileIn(dir string) string { return filepath.Join(dir, "page", "hosts.lock") }

// UsesPort reports whether any process serves the page for dir at a port, or stands by to.
func UsesPort(dir string, port uint16) bool {
	// A Server leaves a token for its port, so every other port is ruled out with nothing opened or created.
	if _, err := os.Stat(string(tokenIn(dir, port))); err != nil {
		return false
	}
	lockFile, err := safefile.OpenLockFile(lockFileIn(dir))
	if err != nil {
		return true
	}
	defer lockFile.Close()
	held, err := lockFile.HeldByOther(firstSlot(port))
	return held || err != nil
}

// Start serves the page for the queue and the audit in dir, or stands by until its port is free. If another program has
// the port, Start says so on stderr, and calls can still be decided in a terminal.
func Start(dir string, auditLog *audit.Log) (*Server, error) {
	return start(dir, auditLog, ui.PrintError)
}

// SignIn is Start for a person who is waiting: it returns the sign-in URL, or fails if paddock cannot have the port.
func SignIn(dir string, auditLog *audit.Log) (server *Server, signInURL string, err error) {
	if server, err = start(dir, auditLog, func(error) {}); err != nil {
		return nil, "", err
	}
	if signInURL, err = server.signInURL(); err != nil {
		server.Close()
		return nil, "", err
	}
	return server, signInURL, nil
}

func start(dir string, auditLog *audit.Log, warn func(error)) (*Server, error) {
	settings, err := readSettings()
	if err != nil {
		return nil, err
	}
	s := &Server{settings: settings, dir: filepath.Join(dir, "page"), token: tokenIn(dir, settings.port), warn: warn}
	if s.lockFile, err = safefile.OpenLockFile(lockFileIn(dir)); err != nil {
		return nil, err
	}
	if err := s.withLock(s.join); err != nil {
		s.lockFile.Close()
		return nil, err
	}
	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.api = &api{ctx: ctx, dir: dir, log: auditLog}
	listener, err := s.tryListen()
	s.stopped.Go(func() { s.serveWhenFree(ctx, listener, err) })
	return s, nil
}

// URL is the page's address, without the token.
func (s *Server) URL() string { return s.settings.url.String() }

// Serving reports whether this process is the one that serves the page.
func (s *Server) Serving() bool { return s.serving.Load() }

// signInURL returns the URL with the token. It waits until a Server listens, so that the token is never sent to another
// program on the port.
func (s *Server) signInURL() (string, error) {
	for ; ; time.Sleep(takeOverInterval / 10) {
		if other, _ := s.lockFile.HeldByOther(s.servingSlot()); other || s.Serving() {
			token, err := s.token.read()
			return s.URL() + "?token=" + token, err
		}
		if err := s.failure.Load(); err != nil {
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

// Close stops serving. A process that stands by then takes over.
func (s *Server) Close() error {
	s.stop()
	s.stopped.Wait()
	return errors.Join(s.api.close(), s.lockFile.Close())
}

func (s *Server) withLock(step func() error) error {
	unlock, err := safefile.LockDir(s.dir)
	if err != nil {
		return err
	}
	defer unlock()
	return step()
}

// join registers this Server for the port. The first to do so replaces the token, as the port has been unguarded until
// now.
func (s *Server) join() error {
	others, err := s.lockFile.HeldByOther(s.candidateSlot())
	if err == nil && !others {
		err = s.token.renew()
	}
	return errors.Join(err, s.lockFile.Hold(s.candidateSlot()))
}

// tryListen takes the port. It returns neither a listener nor an error if another Server has it.
func (s *Server) tryListen() (listener net.Listener, err error) {
	if other, err := s.lockFile.HeldByOther(s.servingSlot()); other || err != nil {
		return nil, err
	}
	err = s.withLock(func() error {
		if other, err := s.lockFile.HeldByOther(s.servingSlot()); other || err != nil {
			return err
		}
		if listener, err = net.Listen("tcp", s.settings.address()); err != nil {
			return err
		}
		if s.portWasTaken {
			err = s.token.renew()
		}
		if err = errors.Join(err, s.lockFile.Hold(s.servingSlot())); err != nil {
			listener.Close()
			listener = nil
		}
		return err
	})
	s.serving.Store(listener != nil)
	return listener, err
}

// serveWhenFree takes the result of a first tryListen, retries until it has the port, and then serves until ctx ends.
func (s *Server) serveWhenFree(ctx context.Context, listener net.Listener, err error) {
	for listener == nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(takeOverInterval):
		}
		// Only a second failure shows that another program has the port. The first may be a Server that is
		// exiting, and has released its slot but not yet closed its socket.
		failedBefore := err != nil
		if listener, err = s.tryListen(); err != nil && failedBefore && !s.portWasTaken {
			s.portWasTaken = true
			_ = s.withLock(s.token.renew)
			s.failure.Store(new(unavailable(err)))
			s.warn(unavailable(err))
		}
	}
	if address, ok := listener.Addr().(*net.TCPAddr); ok && !address.IP.IsLoopback() {
		ui.Say("the approval page listens on %s, where other machines can reach it, and its token travels unencrypted", address)
	}
	server := &http.Server{
		Handler:           checkAccess(s.settings, s.token, s.api.routes()),
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	context.AfterFunc(ctx, func() { server.Close() })
	_ = server.Serve(listener)
	_ = s.lockFile.Release(s.servingSlot())
}
