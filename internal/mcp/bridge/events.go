package bridge

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"time"

	"paddock/internal/mcp/jsonrpc"
)

var errTooLarge = errors.New("it sent a message that is over the limit of 64 MiB")

// streamPosition is what a client must remember of a stream of server-sent events in order to resume it.
type streamPosition struct {
	lastEventID string
	retry       time.Duration // how long the server wants it to wait first, or 0
}

// readEvents calls handle for each event that has data, until handle returns false or the stream ends.
func readEvents(body io.Reader, position *streamPosition, handle func(kind string, data []byte) bool) error {
	source := &eventSource{Reader: body}
	var kind string
	var data []byte
	for lines, id := jsonrpc.NewLines(source), position.lastEventID; ; {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		name, value, _ := bytes.Cut(bytes.TrimPrefix(line[:len(line)-1], []byte("\ufeff")), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch {
		case len(line) == 1:
			// The id counts only now, or a stream that broke in the middle of an event would be resumed after it.
			position.lastEventID, source.inEvent = id, 0
			if len(bytes.TrimSpace(data)) > 0 && !handle(kind, data) {
				return nil
			}
			kind, data = "", nil
		case string(name) == "data":
			data = append(append(data, value...), '\n')
		case string(name) == "event":
			kind = string(value)
		case string(name) == "id" && !bytes.ContainsFunc(value, func(r rune) bool { return r < ' ' }):
			id = string(value)
		case string(name) == "retry":
			if millis, err := strconv.ParseUint(string(value), 10, 32); err == nil {
				position.retry = time.Duration(millis) * time.Millisecond
			}
		}
	}
}

// eventSource turns each of the three line endings that events may have into a newline, and ends an event that is too
// large.
type eventSource struct {
	io.Reader
	inEvent int // bytes read since the last event ended
	afterCR bool
}

func (s *eventSource) Read(buffer []byte) (int, error) {
	const fieldNames = 64 << 10
	if s.inEvent > jsonrpc.MaxSize+fieldNames {
		return 0, errTooLarge
	}
	n, err := s.Reader.Read(buffer)
	s.inEvent += n
	if !s.afterCR && bytes.IndexByte(buffer[:n], '\r') < 0 {
		return n, err
	}
	kept := buffer[:0]
	for _, c := range buffer[:n] {
		if c == '\r' {
			kept = append(kept, '\n')
		} else if c != '\n' || !s.afterCR {
			kept = append(kept, c)
		}
		s.afterCR = c == '\r'
	}
	return len(kept), err
}
