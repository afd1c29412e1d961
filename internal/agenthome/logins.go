package agenthome

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/document"
	"paddock/internal/safefile"
	"paddock/internal/ui"
)

// Login is a JSON file in a private home, or one key of it.
type Login struct {
	Copy
	Key []string // empty for the whole file
}

// Logins keeps one home's logins in step with the agent's store, which all its homes share. They are copied and not
// mounted, because agents replace these files by renaming, and because each is checked on its way out.
type Logins struct {
	Record Record
	Store  string
	Files  []Login
	Unsafe []string // a login that has one of these values stays in its own home
}

// Share brings the home up to date, and keeps it and the store in step until stop is called. A server may accept a
// refresh token only once, so an agent in another project needs the new one at once.
func (l Logins) Share() (stop func() error, err error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, fmt.Errorf("cannot watch the agent's login: %w", err)
	}
	events := os.NewFile(uintptr(fd), "inotify")
	if err := l.watch(fd); err != nil {
		return nil, errors.Join(err, events.Close())
	}
	if err := l.exchange(true); err != nil {
		return nil, errors.Join(err, events.Close())
	}
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for buffer := make([]byte, 4096); ; {
			n, err := events.Read(buffer)
			if err != nil {
				return
			}
			if slices.ContainsFunc(l.Files, func(file Login) bool {
				return len(file.Key) == 0 && bytes.Contains(buffer[:n], []byte(filepath.Base(file.Name)+"\x00"))
			}) {
				_ = l.exchange(false) // stop tries again, and reports
			}
		}
	}()
	return func() error {
		events.Close()
		<-stopped
		return l.exchange(false)
	}, nil
}

func (l Logins) watch(inotify int) error {
	dirs := []Copy{{l.Store, "."}}
	for _, file := range l.Files {
		dirs = append(dirs, Copy{file.Dir, filepath.Dir(file.Name)})
	}
	for _, dir := range dirs {
		root, err := dir.open()
		if err == nil {
			err = errors.Join(root.MkdirAll(dir.Name, 0o700), root.Close())
		}
		if err == nil {
			_, err = unix.InotifyAddWatch(inotify, dir.String(), unix.IN_CLOSE_WRITE|unix.IN_MOVED_TO|unix.IN_DELETE)
		}
		if err != nil {
			return ui.Hint(fmt.Errorf("cannot watch the agent's login in %s: %w", dir, err), "if that is not a directory, remove it")
		}
	}
	return nil
}

// exchange copies each login from the side on which it has changed. A single key goes into the home only at the start,
// since a running agent rewrites the rest of that file.
func (l Logins) exchange(starting bool) error {
	unlock, err := safefile.LockDir(l.Store)
	if err != nil {
		return err
	}
	defer unlock()
	return l.Record.update(func(last map[string]string) error {
		for _, login := range l.Files {
			name := document.Part{File: filepath.Base(login.Name), Key: login.Key}.String()
			store, noted := Copy{l.Store, name}, "login "+login.Dir+"/"+name
			file, readErr := login.read()
			own, usable := login.extract(file, l.Unsafe)
			if usable = usable && readErr == nil; usable && starting && file == nil {
				delete(last, noted) // the user has removed this home, which must not sign the agent out of the others
			}
			shared, err := store.read()
			switch {
			case err != nil, !usable, bytes.Equal(own, shared):
			case digest(own) != last[noted]:
				err, shared = store.write(own), own
			case starting || len(login.Key) == 0:
				err, own = login.save(shared), shared
			}
			if err != nil {
				return fmt.Errorf("cannot keep the agent's login %s: %w", name, err)
			}
			if usable && bytes.Equal(own, shared) {
				last[noted] = digest(own)
			}
		}
		return nil
	})
}

func digest(data []byte) string {
	if data == nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// extract returns the login in its file's content, or nil if there is none. It is not usable if it is half written, or unsafe.
func (l Login) extract(data []byte, unsafe []string) (login []byte, usable bool) {
	if data == nil {
		return nil, true
	}
	table, err := document.Parse(l.Name, data)
	if err != nil || !json.Valid(data) {
		return nil, false
	}
	value := document.Get(table, l.Key)
	plain, _ := json.Marshal(value) // this spells out the escapes that could hide an unsafe value
	if slices.ContainsFunc(unsafe, func(word string) bool { return strings.Contains(string(plain), `"`+word) }) {
		return nil, false
	}
	switch {
	case len(l.Key) == 0:
		return data, true
	case value == nil:
		return nil, true
	}
	return plain, true
}

func (l Login) save(data []byte) error {
	if len(l.Key) == 0 {
		return l.write(data)
	}
	table, err := l.readTable()
	if err != nil {
		return err
	}
	if data == nil {
		document.Set(table, l.Key, nil)
	} else {
		document.Set(table, l.Key, json.RawMessage(data))
	}
	return l.writeTable(table)
}
