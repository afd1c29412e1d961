package secrets

import (
	"strings"
	"sync"
)

// A candidate is one prefix of a format.
type candidate struct {
	prefix string
	format *format
}

// prefixIndex lets both searches skip most of a text with one table lookup per byte. Its tables are indexed by a pair
// of bytes. BenchmarkScanSecrets measures the speed that this gives.
type prefixIndex struct {
	// group gives the position in groups of the prefixes that begin with a pair, or 0 if there are none.
	group  [1 << 16]uint8
	groups [][]candidate
	// thirdLetter has the letterBit of each letter that would make two lower-case bytes one of the stems.
	thirdLetter [1 << 16]uint32
}

func pair(text string, at int) uint16 { return uint16(text[at]) | uint16(text[at+1])<<8 }

var (
	indexOnce  sync.Once
	builtIndex prefixIndex
)

// index returns the prefixIndex, which is built on first use.
func index() *prefixIndex {
	indexOnce.Do(func() {
		for stem := range strings.FieldsSeq(stems) {
			builtIndex.thirdLetter[pair(stem, 0)] |= letterBit(stem[2])
		}
		builtIndex.groups = make([][]candidate, 1)
		for _, format := range formats() {
			for _, prefix := range format.prefixes {
				group := &builtIndex.group[pair(prefix, 0)]
				if *group == 0 {
					*group = uint8(len(builtIndex.groups))
					builtIndex.groups = append(builtIndex.groups, nil)
				}
				builtIndex.groups[*group] = append(builtIndex.groups[*group], candidate{prefix, &format})
			}
		}
	})
	return &builtIndex
}

// nextPrefix returns the next offset at which a prefix could begin, or len(text). It is not inlined, so that the
// variables of its loop stay in registers.
//
//go:noinline
func (index *prefixIndex) nextPrefix(text string, at int) int {
	for ; at < len(text)-1; at++ {
		if index.group[pair(text, at)] != 0 {
			return at
		}
	}
	return len(text)
}

// stems holds three letters of each word that isSecretWord knows. A name that contains none of them cannot be secret.
const stems = "key tok cre pas pwd pat aut coo dsn"

// nextStem returns the next offset at which one of the stems could begin, in either case, or len(text).
//
//go:noinline
func (index *prefixIndex) nextStem(text string, at int) int {
	const toLower = 'a' - 'A'
	for ; at < len(text)-2; at++ {
		if third := index.thirdLetter[pair(text, at)|toLower|toLower<<8]; third != 0 && third&letterBit(text[at+2]) != 0 {
			return at
		}
	}
	return len(text)
}

// letterBit gives each letter a bit, the same for both cases. Other bytes share those bits, which only costs a wasted
// check.
func letterBit(b byte) uint32 { return 1 << (b % 32) }
