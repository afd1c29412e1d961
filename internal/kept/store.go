package kept

import (
	"cmp"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"paddock/internal/safefile"
)

// The limits of the store. The newest work stays whatever its size, which the sandbox's memory has already bounded.
const (
	Days      = 30
	MostBytes = 4 << 30
)

// Each run that left work has one directory, named by the format's version and the time. Under filesDir, the work has
// the absolute paths that it had in the sandbox. A suffix on the name gives the directory's state.
const (
	version      = "v1-"
	timeLayout   = "20060102-150405"
	filesDir     = "files"
	savingSuffix = ".saving" // it is not whole yet
	untoldSuffix = ".untold" // the user has not heard of it
)

// Store is the directory in which work is kept.
type Store string

// In returns the store in paddock's state directory.
func In(state string) Store { return Store(filepath.Join(state, "kept")) }

// Batch is the directory with the work of one run.
type Batch string

// Save copies the source's work into the store. It returns "" if there is none. With an error, the batch holds a part.
func (s *Source) Save(store Store) (Batch, error) {
	var dir string
	var files copier
	var copyErr error
	findErr := s.find(func(path string, file entry) {
		var err error
		if dir == "" {
			dir = filepath.Join(string(store), version+time.Now().UTC().Format(timeLayout)+"-"+strings.ToLower(rand.Text()[:6]))
			err = os.MkdirAll(dir+savingSuffix, 0o700)
		}
		target := filepath.Join(dir+savingSuffix, filesDir, path)
		if err = cmp.Or(err, os.MkdirAll(filepath.Dir(target), 0o777)); err == nil {
			err = files.copy(file, target)
		}
		copyErr = cmp.Or(copyErr, err)
	})
	if dir == "" {
		return "", findErr
	}
	if err := os.Rename(dir+savingSuffix, dir+untoldSuffix); err != nil {
		return "", cmp.Or(copyErr, err)
	}
	return Batch(dir + untoldSuffix), cmp.Or(copyErr, findErr)
}

// Batches returns what the store holds, oldest first.
func (s Store) Batches() (batches []Batch) {
	entries, _ := os.ReadDir(string(s))
	for _, entry := range entries {
		if batch := Batch(filepath.Join(string(s), entry.Name())); !batch.Saved().IsZero() {
			batches = append(batches, batch)
		}
	}
	return batches
}

// Saved returns when the batch was made.
func (b Batch) Saved() time.Time {
	name := strings.TrimPrefix(filepath.Base(string(b)), version)
	saved, _ := time.Parse(timeLayout, name[:min(len(name), len(timeLayout))])
	return saved
}

// Expired reports whether the batch has reached the age limit.
func (b Batch) Expired() bool { return time.Since(b.Saved()) > Days*24*time.Hour }

// Untold reports whether the user has yet to hear of the batch.
func (b Batch) Untold() bool { return strings.HasSuffix(string(b), untoldSuffix) }

// Claim gives an untold batch its lasting name. Of several processes that try, one succeeds, and tells the user.
func (b Batch) Claim() (Batch, error) {
	claimed := strings.TrimSuffix(string(b), untoldSuffix)
	return Batch(claimed), os.Rename(string(b), claimed)
}

// Bytes returns the disk space that the batch takes.
func (b Batch) Bytes() (bytes int64) {
	measured, _ := safefile.RemoveTrees([]string{string(b)}, true)
	for _, tree := range measured {
		bytes += tree.Bytes
	}
	return bytes
}

// Remove deletes the batch.
func (b Batch) Remove() error { return os.RemoveAll(string(b)) }

// Excess returns the oldest batches that the store must drop to hold no more than mostBytes. Those that the user has
// not heard of are never among them, and neither is newest.
func (s Store) Excess(newest Batch, mostBytes int64) (excess []Batch) {
	total := newest.Bytes()
	for _, batch := range slices.Backward(s.Batches()) {
		if batch == newest || filepath.Ext(string(batch)) != "" {
			continue
		}
		if total += batch.Bytes(); total > mostBytes {
			excess = append(excess, batch)
		}
	}
	return excess
}
