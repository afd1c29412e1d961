package gitfile

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // git's format
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"syscall"
)

// Index is git's index file, as gitformat-index(5) describes it. Its entries can be changed in place.
type Index struct {
	Entries []Entry
	// Split means that most entries are in another file, and are missing from Entries.
	Split bool
	// Newest is the latest modification time that any entry records, in seconds.
	Newest int64

	data    []byte
	newHash func() hash.Hash
}

// Entry is one tracked file.
type Entry struct {
	Name string

	stat, id, flags []byte // parts of Index.data
	newHash         func() hash.Hash
}

// Stat is what an entry records of its file. While that stays the same, git does not read the file.
type Stat [statSize]byte

const (
	headerSize, statSize   = 12, 40
	mtimeOffset            = 8
	modeOffset, sizeOffset = 24, 36
	// Bits of the first byte of an entry's flags, and of its extended flags.
	assumeValid, extended, skipWorktree = 0x80, 0x40, 0x40
)

var errDamaged = errors.New("it is damaged, or has a format that paddock does not know")

// ParseIndex reads versions 2 to 4, and keeps the entries whose names keep selects.
func ParseIndex(data []byte, objectFormat string, keep func(name []byte) bool) (*Index, error) {
	index := &Index{data: data, newHash: sha1.New}
	if objectFormat == "sha256" {
		index.newHash = sha256.New
	}
	idSize := index.newHash().Size()
	if len(data) < headerSize+idSize || string(data[:7]) != "DIRC\x00\x00\x00" || data[7] < 2 || data[7] > 4 {
		return nil, errDamaged
	}
	rest, compressed := data[headerSize:len(data)-idSize], data[7] == 4
	var name []byte
	for range binary.BigEndian.Uint32(data[8:]) {
		flags := statSize + idSize
		fixed := flags + 2
		if len(rest) > fixed && rest[flags]&extended != 0 {
			fixed += 2
		}
		start, dropped := fixed, len(name)
		if compressed { // the name begins with the number of bytes to drop from the one before
			for dropped = -1; start < len(rest) && dropped <= len(name) && (start == fixed || rest[start-1] >= 0x80); start++ {
				dropped = (dropped+1)<<7 | int(rest[start]&0x7f)
			}
		}
		length := bytes.IndexByte(rest[min(start, len(rest)):], 0)
		end := start + length + 1
		if !compressed {
			end = (end + 7) &^ 7
		}
		const longestName = 4096
		if length < 0 || end > len(rest) || dropped > len(name) || len(name)-dropped+length > longestName {
			return nil, errDamaged
		}
		if name = append(name[:len(name)-dropped], rest[start:start+length]...); keep(name) {
			index.Entries = append(index.Entries, Entry{string(name), rest[:statSize], rest[statSize:flags], rest[flags:fixed], index.newHash})
		}
		index.Newest = max(index.Newest, int64(binary.BigEndian.Uint32(rest[mtimeOffset:])))
		rest = rest[end:]
	}
	for len(rest) >= 8 { // extensions: a signature, a size and the data
		index.Split = index.Split || string(rest[:4]) == "link"
		rest = rest[min(8+int(binary.BigEndian.Uint32(rest[4:])), len(rest)):]
	}
	return index, nil
}

// Bytes returns the file, with the changes to its entries.
func (x *Index) Bytes() []byte {
	sum := x.newHash()
	body := x.data[:len(x.data)-sum.Size()]
	sum.Write(body)
	return sum.Sum(body)
}

// Ignored reports whether git has been told not to look at the file: assume-unchanged, or skip-worktree.
func (e Entry) Ignored() bool {
	return e.flags[0]&assumeValid != 0 || len(e.flags) > 2 && e.flags[2]&skipWorktree != 0
}

// AssumeUnchanged makes git take the file for unchanged, whatever is there.
func (e Entry) AssumeUnchanged() { e.flags[0] |= assumeValid }

// AssumeChanged makes git take the file for changed, by recording a size that it does not have.
func (e Entry) AssumeChanged() { binary.BigEndian.PutUint32(e.stat[sizeOffset:], 1<<32-1) }

// IsPlainFile is false for a program, a symlink and a submodule.
func (e Entry) IsPlainFile() bool { return binary.BigEndian.Uint32(e.stat[modeOffset:]) == 0o100644 }

// Holds reports whether content is the entry's blob, apart from the line endings that git converts.
func (e Entry) Holds(content []byte) bool {
	is := func(blob []byte) bool {
		sum := e.newHash()
		fmt.Fprintf(sum, "blob %d\x00%s", len(blob), blob)
		return bytes.Equal(sum.Sum(nil), e.id)
	}
	return is(content) || is(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")))
}

// SameBlob reports whether two entries have the same content.
func (e Entry) SameBlob(other Entry) bool { return bytes.Equal(e.id, other.id) }

// Stat returns what the entry records.
func (e Entry) Stat() Stat { return Stat(e.stat) }

// StatOf returns what the entry would record of a file.
func (e Entry) StatOf(info fs.FileInfo) (stat Stat) {
	s := info.Sys().(*syscall.Stat_t)
	mode := int64(binary.BigEndian.Uint32(e.stat[modeOffset:]))
	for i, field := range []int64{s.Ctim.Sec, s.Ctim.Nsec, s.Mtim.Sec, s.Mtim.Nsec, int64(s.Dev), int64(s.Ino), mode, int64(s.Uid), int64(s.Gid), s.Size} {
		binary.BigEndian.PutUint32(stat[4*i:], uint32(field))
	}
	return stat
}

// ForgetStat makes git read the file the next time that it looks.
func (e Entry) ForgetStat() {
	clear(e.stat[:modeOffset])
	clear(e.stat[modeOffset+4:])
}

// SetStat is what `git update-index --refresh` does to the entry of a file that has the entry's content.
func (e Entry) SetStat(stat Stat) { copy(e.stat, stat[:]) }
