package audit

import (
	"bytes"
	"database/sql"
	"errors"
)

// batchSize is how much of the log one transaction adds to the index. It bounds how long the indexer keeps the approval
// queue waiting, and its memory: a batch whose words all differ takes tens of times its size.
const batchSize = 1 << 20

// bytesPerWord is about how much of a typical log brings one new word. It only sizes a map.
const bytesPerWord = 128

// batch is a segment on its way into the index. It is parsed before the database is locked.
type batch struct {
	segment
	fresh Cursor // where the lines begin that no stored segment has; those before it are absorbed

	blocks   []block
	buckets  []*bucket
	failures []failure
}

// readBatch returns the batch that follows an offset, and its lines, or nil if no whole line follows yet. earlier lists
// the segments that the batch may absorb.
func readBatch(file *logFile, offset int64, earlier []segment) (*batch, []byte, error) {
	lines, err := file.linesFrom(offset)
	if err != nil || len(lines) == 0 {
		return nil, nil, err
	}
	fresh := file.at(offset)
	b := &batch{segment: segment{fresh, fresh + Cursor(len(lines))}.absorb(earlier), fresh: fresh}
	if b.start == fresh {
		return b, lines, nil
	}
	absorbed := make([]byte, fresh-b.start, b.size())
	_, err = file.ReadAt(absorbed, b.start.offset())
	return b, append(absorbed, lines...), err
}

// heading is the fields that many decisions share. Their words are worked out once for each batch.
type heading struct {
	subject
	instance, rule, reason string
}

type knownHeading struct {
	subject int // see tally.number
	words   []*postings
}

// batchParser holds what is needed only while a batch is parsed.
type batchParser struct {
	*batch
	words    wordList
	tally    tally
	headings map[heading]knownHeading
	open     map[string]*placedDecision // the forwarded calls whose outcomes have not been read yet

	text  []byte      // reused for each line's words
	found []*postings // reused likewise
}

// parse fills in the batch from its lines. It uses neither the log's files nor the database.
func (b *batch) parse(lines []byte) error {
	p := batchParser{
		batch: b, words: wordList{byWord: make(map[string]*postings, len(lines)/bytesPerWord)},
		tally:    tally{indexOf: map[subject]int{}, bucketOf: map[period]*bucket{}},
		headings: map[heading]knownHeading{}, open: map[string]*placedDecision{},
	}
	var record Record
	end := b.start
	for line := range bytes.Lines(lines) {
		ok, err := record.parse(line)
		if err != nil {
			return err
		}
		at := end
		end += Cursor(len(line))
		switch {
		case !ok || len(line) >= maxLine:
		case record.Decision == "":
			p.addOutcome(&record, at, end)
		default:
			p.addDecision(&record, at)
		}
	}
	b.blocks, b.buckets = p.words.blocks(), p.tally.pack()
	return nil
}

func (p *batchParser) addOutcome(record *Record, at, end Cursor) {
	decision := p.open[record.Call]
	delete(p.open, record.Call)
	if decision == nil || end-decision.at > nearby {
		p.words.find([]byte(outcomeLabel(record.Call))).add(int64(at - p.start))
	}
	// A failure belongs to no segment, so that of an absorbed line is stored already.
	if at >= p.fresh && (record.Outcome == Failed || record.Outcome == Lost) {
		p.failures = append(p.failures, failure{record.Call, record.Outcome, decision})
	}
}

func (p *batchParser) addDecision(record *Record, at Cursor) {
	h := heading{record.subject(), record.Instance, record.Rule, record.Reason}
	known, ok := p.headings[h]
	if !ok {
		known = knownHeading{p.tally.number(h.subject), p.words.findAll(nil, h.words())}
		p.headings[h] = known
	}
	p.tally.add(known.subject, record.Time.Unix(), at)
	p.text = appendOwnWords(p.text[:0], record)
	p.found = p.words.findAll(append(p.found[:0], known.words...), p.text)
	for _, word := range p.found {
		word.add(int64(at - p.start))
	}
	if record.forwarded() {
		p.open[record.Call] = &placedDecision{h.subject, record.Time, at}
	}
}

// store adds the batch to the index, unless another process has got there first. Either way it advances file.indexed.
func (b *batch) store(tx *sql.Tx, file *logFile) error {
	err := tx.QueryRow(`SELECT indexed FROM audit_files WHERE id = ?`, file.id).Scan(&file.indexed)
	if errors.Is(err, sql.ErrNoRows) {
		file.indexed = file.size
		return nil
	}
	if err != nil || file.at(file.indexed) != b.fresh {
		return err
	}
	if err := deleteSegments(tx, b.segment); err != nil {
		return err
	}
	if _, err := tx.Exec(`INSERT INTO audit_segments VALUES (?, ?)`, b.start, b.end); err != nil {
		return err
	}
	if err := storeBlocks(tx, b.segment, b.blocks); err != nil {
		return err
	}
	if err := storeBuckets(tx, b.buckets); err != nil {
		return err
	}
	if err := storeFailures(tx, b.failures, file.id); err != nil {
		return err
	}
	file.indexed = b.end.offset()
	_, err = tx.Exec(`UPDATE audit_files SET indexed = ? WHERE id = ?`, file.indexed, file.id)
	return err
}
