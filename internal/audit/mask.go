package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"paddock/scanner/secrets"
)

const (
	maxText = 1 << 10 // of one string
	maxArgs = 8 << 10 // of one record's arguments
	// lookAhead is how far past maxText the masking reads, so that it still recognises a secret that the cut would
	// split.
	lookAhead = 8 << 10
)

// AppendMasked appends args as one line of JSON, with secrets masked and long values cut short.
// What is not JSON becomes a string.
func AppendMasked(out, args []byte) []byte {
	if masked := appendTokens(out, args); json.Valid(masked[len(out):]) {
		return masked
	}
	return appendString(out, maskAndClip("", string(args[:min(len(args), maxText+lookAhead)]), len(args)))
}

// appendTokens copies JSON and rewrites its strings. Each is cut by itself, so a long one cannot push the next out.
func appendTokens(out, args []byte) []byte {
	start, key := len(out), ""
	var closers []byte
	for len(args) > 0 && len(out)-start < 4*maxArgs {
		c, size := args[0], 1
		switch c {
		case ' ', '\t', '\r', '\n':
		case '"':
			size = quotedSize(args)
			text, ok := unquote(args[:size])
			if !ok {
				return out[:start]
			}
			out = appendString(out, maskAndClip(key, text, size-2))
			key = text
		case '{', '[':
			out, closers, key = append(out, c), append(closers, "}]"[strings.IndexByte("{[", c)]), ""
		case '}', ']':
			out, closers = append(out, c), closers[:max(0, len(closers)-1)]
		case ',':
			if len(out)-start > maxArgs && len(closers) > 0 {
				return appendEllipsis(out, closers)
			}
			if out = append(out, c); !strings.HasPrefix(key, "--") || !bytes.HasSuffix(closers, []byte("]")) {
				key = "" // except in ["--token", "x"], where the flag acts as the key of the next string
			}
		default:
			out = append(out, c)
		}
		args = args[size:]
	}
	if len(args) > 0 {
		return out[:start]
	}
	return out
}

// appendEllipsis marks that the rest is left out, and closes what is open.
func appendEllipsis(out, closers []byte) []byte {
	out = append(out, `,"…"`...)
	if closers[len(closers)-1] == '}' {
		out = append(out, `:"…"`...)
	}
	for i := range closers {
		out = append(out, closers[len(closers)-1-i])
	}
	return out
}

// quotedSize is the size of the JSON string that text begins with, quotes included.
func quotedSize(text []byte) int {
	for end := 1; ; {
		next := bytes.IndexByte(text[end:], '"')
		if next < 0 {
			return len(text)
		}
		end += next + 1
		if backslashes := end - 1 - len(bytes.TrimRight(text[:end-1], `\`)); backslashes%2 == 0 {
			return end
		}
	}
}

// unquote decodes as much of a JSON string as maskAndClip reads.
func unquote(quoted []byte) (text string, ok bool) {
	if len(quoted) < 2 || quoted[len(quoted)-1] != '"' {
		return "", false
	}
	body := quoted[1:min(len(quoted)-1, maxText+lookAhead)]
	if bytes.IndexByte(body, '\\') < 0 {
		return string(body), true
	}
	// The cut may have gone through an escape.
	for cut := range min(len(body), len(`\u0000`)) {
		var decoded string
		if json.Unmarshal([]byte(`"`+string(body[:len(body)-cut])+`"`), &decoded) == nil {
			return decoded, true
		}
		if len(body) == len(quoted)-2 {
			break
		}
	}
	return "", false
}

// maskAndClip masks text and cuts it to maxText. key is the name that text was given under, if any, and size is its
// length before any earlier cut.
func maskAndClip(key, text string, size int) string {
	if key != "" && text != "" && secrets.IsSecretName(key) {
		return secrets.Masked
	}
	text = secrets.Mask(text[:min(len(text), maxText+lookAhead)])
	if len(text) <= maxText && size < maxText+lookAhead-1 {
		return text
	}
	return fmt.Sprintf("%s… (%d bytes)", strings.ToValidUTF8(text[:min(len(text), maxText)], ""), size)
}

// appendString appends text as JSON that is also safe to show on a terminal.
func appendString(out []byte, text string) []byte {
	out = append(out, '"')
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case ' ' <= r && r <= '~':
			out = append(out, byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case strconv.IsPrint(r):
			out = utf8.AppendRune(out, r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, `\u%04x`, unit)
			}
		}
	}
	return append(out, '"')
}
