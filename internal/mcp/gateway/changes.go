package gateway

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/audit"
	"paddock/internal/mcp/pins"
	"paddock/internal/mcp/policy"
	"paddock/internal/ui"
)

const watchInterval = 200 * time.Millisecond

// stamp changes whenever its file does. It is zero for a file that is not there.
type stamp struct {
	inode   uint64
	size    int64
	changed unix.Timespec
}

func stampOf(path string) stamp {
	var info unix.Stat_t
	if unix.Stat(path, &info) != nil {
		return stamp{}
	}
	return stamp{info.Ino, info.Size, info.Ctim}
}

// watchedFiles holds the stamps of the policy and the pins, as the relay knows them.
type watchedFiles struct {
	mu           sync.Mutex // held by AwaitChange
	policy, pins stamp
}

// AwaitChange looks at the files' stamps, which works however an editor saves, and wherever a symlink leads.
func (s *service) AwaitChange() (*policy.Policy, error) {
	w := &s.watched
	w.mu.Lock()
	defer w.mu.Unlock()
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	for previous := w.policy; ; {
		select {
		case <-s.ctx.Done():
			return nil, s.ctx.Err()
		case <-ticker.C:
		}
		if now := stampOf(pins.Of(s.config.DataDir, s.config.PinsKey).Path()); now != w.pins {
			w.pins = now
			return nil, nil
		}
		if s.config.Policy.IsBuiltin() {
			continue
		}
		// A file that is still being written could lack a rule that denies, so it must first stay the same for a while.
		now := stampOf(s.config.Policy.File)
		if settled := now == previous; !settled || now == w.policy {
			previous = now
			continue
		}
		w.policy = now
		if edited, err := s.reloadPolicy(); err != nil {
			s.reportBrokenPolicy(err)
		} else if edited != nil {
			return edited, nil
		}
	}
}

// reloadPolicy returns nil if the policy is as it was.
func (s *service) reloadPolicy() (*policy.Policy, error) {
	old := s.policy.Load()
	edited, err := policy.Load(old.File, old.Options)
	switch {
	case err != nil || reflect.DeepEqual(old, edited):
		return nil, err
	case edited.RealRoot != old.RealRoot:
		// The relay's sandbox shows it only the old root, so it could not follow symlinks in the new one.
		return nil, ui.Hint(errors.New(old.File+" has a new root"), "restart the server, or put the old root back")
	}
	if err := s.servePageFor(edited); err != nil {
		ui.PrintError(err)
	}
	s.policy.Store(edited)
	return edited, nil
}

func (s *service) reportBrokenPolicy(cause error) {
	err := fmt.Errorf("the server %s keeps its old policy: %w", s.config.Name, cause)
	ui.PrintError(err)
	// Few people read a server's stderr, and the approval page shows the audit.
	_ = s.Write(audit.Record{Decision: audit.Refused, Reason: strings.Join(append([]string{err.Error()}, ui.Hints(err)...), "; ")})
}
