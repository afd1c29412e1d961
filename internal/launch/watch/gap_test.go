package watch

import (
	"os"
	"testing"
)

func TestAFileThatIsBeingWrittenInANewDirectoryWasNotRead(t *testing.T) {
	top := t.TempDir()
	secret := top + "/api/.env"
	w := New(Config{Guards: []Guard{{Path: secret, Top: top, Beneath: Writable}}, RunsLater: func(string) bool { return false }})
	defer w.Stop()
	wasUsed := func() bool {
		if err := w.readEvents(); err != nil {
			t.Fatal(err)
		}
		return w.judge(w.guards[secret]) != nil
	}
	if err := os.Mkdir(top+"/api", 0o700); err != nil {
		t.Fatal(err)
	}
	file, err := os.Create(secret)
	if err != nil {
		t.Fatal(err)
	}
	wasUsed() // the directory is watched from here on
	if file.Close(); wasUsed() {
		t.Error("the creator's close counts as a use of the gap")
	}
	if file, err = os.Open(secret); err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if !wasUsed() {
		t.Error("an open went unnoticed")
	}
}
