package watch

import (
	"errors"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOpeningIsNoticedOrRefusedWithoutALease(t *testing.T) {
	dir := t.TempDir()
	secret, standIn := dir+"/.env", dir+"/stand-in"
	if err := errors.Join(createFile(secret, "hush"), createFile(standIn, "")); err != nil {
		t.Fatal(err)
	}
	// The kernel gives no write lease on a file that is open elsewhere.
	other, err := os.Open(standIn)
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	stop := errors.New("stopped")
	w := New(Config{Guards: []Guard{{Path: secret, Top: dir, Secret: true}}, StopAt: func(string) error { return stop },
		RunsLater: func(string) bool { return false }})
	defer w.Stop()

	if err := errors.Join(w.noticeOpening(w.guards[secret], standIn), w.readEvents()); err != nil || len(w.secrets.leases) > 0 {
		t.Fatalf("before the open: %v, with %d leases", err, len(w.secrets.leases))
	}
	readSmall(standIn)
	if err := w.readEvents(); !errors.Is(err, stop) {
		t.Errorf("after the open: %v", err)
	}

	unix.Close(w.events.fd)
	w.events.fd = -1
	if err := w.noticeOpening(w.guards[secret], standIn); err == nil || !strings.Contains(err.Error(), "cannot tell") {
		t.Errorf("without inotify either: %v", err)
	}
}

func TestTheWatchersOwnLookIsNoReadDuringAGap(t *testing.T) {
	for _, content := range []string{"", "as committed"} {
		dir := t.TempDir()
		secret := dir + "/.env"
		w := New(Config{Guards: []Guard{{Path: secret, Top: dir, Beneath: Writable, Content: content}}, RunsLater: func(string) bool { return false }})
		defer w.Stop()
		if err := createFile(secret, content); err != nil {
			t.Fatal(err)
		}
		g := w.guards[secret]
		w.root = "/" // a sandbox that sees the real file
		w.withholds(g)
		if err := w.readEvents(); err != nil || !g.gap.isOpen() || g.gap.read {
			t.Errorf("%q, after the Watcher's look: %v, with the gap %+v", content, err, g.gap)
		}
		readSmall(secret)
		if err := w.readEvents(); err != nil || !g.gap.read {
			t.Errorf("%q, after another's read: %v, with the gap %+v", content, err, g.gap)
		}
	}
}

func TestAFileThatShowedItsRealContentWasNotWithheldAfterTheRun(t *testing.T) {
	dir := t.TempDir()
	if err := createFile(dir+"/.env", "A=1"); err != nil {
		t.Fatal(err)
	}
	w := Watcher{root: dir + "/gone"}
	for shown, want := range map[string]bool{"A=1": false, "A=2": true, "": true} {
		if got := w.withholds(&guard{Guard: Guard{Path: dir + "/.env", Content: shown}}); got != want {
			t.Errorf("with %q shown, withholds = %v", shown, got)
		}
	}
}
