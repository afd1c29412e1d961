package grants

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"paddock/internal/project"
	"paddock/internal/safefile"
)

// All returns the grants of every place under a data directory, the global ones first. Files that cannot be read are
// left out, and named in the error.
func All(dataDir string) (stores []*Store, err error) {
	dir := filepath.Join(dataDir, "grants")
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		// The repository may be gone, so its place is made from what the file says. Load reports a damaged file.
		var stored file
		path := filepath.Join(dir, entry.Name())
		text, _ := safefile.ReadText(path)
		_ = json.Unmarshal([]byte(text), &stored)
		place := Place{path, stored.Project, project.Checkout{Top: stored.Project, MainTop: stored.Project, Identity: stored.Identity}}
		switch store, loadErr := place.Load(); {
		case loadErr != nil:
			err = errors.Join(err, loadErr)
		case place.IsGlobal():
			stores = slices.Insert(stores, 0, store)
		default:
			stores = append(stores, store)
		}
	}
	return stores, err
}
