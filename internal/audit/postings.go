package audit

import (
	"bytes"
	"database/sql"
	"slices"
	"strings"
)

// The full-text index lists the words of each segment in order, each with its postings: the places of the lines that
// have it. The list is cut into blocks, which are the rows of audit_words, and a block is found by its last word.
// SQLite's own full-text index, FTS5, takes several times as long to build.
const blockSize = 4 << 10

// postings is one word and the lines that have it.
type postings struct {
	word string
	gaps []byte // for each line, its packed distance from the line before, or from the start of the segment
	last int64  // the offset of the last line in the segment
}

// add notes the line at an offset in the segment. Lines must be added in order.
func (p *postings) add(offset int64) {
	if offset != p.last || len(p.gaps) == 0 {
		p.gaps, p.last = packNumber(p.gaps, offset-p.last), offset
	}
}

// wordList collects the postings of one segment.
type wordList struct {
	byWord map[string]*postings
	all    []*postings
}

// find returns the postings of a word, which are empty if it is new.
func (l *wordList) find(word []byte) *postings {
	found := l.byWord[string(word)]
	if found == nil {
		found = &postings{word: string(word)}
		l.byWord[found.word], l.all = found, append(l.all, found)
	}
	return found
}

// findAll appends the postings of some words, each of which comes after a space.
func (l *wordList) findAll(found []*postings, words []byte) []*postings {
	for word := range bytes.SplitSeq(words, []byte{' '}) {
		if len(word) > 0 {
			found = append(found, l.find(word))
		}
	}
	return found
}

// block is a row of audit_words.
type block struct {
	lastWord string
	packed   []byte // each word, and then its gaps
}

func (l *wordList) blocks() (blocks []block) {
	slices.SortFunc(l.all, func(a, b *postings) int { return strings.Compare(a.word, b.word) })
	var packed []byte
	for i, p := range l.all {
		packed = packText(packText(packed, p.word), p.gaps)
		if len(packed) >= blockSize || i == len(l.all)-1 {
			blocks, packed = append(blocks, block{p.word, slices.Clone(packed)}), packed[:0]
		}
	}
	return blocks
}

func storeBlocks(tx *sql.Tx, of segment, blocks []block) error {
	insert, err := tx.Prepare(`INSERT INTO audit_words VALUES (?, ?, ?)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	for _, block := range blocks {
		if _, err := insert.Exec(of.start, block.lastWord, block.packed); err != nil {
			return err
		}
	}
	return nil
}

// wordFinder finds the lines that match every one of some terms.
type wordFinder struct {
	terms      []term
	blocksFrom *sql.Stmt
}

func newWordFinder(tx *sql.Tx, terms []term) (wordFinder, error) {
	blocksFrom, err := tx.Prepare(`SELECT block FROM audit_words WHERE segment = ? AND last_word >= ? ORDER BY last_word`)
	return wordFinder{slices.Clone(terms), blocksFrom}, err
}

func (f wordFinder) close() { f.blocksFrom.Close() }

// find returns the places of a segment's matching lines, in rising order.
func (f wordFinder) find(in segment) (places []Cursor, err error) {
	for i, term := range f.terms {
		next, err := f.with(in, term)
		if i > 0 {
			next = intersect(places, next)
		}
		if err != nil || len(next) == 0 {
			// The term that ruled out this segment is likely to rule out the next, so it moves to the front.
			copy(f.terms[1:], f.terms[:i])
			f.terms[0] = term
			return nil, err
		}
		places = next
	}
	return places, nil
}

// with returns the places of a segment's lines that match a term, in rising order.
func (f wordFinder) with(in segment, t term) (places []Cursor, err error) {
	rows, err := f.blocksFrom.Query(in.start, t.first)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for word := ""; word < t.last && rows.Next(); {
		var block unpacker
		if err := rows.Scan(&block.rest); err != nil {
			return nil, err
		}
		for word < t.last && block.more() {
			word = block.text()
			gaps := unpacker{rest: block.text()}
			if !t.matches(word) {
				continue
			}
			for at := in.start; gaps.more(); {
				at += Cursor(gaps.number())
				places = append(places, at)
			}
			if gaps.err != nil {
				return nil, gaps.err
			}
		}
		if block.err != nil {
			return nil, block.err
		}
	}
	slices.Sort(places)
	return slices.Compact(places), rows.Err()
}

// intersect returns the places that two sorted lists share. It overwrites a.
func intersect(a, b []Cursor) []Cursor {
	both := a[:0]
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			both, a, b = append(both, a[0]), a[1:], b[1:]
		}
	}
	return both
}
