package datafile

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

type sides struct {
	*testing.T
	File
	inside string
}

func newSides(t *testing.T) sides {
	file := File{Path: t.TempDir() + "/data", Home: t.TempDir(), InHome: "data", Records: t.TempDir()}
	return sides{t, file, file.Home + "/data"}
}

func (s sides) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s sides) share() (stop func() error) {
	stop, err := s.Share()
	s.must(err)
	return stop
}

func (s sides) save(path, text string) {
	s.must(os.WriteFile(path+".tmp", []byte(text), 0o600))
	s.must(os.Rename(path+".tmp", path))
}

// await waits for a file to hold text, or to be gone if that is "".
func (s sides) await(path, text string) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
		if got, _ := os.ReadFile(path); string(got) == text {
			return
		} else if time.Now().After(deadline) {
			s.Fatalf("%s holds %q, want %q", path, got, text)
		}
	}
}

func TestEachSideSeesWhatTheOtherSaves(t *testing.T) {
	s := newSides(t)
	stop := s.share()
	s.save(s.inside, "1")
	s.await(s.Path, "1")
	s.must(stop())
	stop = s.share()
	s.save(s.Path, "2")
	s.await(s.inside, "2")
	s.save(s.inside+"-wal", "log")
	s.save(s.inside+".other", "not shared")
	s.await(s.Path+"-wal", "log")
	s.must(stop())
	stop = s.share()
	s.must(os.Remove(s.inside + "-wal"))
	s.must(stop())
	if entries, _ := os.ReadDir(filepath.Dir(s.Path)); len(entries) != 1 {
		t.Errorf("outside: %v", entries)
	}
}

func TestChangesWithNoSupervisorLoseNothing(t *testing.T) {
	s := newSides(t)
	s.save(s.Path, "1")
	s.must(s.share()())
	s.save(s.inside, "saved as paddock was killed")
	s.must(s.share()())
	s.await(s.Path, "saved as paddock was killed")

	s.must(os.RemoveAll(s.Home))
	s.must(s.share()())
	s.await(s.inside, "saved as paddock was killed")

	s.save(s.inside, "a copy")
	s.save(s.Path, "a copy")
	s.must(s.share()())

	s.save(s.inside, "the server's")
	s.save(s.Path, "the user's")
	s.must(s.share()())
	s.await(s.inside, "the user's")
	aside, _ := filepath.Glob(s.Path + ".paddock-*")
	s.await(aside[0], "the server's")
}

func TestASymlinkOfTheServersIsNotFollowed(t *testing.T) {
	s := newSides(t)
	secret := t.TempDir() + "/secret"
	s.save(secret, "secret")
	s.save(s.Path, "data")
	stop := s.share()
	s.must(os.Symlink(secret, s.inside+".tmp"))
	s.must(os.Rename(s.inside+".tmp", s.inside))
	if stop() == nil {
		t.Error("the symlink was not reported")
	}
	s.await(s.Path, "data")
}
