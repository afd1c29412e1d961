package jsonrpc

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

const (
	// MaxSize is the longest message, in bytes.
	MaxSize = 64 << 20

	smallBuffer = 64 << 10
	keptBuffer  = 32 << 20 // a larger buffer is freed once it is empty
	edgeSize    = 256      // how much of each end of a line Salvage reads
)

// ErrTooLong comes with the two ends of a line that was over MaxSize, which is enough for Salvage.
var ErrTooLong = errors.New("it is over the limit of 64 MiB")

// Lines splits a stream into lines without copying them.
type Lines struct {
	source     io.Reader
	buffer     []byte
	start, end int
	err        error
}

// NewLines reads from source.
func NewLines(source io.Reader) *Lines { return &Lines{source: source} }

// Next returns a line that ends in a newline, valid until the next call. After ErrTooLong the stream goes on.
func (l *Lines) Next() ([]byte, error) {
	var head []byte // of a line that is being skipped
	for searched := 0; ; {
		pending := l.buffer[l.start:l.end]
		if at := bytes.IndexByte(pending[searched:], '\n'); at >= 0 {
			line := pending[:searched+at+1]
			l.start += len(line)
			if head == nil && len(line) <= MaxSize+1 {
				return line, nil
			}
			if head == nil {
				head = line[:edgeSize]
			}
			return slices.Concat(head, line[max(0, len(line)-edgeSize):]), ErrTooLong
		}
		if len(pending) > MaxSize {
			if head == nil {
				head = bytes.Clone(pending[:edgeSize])
			}
			l.start = l.end - edgeSize
		}
		searched = l.end - l.start
		if l.err != nil && searched == 0 {
			return nil, l.err
		}
		l.fill()
	}
}

func (l *Lines) fill() {
	pending := l.buffer[l.start:l.end]
	switch {
	case len(l.buffer) == 0, len(pending) == 0 && len(l.buffer) > keptBuffer:
		l.buffer = make([]byte, smallBuffer)
	case len(pending) == len(l.buffer):
		l.buffer = make([]byte, min(4*len(pending), MaxSize+smallBuffer))
		copy(l.buffer, pending)
	case l.start > 0:
		copy(l.buffer, pending)
	}
	l.start, l.end = 0, len(pending)
	n := 1
	if l.err == nil {
		n, l.err = l.source.Read(l.buffer[l.end:])
	} else {
		l.buffer[l.end] = '\n' // the last line had none
	}
	l.end += n
}
