package safefile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestALockExcludesOthersUntilItIsReleased(t *testing.T) {
	dir := t.TempDir()
	open := func() *os.File {
		file, err := os.Open(dir)
		must(t, err)
		t.Cleanup(func() { file.Close() })
		return file
	}
	first, second := open(), open()
	unlock, err := LockDir(dir)
	must(t, err)
	if err := TryLock(first); !errors.Is(err, ErrLocked) {
		t.Fatalf("TryLock of a locked directory: %v", err)
	}
	go unlock()
	must(t, LockWithin(first, time.Minute))
	if err := LockWithin(second, time.Millisecond); !errors.Is(err, ErrLocked) {
		t.Fatalf("LockWithin of a locked directory: %v", err)
	}
	Unlock(first)
	must(t, TryLock(second))
}

func TestALockFileShowsWhatOthersHold(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "file.lock")
	holder, err := OpenLockFile(path)
	must(t, err)
	observer, err := OpenLockFile(path)
	must(t, err)
	defer observer.Close()
	expect := func(file *LockFile, slot int64, want bool) {
		t.Helper()
		if held, err := file.HeldByOther(slot); held != want || err != nil {
			t.Errorf("slot %d: held is %t, %v", slot, held, err)
		}
	}
	must(t, errors.Join(holder.Hold(1), holder.Hold(2)))
	expect(observer, 1, true)
	expect(holder, 1, false)
	must(t, holder.Release(1))
	expect(observer, 1, false)
	expect(observer, 2, true)
	must(t, holder.Close())
	expect(observer, 2, false)
}
