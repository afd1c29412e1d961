package audit

import (
	"encoding/binary"
	"errors"

	"paddock/internal/ui"
)

// The index packs many small values into each row, because SQLite's cost is by the row. A number is packed as a varint,
// and a text as its size and its bytes.

func packNumber(packed []byte, number int64) []byte {
	return binary.AppendUvarint(packed, uint64(number))
}

func packText[T ~string | ~[]byte](packed []byte, text T) []byte {
	return append(packNumber(packed, int64(len(text))), text...)
}

// unpacker reads packed values in order. After a damaged one it returns zero values, and err is set.
type unpacker struct {
	rest string
	err  error
}

func (u *unpacker) more() bool { return u.rest != "" }

func (u *unpacker) number() int64 {
	number, size := binary.Uvarint([]byte(u.rest[:min(len(u.rest), binary.MaxVarintLen64)]))
	if size <= 0 || int64(number) < 0 {
		u.fail()
		return 0
	}
	u.rest = u.rest[size:]
	return int64(number)
}

func (u *unpacker) text() (text string) {
	size := u.number()
	if size > int64(len(u.rest)) {
		u.fail()
		return ""
	}
	text, u.rest = u.rest[:size], u.rest[size:]
	return text
}

func (u *unpacker) fail() {
	u.rest, u.err = "", ui.Hint(errors.New("the index in audit.db is damaged"), "delete audit.db: the index is rebuilt from audit.jsonl")
}
