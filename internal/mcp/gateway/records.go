package gateway

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"paddock/internal/audit"
	"paddock/internal/mcp/jsonrpc"
)

const (
	// noteDelay lets an outcome travel with the next call's record, which saves waking the supervisor for it.
	noteDelay  = 20 * time.Millisecond
	maxFrame   = jsonrpc.MaxSize + 1<<20
	bufferSize = 64 << 10
)

// A frame holds its length, whether a receipt is wanted, the duration, these texts with their lengths, and the arguments.
func texts(record *audit.Record) [7]*string {
	return [...]*string{
		&record.Call, &record.Method, &record.Tool, &record.Rule, &record.Reason, (*string)(&record.Decision), (*string)(&record.Outcome),
	}
}

// recorder is the relay's end. It is written by hand because each call crosses it twice.
type recorder struct {
	mu       sync.Mutex
	out      *bufio.Writer
	receipts *bufio.Reader
	scratch  []byte
	flushing bool // a timer is set
}

func newRecorder(out io.Writer, receipts io.Reader) *recorder {
	return &recorder{out: bufio.NewWriterSize(out, bufferSize), receipts: bufio.NewReader(receipts)}
}

func (r *recorder) Record(record audit.Record) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.put(&record, 1)
	err := r.out.Flush()
	var receipt string
	if err == nil {
		receipt, err = r.receipts.ReadString(0)
	}
	if err != nil {
		return errors.New("the audit cannot be written: paddock is ending")
	}
	if len(receipt) > 1 {
		return errors.New(receipt[:len(receipt)-1])
	}
	return nil
}

func (r *recorder) Note(record audit.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.put(&record, 0)
	if !r.flushing {
		r.flushing = true
		time.AfterFunc(noteDelay, r.Flush)
	}
}

func (r *recorder) Flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.flushing = false
	_ = r.out.Flush() // the next Record reports it
}

// put leaves errors to Flush, which repeats them.
func (r *recorder) put(record *audit.Record, receipt byte) {
	frame := append(r.scratch[:0], 0, 0, 0, 0, receipt)
	frame = binary.LittleEndian.AppendUint64(frame, uint64(record.Millis*1e6))
	for _, text := range texts(record) {
		frame = append(binary.LittleEndian.AppendUint32(frame, uint32(len(*text))), *text...)
	}
	binary.LittleEndian.PutUint32(frame, uint32(len(frame)-4+len(record.Args)))
	r.scratch = frame
	_, _ = r.out.Write(frame)
	_, _ = r.out.Write(record.Args)
}

// serveRecords answers each record that wants a receipt with the error, if any, and a NUL.
func serveRecords(in io.Reader, receipts io.Writer, write func(...audit.Record) error) {
	reader := bufio.NewReaderSize(in, bufferSize)
	buffer := make([]byte, bufferSize)
	var together []audit.Record
	for {
		frame, err := readFrame(reader, buffer)
		if err != nil {
			return
		}
		record, ok := decode(frame[1:])
		if !ok {
			return
		}
		together = append(together, record)
		// An outcome shares a write with what has come in behind it. Args would not outlive the next frame.
		if frame[0] == 0 && len(record.Args) == 0 && reader.Buffered() > 0 {
			continue
		}
		err, together = write(together...), together[:0]
		receipt := "\x00"
		if err != nil {
			receipt = strings.ReplaceAll(err.Error(), "\x00", "") + receipt
		}
		if frame[0] == 1 {
			_, _ = io.WriteString(receipts, receipt) // if the relay has ended, so has in
		}
	}
}

func readFrame(reader io.Reader, buffer []byte) ([]byte, error) {
	if _, err := io.ReadFull(reader, buffer[:4]); err != nil {
		return nil, err
	}
	size := int(binary.LittleEndian.Uint32(buffer))
	if size < 1+8 || size > maxFrame {
		return nil, errors.New("bad frame")
	}
	if size > len(buffer) {
		buffer = make([]byte, size)
	}
	_, err := io.ReadFull(reader, buffer[:size])
	return buffer[:size], err
}

func decode(frame []byte) (record audit.Record, ok bool) {
	record.Millis, frame = float64(binary.LittleEndian.Uint64(frame))/1e6, frame[8:]
	for _, text := range texts(&record) {
		if len(frame) < 4 || int(binary.LittleEndian.Uint32(frame)) > len(frame)-4 {
			return record, false
		}
		end := 4 + int(binary.LittleEndian.Uint32(frame))
		*text, frame = string(frame[4:end]), frame[end:]
	}
	record.Args = frame
	return record, true
}
