package kept

import (
	"path/filepath"
	"slices"
	"testing"

	"paddock/internal/safefile"
)

func TestTheOldestWorkMakesRoom(t *testing.T) {
	const size = 1 << 20
	store := In(t.TempDir())
	for _, name := range []string{"v1-20260101-000000-a.untold", "v1-20260102-000000-a", "v1-20260103-000000-a", "v1-20260104-000000-a"} {
		if err := safefile.Write(filepath.Join(string(store), name, filesDir, "f"), make([]byte, size), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	all := store.Batches()
	for most, want := range map[int64][]Batch{4 * size: nil, 2.5 * size: {all[1]}, 1: {all[2], all[1]}} {
		if got := store.Excess(all[3], most); !slices.Equal(got, want) {
			t.Errorf("within %d bytes: got %v, want %v", most, got, want)
		}
	}
}
