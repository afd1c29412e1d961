// Package audit keeps the record of MCP calls and answers questions about it.
//
// Log appends each Record to audit.jsonl, with secrets masked, and rotates the file. That file is the only source of
// truth. Index keeps counts and a full-text index of it in audit.db, and catches up only when a report or the page
// asks, so that a call never waits for SQLite.
//
// Sync (index.go) reads the log in batches (batch.go). It collects the words of each (postings.go) and its counts
// (buckets.go) in memory, and stores them as one segment (segments.go). List (list.go) searches the segments, newest
// first, and Totals and Chart (count.go) add up their counts.
package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"paddock/internal/ui"
)

const formatVersion = 1

// Decision is what became of a call, or of a connection that a server tried.
type Decision string

// The decisions. Confirm is followed by one of the next five, in a record with the same Call.
const (
	Allow     Decision = "allow"
	Deny      Decision = "deny"
	Confirm   Decision = "confirm"
	Approved  Decision = "approved"
	Rejected  Decision = "rejected"
	Cancelled Decision = "cancelled"
	Expired   Decision = "expired"
	Orphaned  Decision = "orphaned"
	Refused   Decision = "refused" // a malformed or ambiguous message
	Blocked   Decision = "blocked" // a connection that the proxy refused
)

func decisionNames() []string {
	var names []string
	for _, decision := range []Decision{Allow, Deny, Confirm, Approved, Rejected, Cancelled, Expired, Orphaned, Refused, Blocked} {
		names = append(names, string(decision))
	}
	return names
}

// ParseDecision reads a decision as a person types it.
func ParseDecision(text string) (Decision, error) {
	names := decisionNames()
	if name := strings.ToLower(strings.TrimSpace(text)); slices.Contains(names, name) {
		return Decision(name), nil
	}
	err := fmt.Errorf("unknown decision %q", text)
	if nearest := ui.Nearest(text, names); nearest != "" {
		err = ui.Hint(err, "did you mean %s?", nearest)
	}
	return "", ui.Hint(err, "the decisions are %s", strings.Join(names, ", "))
}

// Outcome is how a forwarded call ended.
type Outcome string

// The outcomes.
const (
	OK     Outcome = "ok"
	Failed Outcome = "error"
	Lost   Outcome = "lost" // no answer came
)

// Record is one line of the log: a decision, or the outcome of the decision that has the same Call.
type Record struct {
	Version  int             `json:"v"`
	Time     time.Time       `json:"time"`
	Call     string          `json:"call,omitempty"`
	Server   string          `json:"server"`
	Instance string          `json:"instance,omitempty"` // see InstanceOf
	Method   string          `json:"method,omitempty"`
	Tool     string          `json:"tool,omitempty"`
	Decision Decision        `json:"decision,omitempty"`
	Rule     string          `json:"rule,omitempty"`
	Reason   string          `json:"reason,omitempty"`
	Outcome  Outcome         `json:"outcome,omitempty"`
	Millis   float64         `json:"ms,omitempty"`
	Args     json.RawMessage `json:"args,omitempty"`
}

// InstanceOf returns a digest of a server's command line, which tells two servers of one name apart. The caller must
// mask the command's secrets first, or the digest would confirm a guess at them.
func InstanceOf(command string) string {
	sum := sha256.Sum256([]byte(command))
	return hex.EncodeToString(sum[:6])
}

// appendLine appends the record as a line of JSON. It does not use encoding/json, because each text must be masked, cut
// and escaped for a terminal on the way.
func (r *Record) appendLine(line []byte) []byte {
	line = strconv.AppendInt(append(line, `{"v":`...), formatVersion, 10)
	line = r.Time.UTC().Truncate(time.Microsecond).AppendFormat(append(line, `,"time":"`...), time.RFC3339Nano)
	line = append(line, '"')
	line = appendTrusted(line, `,"call":`, r.Call)
	line = appendString(append(line, `,"server":`...), r.Server)
	if r.Decision != "" {
		line = appendTrusted(line, `,"instance":`, r.Instance)
	}
	line = appendUntrusted(line, `,"method":`, r.Method)
	line = appendUntrusted(line, `,"tool":`, r.Tool)
	line = appendTrusted(line, `,"decision":`, string(r.Decision))
	line = appendUntrusted(line, `,"rule":`, r.Rule)
	line = appendUntrusted(line, `,"reason":`, r.Reason)
	line = appendTrusted(line, `,"outcome":`, string(r.Outcome))
	if r.Millis > 0 {
		line = strconv.AppendFloat(append(line, `,"ms":`...), r.Millis, 'f', 3, 64)
	}
	if len(r.Args) > 0 {
		line = AppendMasked(append(line, `,"args":`...), r.Args)
	}
	return append(line, "}\n"...)
}

// appendTrusted appends a field whose value paddock chose, as it is.
func appendTrusted(line []byte, key, value string) []byte {
	if value == "" {
		return line
	}
	return appendString(append(line, key...), value)
}

// appendUntrusted appends a field whose value a client or a server may have chosen, masked and cut.
func appendUntrusted(line []byte, key, value string) []byte {
	if value == "" {
		return line
	}
	return appendTrusted(line, key, maskAndClip("", value, len(value)))
}
