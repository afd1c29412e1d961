package relay

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"sync"
	"time"

	"paddock/internal/mcp/jsonrpc"
)

const repeatLifetime = 15 * time.Minute

// fingerprint is equal for calls that differ only in spacing, escapes and the order of keys.
type fingerprint [sha256.Size]byte

func (c call) fingerprint() fingerprint {
	var args any
	decoder := json.NewDecoder(bytes.NewReader(c.args))
	decoder.UseNumber()
	_ = decoder.Decode(&args)                                 // they are checked, or absent
	encoded, _ := json.Marshal([]any{c.method, c.tool, args}) // what was decoded can be encoded
	return sha256.Sum256(encoded)
}

// repeats remembers the calls that a server answered with input_required. The client makes such a call again, with
// the input, and the first one's approval or place in a rate limit covers that repeat, once.
type repeats struct {
	mu   sync.Mutex
	open map[repeatKey]repeat
}

type repeatKey struct{ call, state fingerprint }

type repeat struct {
	callID  string
	expires time.Time
}

func keyOf(call fingerprint, holder jsonrpc.Value) repeatKey {
	return repeatKey{call, sha256.Sum256([]byte(holder.Get("requestState").Text()))}
}

// grant allows one repeat of a call, with the requestState that result holds.
func (r *repeats) grant(call fingerprint, result jsonrpc.Value, callID string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if r.open == nil {
		r.open = map[repeatKey]repeat{}
	}
	maps.DeleteFunc(r.open, func(_ repeatKey, old repeat) bool { return now.After(old.expires) })
	r.open[keyOf(call, result)] = repeat{callID, now.Add(repeatLifetime)}
}

// use reports whether a call is a granted repeat, and uses the grant up.
func (r *repeats) use(call fingerprint, params jsonrpc.Value) (callID string, ok bool) {
	if params.Get("requestState").Text() == "" && params.Get("inputResponses").Missing() {
		return "", false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	key := keyOf(call, params)
	granted := r.open[key]
	delete(r.open, key)
	return granted.callID, time.Now().Before(granted.expires)
}
