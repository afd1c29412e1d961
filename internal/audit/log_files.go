package audit

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/segmentio/encoding/json" // three times as fast as encoding/json, and the MCP SDK links it anyway

	"paddock/internal/ui"
)

// maxLine is above the longest line that a Log writes. A longer one is skipped as damaged.
const maxLine = 128 << 10

// logFile is audit.jsonl or one of the older files. Rotation renames them, so the index identifies each by a hash of
// its first line.
type logFile struct {
	*os.File
	firstLineHash string
	size          int64
	id            int64 // in the index; a later file has a greater one
	indexed       int64 // how many of its bytes the index covers
}

type logFiles []*logFile

// openFiles opens the files that hold at least one line, newest first. Rotation renames files in the same direction, so
// one that happens meanwhile can show a file twice but cannot hide it.
func openFiles(path string) (logFiles, error) {
	var files logFiles
	for age := range olderFiles + 1 {
		file, err := openFile(olderPath(path, age))
		switch {
		case errors.Is(err, fs.ErrNotExist), errors.Is(err, io.EOF):
		case err != nil:
			files.close()
			return nil, err
		case files.withHash(file.firstLineHash) != nil:
			file.Close()
		default:
			files = append(files, file)
		}
	}
	return files, nil
}

func openFile(path string) (*logFile, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	opened := &logFile{File: file}
	var first []byte
	if opened.size, err = file.Seek(0, io.SeekEnd); err == nil {
		first, err = opened.lineAt(0)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	sum := sha256.Sum256(first)
	opened.firstLineHash = hex.EncodeToString(sum[:16])
	return opened, nil
}

func (files logFiles) withHash(firstLineHash string) *logFile {
	if i := slices.IndexFunc(files, func(file *logFile) bool { return file.firstLineHash == firstLineHash }); i >= 0 {
		return files[i]
	}
	return nil
}

func (files logFiles) close() {
	for _, file := range files {
		file.Close()
	}
}

func (f *logFile) lineAt(offset int64) ([]byte, error) {
	line, err := bufio.NewReaderSize(io.NewSectionReader(f, offset, maxLine), 1<<10).ReadBytes('\n')
	if len(line) == maxLine {
		return line, nil
	}
	return line, err
}

// Cursor is a place in the log: a file's id, then an offset in it. The zero Cursor is after the newest record.
type Cursor int64

const (
	offsetBits        = 36
	endOfLog   Cursor = math.MaxInt64
)

func startOfFile(id int64) Cursor { return Cursor(id << offsetBits) }

func (f *logFile) at(offset int64) Cursor { return startOfFile(f.id) + Cursor(offset) }

func (c Cursor) file() int64   { return int64(c >> offsetBits) }
func (c Cursor) offset() int64 { return int64(c - startOfFile(c.file())) }

// parse overwrites the record with a line, which must not change afterwards, because the record's texts point into it.
// It returns false for a damaged line, which the caller skips, and an error only for a newer format.
func (r *Record) parse(line []byte) (ok bool, err error) {
	*r = Record{}
	rest, malformed := json.Parse(line, r, json.DontCopyString|json.DontCopyRawMessage)
	if r.Version > formatVersion {
		err := fmt.Errorf("the audit holds records of format %d, newer than this paddock's, %d", r.Version, formatVersion)
		return false, ui.Hint(err, "upgrade paddock")
	}
	return malformed == nil && len(rest) == 0 && !r.Time.IsZero(), nil
}

// linesFrom returns the whole lines of the next batch: none, if a line is still being written.
func (f *logFile) linesFrom(offset int64) ([]byte, error) {
	buffer := make([]byte, min(batchSize, f.size-offset))
	n, err := f.ReadAt(buffer, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	end := bytes.LastIndexByte(buffer[:n], '\n') + 1
	if end == 0 && n == batchSize {
		end = n
	}
	return buffer[:end], nil
}
