// Package audit keeps the record of MCP calls, audit.jsonl, and answers questions about it from an SQLite index.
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
	Blocked   Decision = "blocked" // a host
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

// InstanceOf digests what tells two servers of one name apart. The scope must already have its secrets masked.
func InstanceOf(scope string) string {
	sum := sha256.Sum256([]byte(scope))
	return hex.EncodeToString(sum[:6])
}

// appendLine spells the record by hand: it is written twice for each call, and reflection would cost more than the write.
func (r *Record) appendLine(line []byte) []byte {
	line = strconv.AppendInt(append(line, `{"v":`...), formatVersion, 10)
	line = r.Time.UTC().Truncate(time.Microsecond).AppendFormat(append(line, `,"time":"`...), time.RFC3339Nano)
	line = append(line, '"')
	line = appendLabel(line, `,"call":`, r.Call)
	line = appendString(append(line, `,"server":`...), r.Server)
	if r.Decision != "" {
		line = appendLabel(line, `,"instance":`, r.Instance)
	}
	line = appendText(line, `,"method":`, r.Method)
	line = appendText(line, `,"tool":`, r.Tool)
	line = appendLabel(line, `,"decision":`, string(r.Decision))
	line = appendText(line, `,"rule":`, r.Rule)
	line = appendText(line, `,"reason":`, r.Reason)
	line = appendLabel(line, `,"outcome":`, string(r.Outcome))
	if r.Millis > 0 {
		line = strconv.AppendFloat(append(line, `,"ms":`...), r.Millis, 'f', 3, 64)
	}
	if len(r.Args) > 0 {
		line = AppendMasked(append(line, `,"args":`...), r.Args)
	}
	return append(line, "}\n"...)
}

// appendLabel appends a field whose value paddock chose.
func appendLabel(line []byte, key, value string) []byte {
	if value == "" {
		return line
	}
	return appendString(append(line, key...), value)
}

// appendText appends a field whose value a client or a server may have chosen.
func appendText(line []byte, key, value string) []byte {
	if value == "" {
		return line
	}
	return appendLabel(line, key, maskAndClip("", value, len(value)))
}
