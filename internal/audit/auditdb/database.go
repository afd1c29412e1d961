// Package auditdb opens audit.db, the SQLite file that all of a user's paddock processes share, and owns its schema.
// The file holds the approval queue (package approval) and the index of the audit log (package audit).
package auditdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"

	"paddock/internal/ui"
)

const busyTimeout = 30 * time.Second

// Open opens audit.db in dir, creating it or bringing its schema up to date if need be. setup configures each new
// connection.
func Open(dir string, setup func(*sqlite3.Conn) error) (*sql.DB, error) {
	return open(dir, migrations(), setup)
}

func open(dir string, steps []string, setup func(*sqlite3.Conn) error) (*sql.DB, error) {
	path := filepath.Join(dir, "audit.db")
	if err := createPrivate(path); err != nil {
		return nil, err
	}
	// modeof gives the write-ahead log the mode of the database.
	name := url.URL{Scheme: "file", Path: path, RawQuery: "modeof=" + strings.ReplaceAll(url.QueryEscape(path), "+", "%20")}
	db, err := driver.Open(name.String(), func(conn *sqlite3.Conn) error {
		if err := conn.BusyHandler(waitBriefly); err != nil {
			return err
		}
		return setup(conn)
	})
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(4)
	if err := migrate(db, steps); err != nil {
		db.Close()
		err = fmt.Errorf("%s: %w", path, err)
		if errors.Is(err, sqlite3.NOTADB) || errors.Is(err, sqlite3.CORRUPT) {
			err = ui.Hint(err, "delete it: the index is rebuilt from audit.jsonl, and waiting calls are asked again")
		}
		return nil, err
	}
	_ = os.Chmod(path+"-shm", 0o600) // the one file that modeof misses; it holds only locks and page numbers
	return db, nil
}

func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

// waitBriefly is the busy handler. It retries often, so that an approval gets the write lock between two of the
// indexer's transactions.
func waitBriefly(ctx context.Context, count int) bool {
	const pause = 2 * time.Millisecond
	time.Sleep(pause)
	return ctx.Err() == nil && count < int(busyTimeout/pause)
}

// Write runs change in a transaction that excludes every other writer, and commits it unless it fails.
func Write(ctx context.Context, db *sql.DB, change func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelSerializable})
	if err != nil {
		return err
	}
	if err := change(tx); err != nil {
		_ = tx.Rollback()
		return err
	}
	return tx.Commit()
}

// Querier is a database or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Select runs a query and returns one T for each row. columns returns the pointers into a T that a row is scanned into.
func Select[T any](ctx context.Context, db Querier, columns func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	values := []T{}
	for rows.Next() {
		var value T
		if err := rows.Scan(columns(&value)...); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}

// Single is the columns argument of Select for a query with one column.
func Single[T any](value *T) []any { return []any{value} }
