package jsonrpc

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"strings"
	"unicode/utf8"
)

const (
	// maxDepth is the deepest nesting of objects and arrays.
	maxDepth = 1000

	fewKeys = 16 // up to here, comparing keys in turn beats hashing them
)

// scanner checks JSON in one pass, and keeps the positions of the values in its outer levels.
type scanner struct {
	data       []byte
	at         int
	keepLevels int        // how many levels to keep
	keys       [][]byte   // of all open objects
	items      [2][]Value // of the levels that are kept
	syntaxErr  error      // ends the scan
	ambiguous  error      // the text is JSON, but two parsers could read it differently; the scan goes on
}

func (s *scanner) fail(what string) bool {
	if s.at >= len(s.data) {
		s.syntaxErr = fmt.Errorf("it is not JSON: the line ends where %s belongs", what)
	} else {
		s.syntaxErr = fmt.Errorf("it is not JSON: %s belongs at byte %d", what, s.at+1)
	}
	return false
}

func (s *scanner) noteAmbiguity(format string, args ...any) {
	if s.ambiguous == nil {
		s.ambiguous = fmt.Errorf(format, args...)
	}
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.at < len(s.data); s.at++ {
		switch c := s.data[s.at]; c {
		case ' ', '\t', '\n':
		case '\r':
			if rest := s.data[s.at+1:]; len(rest) > 0 && rest[0] != '\n' {
				s.noteAmbiguity("it has a carriage return inside the line")
			}
		default:
			return c
		}
	}
	return 0
}

func (s *scanner) accept(c byte) bool {
	found := s.peek() == c
	if found {
		s.at++
	}
	return found
}

// value scans a value that lies inside depth containers, and returns its items if they are kept.
func (s *scanner) value(depth int) (items []Value, ok bool) {
	switch s.peek() {
	case '{', '[':
		return s.container(depth + 1)
	case '"':
		_, ok = s.text()
	case 't':
		ok = s.word("true")
	case 'f':
		ok = s.word("false")
	case 'n':
		ok = s.word("null")
	default:
		ok = s.number()
	}
	return nil, ok
}

func (s *scanner) container(depth int) (items []Value, ok bool) {
	if depth > maxDepth {
		s.syntaxErr = fmt.Errorf("it is nested deeper than the limit of %d levels", maxDepth)
		return nil, false
	}
	closing := s.data[s.at] + 2 // in ASCII, } is two after {, and ] two after [
	s.at++
	if s.accept(closing) {
		return nil, true
	}
	seen := keySet{base: len(s.keys)}
	kept := depth <= s.keepLevels && (closing == '}' || depth == 1)
	for count := 1; ; count++ {
		var key []byte
		if closing == '}' {
			if key, ok = s.key(&seen); !ok {
				return nil, false
			}
		}
		s.peek()
		start := s.at
		inner, ok := s.value(depth)
		if !ok {
			return nil, false
		}
		if kept {
			level := append(s.items[depth-1], Value{s.data[start:s.at], inner, key, start})
			s.items[depth-1], items = level, level[len(level)-count:]
		}
		if !s.accept(',') {
			s.keys = s.keys[:seen.base]
			return items, s.accept(closing) || s.fail("a comma or "+string(closing))
		}
	}
}

// keySet holds the keys seen so far in one object. The first fewKeys are in scanner.keys, from base on, and the rest in
// many.
type keySet struct {
	base int
	many map[string]struct{}
}

func (s *scanner) key(seen *keySet) (key []byte, ok bool) {
	if s.peek() != '"' {
		return nil, s.fail("a key")
	}
	start := s.at
	escaped, ok := s.text()
	if !ok {
		return nil, false
	}
	key = s.data[start+1 : s.at-1]
	if escaped {
		key = []byte(Value{Raw: s.data[start:s.at]}.Text())
		if bytes.ContainsAny(key, "\x00\ufffd") {
			s.noteAmbiguity("the key %.80q has a NUL or half a character in it", key)
		}
	}
	if s.repeats(key, seen) {
		s.noteAmbiguity("it has the key %.80q twice", key)
	}
	return key, s.accept(':') || s.fail("a colon")
}

