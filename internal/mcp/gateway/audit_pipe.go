package gateway

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"paddock/internal/audit"
	"paddock/internal/mcp/jsonrpc"
)

// The relay cannot open the audit log, so it sends each record to the supervisor over a pipe, as one frame:
//
//	uint32  the size of the rest of the frame
//	byte    1 if the relay waits for a receipt
//	uint64  the call's duration, in nanoseconds
//	        each of textFields, as a uint32 size and its bytes
//	        the call's arguments
//
// A receipt comes back on a second pipe once the record is in the log. It is an error's text, if any, and a NUL.
// The format is binary because every call sends two frames, and waits for the first.
const (
	maxTextField = 64 << 10
	maxCallID    = 64
	maxFrame     = jsonrpc.MaxSize + 1<<20 // the largest arguments, and room for the rest
	bufferSize   = 64 << 10
	// flushDelay lets a call's outcome travel with the next call's record, which saves waking the supervisor for it.
	flushDelay = 20 * time.Millisecond
)

var errBadRecord = errors.New("an audit record is malformed, or over a limit")

func textFields(record *audit.Record) [7]*string {
	return [...]*string{
		&record.Call, &record.Method, &record.Tool, &record.Rule, &record.Reason, (*string)(&record.Decision), (*string)(&record.Outcome),
	}
}

// recorder runs in the relay's sandbox. It implements relay.Recorder by sending frames to serveRecords.
type recorder struct {
	mu       sync.Mutex
	out      *bufio.Writer
	receipts *bufio.Reader
	scratch  []byte
	flushing bool // a timer will call Flush
}

func newRecorder(out io.Writer, receipts io.Reader) *recorder {
	return &recorder{out: bufio.NewWriterSize(out, bufferSize), receipts: bufio.NewReader(receipts)}
}

func (r *recorder) Record(record audit.Record) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writeFrame(&record, true)
	err := r.out.Flush()
	var receipt string
	if err == nil {
		receipt, err = r.receipts.ReadString(0)
	}
	if err != nil {
		return fmt.Errorf("the audit cannot be written: %w", errDisconnected)
	}
	if len(receipt) > 1 {
		return errors.New(receipt[:len(receipt)-1])
	}
	return nil
}

func (r *recorder) RecordLater(record audit.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writeFrame(&record, false)
	if !r.flushing {
		r.flushing = true
		time.AfterFunc(flushDelay, r.Flush)
	}
}

func (r *recorder) Flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.flushing = false
	_ = r.out.Flush() // the next Record reports it
}

// writeFrame cuts what a client or a server made too long for a frame; the log keeps far less of it anyway.
// It ignores write errors, which bufio returns again at the next flush.
func (r *recorder) writeFrame(record *audit.Record, wantReceipt bool) {
	frame := append(r.scratch[:0], 0, 0, 0, 0, 0)
	if wantReceipt {
		frame[4] = 1
	}
	frame = binary.LittleEndian.AppendUint64(frame, uint64(record.Millis*1e6))
	for _, field := range textFields(record) {
		text := (*field)[:min(len(*field), maxTextField)]
		frame = append(binary.LittleEndian.AppendUint32(frame, uint32(len(text))), text...)
	}
	args := record.Args[:min(len(record.Args), jsonrpc.MaxSize)]
	binary.LittleEndian.PutUint32(frame, uint32(len(frame)-4+len(args)))
	r.scratch = frame
	_, _ = r.out.Write(frame)
	_, _ = r.out.Write(args)
}

// serveRecords passes the relay's records to write until the pipe closes. It returns an error for a frame that only
// a faulty or hostile relay would send.
func serveRecords(in io.Reader, receipts io.Writer, write func(...audit.Record) error) error {
	reader := bufio.NewReaderSize(in, bufferSize)
	buffer := make([]byte, bufferSize)
	var batch []audit.Record
	var batchSize int
	for {
		frame, err := readFrame(reader, buffer)
		var record audit.Record
		if err == nil {
			record, err = decodeFrame(frame)
		}
		if err != nil {
			if len(batch) > 0 {
				_ = write(batch...) // nobody waits for these
			}
			if errors.Is(err, errBadRecord) {
				return err
			}
			return nil
		}
		batch, batchSize = append(batch, record), batchSize+len(frame)
		wantReceipt := frame[0] == 1
		// An outcome can share a write with the frames that have arrived behind it. A record with arguments cannot,
		// because they point into buffer, which the next frame overwrites.
		if !wantReceipt && len(record.Args) == 0 && reader.Buffered() > 0 && batchSize < bufferSize {
			continue
		}
		err = write(batch...)
		clear(batch)
		batch, batchSize = batch[:0], 0
		if wantReceipt {
			_, _ = io.WriteString(receipts, receiptFor(err)) // if the relay has ended, the next read shows it
		}
	}
}

func receiptFor(err error) string {
	if err == nil {
		return "\x00"
	}
	return strings.ReplaceAll(err.Error(), "\x00", "") + "\x00"
}

// readFrame returns the next frame without its size, in buffer if it fits.
func readFrame(reader io.Reader, buffer []byte) ([]byte, error) {
	if _, err := io.ReadFull(reader, buffer[:4]); err != nil {
		return nil, err
	}
	size := int(binary.LittleEndian.Uint32(buffer))
	if size < 1+8 || size > maxFrame {
		return nil, errBadRecord
	}
	if size > len(buffer) {
		buffer = make([]byte, size)
	}
	_, err := io.ReadFull(reader, buffer[:size])
	return buffer[:size], err
}

func decodeFrame(frame []byte) (record audit.Record, err error) {
	record.Millis, frame = float64(binary.LittleEndian.Uint64(frame[1:]))/1e6, frame[1+8:]
	for _, field := range textFields(&record) {
		if len(frame) < 4 || int(binary.LittleEndian.Uint32(frame)) > min(len(frame)-4, maxTextField) {
			return record, errBadRecord
		}
		end := 4 + int(binary.LittleEndian.Uint32(frame))
		*field, frame = string(frame[4:end]), frame[end:]
	}
	record.Args = frame
	// The log neither cuts nor masks these three fields. And only the approval queue may record what a person decided.
	if len(record.Call) > maxCallID ||
		!slices.Contains([]audit.Decision{"", audit.Allow, audit.Deny, audit.Refused}, record.Decision) ||
		!slices.Contains([]audit.Outcome{"", audit.OK, audit.Failed, audit.Lost}, record.Outcome) {
		return record, errBadRecord
	}
	return record, nil
}
