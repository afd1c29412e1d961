package approval

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"paddock/internal/audit"
	"paddock/internal/audit/auditdb"
)

// argumentsDir holds the unmasked arguments of each pending call, in a file named for its id. They are kept out of
// audit.db because SQLite's write-ahead log keeps an old row for as long as any process is reading the database.
type argumentsDir string

func argumentsIn(dataDir string) argumentsDir { return argumentsDir(filepath.Join(dataDir, "waiting")) }

// EraseLeftovers deletes the arguments that a killed process has left in dir. If there are no arguments at all, it does
// not open the database.
func EraseLeftovers(dir string, log *audit.Log) error {
	if entries, _ := os.ReadDir(string(argumentsIn(dir))); len(entries) == 0 {
		return nil
	}
	queue, err := Open(dir, log)
	if err != nil {
		return err
	}
	return errors.Join(queue.update(func(*sql.Tx) error { return nil }), queue.Close())
}

// inFile is what a row has in place of arguments that are in a file. A person sees it only if the file cannot be had.
const inFile = `"These arguments cannot be shown. Reject the call, and restart your MCP clients."`

// write needs no rename, since nobody reads the file until the request's row is committed.
func (d argumentsDir) write(request Request) error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(string(d), request.ID), request.Args, 0o600)
}

// fill gives a request its arguments, if they are in a file. That may be gone, if the call was decided a moment ago.
func (d argumentsDir) fill(request *Request) error {
	if request.State != Pending || string(request.Args) != inFile {
		return nil
	}
	args, err := os.ReadFile(filepath.Join(string(d), request.ID))
	if err == nil {
		request.Args = args
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// unneeded returns the files that belong to no pending call. tx must be a write transaction, so that no call is being
// added.
func (d argumentsDir) unneeded(tx *sql.Tx) (paths []string, err error) {
	entries, err := os.ReadDir(string(d))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	pending, err := auditdb.Select(context.Background(), tx, auditdb.Single[string], `SELECT id FROM requests WHERE state = 'pending'`)
	for _, entry := range entries {
		if !slices.Contains(pending, entry.Name()) {
			paths = append(paths, filepath.Join(string(d), entry.Name()))
		}
	}
	return paths, err
}