func (s *scanner) repeats(key []byte, seen *keySet) bool {
	for _, earlier := range s.keys[seen.base:] {
		if bytes.Equal(earlier, key) {
			return true
		}
	}
	if len(s.keys)-seen.base < fewKeys {
		s.keys = append(s.keys, key)
		return false
	}
	if seen.many == nil {
		seen.many = map[string]struct{}{}
	}
	before := len(seen.many)
	seen.many[string(key)] = struct{}{}
	return len(seen.many) == before
}

// text scans a string. Nearly all the bytes of a large message are in one.
func (s *scanner) text() (escaped, ok bool) {
	data, at := s.data, s.at+1
	for {
		at = skipPlain(data, at)
		rest := data[at:]
		switch {
		case len(rest) > 0 && rest[0] == '"':
			s.at = at + 1
			return escaped, true
		case len(rest) == 0 || rest[0] != '\\':
			s.at = at
			return escaped, s.fail("a closing quote")
		case len(rest) >= 2 && isShortEscape(rest[1]):
			at += 2
		case len(rest) >= 6 && rest[1] == 'u' && isHex(rest[2]) && isHex(rest[3]) && isHex(rest[4]) && isHex(rest[5]):
			at += 6
		default:
			s.at = at
			return escaped, s.fail("a valid escape")
		}
		escaped = true
	}
}

// skipPlain finds the next quote, backslash or control character, eight bytes at a time.
func skipPlain(data []byte, at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(data); at += 8 {
		word := binary.LittleEndian.Uint64(data[at:])
		// Subtracting borrows into the high bit of a byte that was too small. The lowest such byte is never a false hit.
		small := (word - ' '*ones) | (word ^ '"'*ones - ones) | (word ^ '\\'*ones - ones)
		if hits := small &^ word & highs; hits != 0 {
			return at + bits.TrailingZeros64(hits)/8
		}
	}
	for at < len(data) && data[at] >= ' ' && data[at] != '"' && data[at] != '\\' {
		at++
	}
	return at
}

func isShortEscape(c byte) bool {
	return c == 'n' || c == '"' || c == '\\' || c == 't' || c == 'r' || c == '/' || c == 'b' || c == 'f'
}

func isHex(c byte) bool { return c-'0' < 10 || c|0x20-'a' < 6 }

func (s *scanner) word(word string) bool {
	if !bytes.HasPrefix(s.data[s.at:], []byte(word)) {
		return s.fail("a value")
	}
	s.at += len(word)
	return true
}

func (s *scanner) number() bool {
	s.skipOne("-")
	if !s.skipOne("0") && !s.digits() {
		return s.fail("a value")
	}
	if s.skipOne(".") && !s.digits() {
		return s.fail("a digit")
	}
	if s.skipOne("eE") {
		s.skipOne("+-")
		return s.digits() || s.fail("a digit")
	}
	return true
}

func (s *scanner) skipOne(set string) bool {
	found := s.at < len(s.data) && strings.IndexByte(set, s.data[s.at]) >= 0
	if found {
		s.at++
	}
	return found
}

func (s *scanner) digits() bool {
	start := s.at
	for s.at < len(s.data) && s.data[s.at]-'0' < 10 {
		s.at++
	}
	return s.at > start
}

// scan reads a whole text, reusing the memory of the last. With syntaxErr, the value is of no use.
func (s *scanner) scan(data []byte, keepLevels int) (value Value, syntaxErr, ambiguous error) {
	if len(s.data) > smallBuffer {
		*s = scanner{} // its slices point into the last line, and would keep that in memory
	}
	*s = scanner{data: data, keepLevels: keepLevels, keys: s.keys[:0], items: [2][]Value{s.items[0][:0], s.items[1][:0]}}
	s.peek()
	start := s.at
	if items, ok := s.value(0); ok {
		value = Value{Raw: data[start:s.at], Items: items}
		if s.peek(); s.at < len(data) {
			s.fail("the end of the line")
		}
	}
	if s.syntaxErr == nil && !utf8.Valid(data) {
		s.noteAmbiguity("it is not valid UTF-8")
	}
	return value, s.syntaxErr, s.ambiguous
}
