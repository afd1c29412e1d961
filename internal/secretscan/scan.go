// Package secretscan looks for secrets in files, keeps the list of accepted ones, and writes SARIF.
package secretscan

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"paddock/scanner/secrets"
)

// Finding is one secret in one place. It never holds the secret.
type Finding struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Kind   string `json:"kind"`
	Masked string `json:"masked"`
	ID     string `json:"id"` // the same for the same secret, wherever it is found
}

// Report is the result of a scan.
type Report struct {
	Version  int       `json:"version"`
	Files    int       `json:"files"`
	Findings []Finding `json:"findings"`
	Accepted int       `json:"accepted"` // how many findings were left out because the user accepted them
	Errors   []string  `json:"errors"`   // what could not be read
}

const (
	window = 1 << 20
	// Consecutive windows overlap, so that a secret on a boundary is still found. lookAhead exceeds the longest secret,
	// and lookBehind the name or header that comes before one.
	lookAhead  = 32 << 10
	lookBehind = 1 << 10
	idBytes    = 6
)

type scanner struct {
	report   Report
	accepted map[string]bool
	buffer   []byte
	input    *bufio.Reader // batches the small reads of the UTF-16 decoder
}

// Scan reads files, directories, and "-" for stdin. Inside a directory it skips symlinks, .git and node_modules.
func Scan(paths []string, accepted map[string]bool) Report {
	s := &scanner{
		report: Report{Version: 1, Findings: []Finding{}, Errors: []string{}}, accepted: accepted,
		buffer: make([]byte, window), input: bufio.NewReaderSize(nil, 128<<10),
	}
	for _, path := range paths {
		if path == "-" {
			s.addError(s.scanStream(path, os.Stdin))
		} else if info, err := os.Stat(path); err == nil && info.IsDir() {
			s.scanDir(path)
		} else {
			s.addError(s.scanFile(path))
		}
	}
	return s.report
}

func (s *scanner) addError(err error) {
	if err != nil {
		s.report.Errors = append(s.report.Errors, err.Error())
	}
}

func (s *scanner) scanDir(path string) {
	entries, err := os.ReadDir(path)
	s.addError(err)
	for _, entry := range entries {
		switch name := entry.Name(); {
		case entry.Type().IsRegular():
			s.addError(s.scanFile(filepath.Join(path, name)))
		case entry.Type() == fs.ModeDir && name != ".git" && name != "node_modules":
			s.scanDir(filepath.Join(path, name))
		}
	}
}

func (s *scanner) scanFile(path string) error {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; to scan a stream, pipe it to `paddock scan secrets -`", path)
	}
	return s.scanStream(path, file)
}

// scanStream scans a file of any size through overlapping windows.
func (s *scanner) scanStream(path string, file io.Reader) error {
	s.input.Reset(file)
	text := transform.NewReader(s.input, unicode.BOMOverride(transform.Nop))
	s.report.Files++
	kept, done, line := 0, 0, 1 // the buffer begins with kept bytes, of which done were scanned before
	for {
		count, err := io.ReadFull(text, s.buffer[kept:])
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("read %s: %w", path, err)
		}
		chunk, limit := string(s.buffer[:kept+count]), kept+count
		if err == nil {
			limit -= lookAhead
		}
		for _, match := range secrets.Find(chunk) {
			if done <= match.Start && match.Start < limit {
				line += strings.Count(chunk[done:match.Start], "\n")
				done = match.Start
				s.add(Finding{path, line, match.Kind, match.Masked(chunk), idOf(chunk[match.Start:match.End])})
			}
		}
		if err != nil {
			return nil
		}
		line += bytes.Count(s.buffer[done:limit], []byte("\n"))
		kept, done = copy(s.buffer, s.buffer[limit-lookBehind:]), lookBehind
	}
}

func (s *scanner) add(finding Finding) {
	if s.accepted[finding.ID] {
		s.report.Accepted++
	} else {
		s.report.Findings = append(s.report.Findings, finding)
	}
}

func idOf(secret string) string {
	sum := sha256.Sum256([]byte(strings.ReplaceAll(secret, "\r", "")))
	return hex.EncodeToString(sum[:idBytes])
}
