package relay

import (
	"bytes"
	"slices"
	"sync"
	"time"

	"paddock/internal/audit"
	"paddock/internal/mcp/jsonrpc"
	"paddock/scanner/secrets"
)

const (
	warningsPerMinute      = 20
	serverRecordsPerMinute = 1000
)

// rates keeps, for each key, when it was admitted in the last minute.
type rates[K comparable] struct {
	mu    sync.Mutex
	times map[K][]time.Time
}

func (r *rates[K]) admit(limit int, key K) bool {
	_, ok := r.admitAll([]K{key}, func(K) int { return limit })
	return ok
}

// admitAll counts one event against every key, or against none and returns a key that is at its limit.
func (r *rates[K]) admitAll(keys []K, limit func(K) int) (full K, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.times == nil {
		r.times = map[K][]time.Time{}
	}
	now := time.Now()
	for _, key := range keys {
		times := r.times[key]
		for len(times) > 0 && now.Sub(times[0]) >= time.Minute {
			times = times[1:]
		}
		if r.times[key] = times; len(times) >= limit(key) {
			return key, false
		}
	}
	for _, key := range keys {
		r.times[key] = append(r.times[key], now)
	}
	return full, true
}

// mayRecord slows a server that would push its own history out of the audit by flooding it.
func (r *relay) mayRecord(from *peer) bool {
	if from == r.client || r.noise.admit(serverRecordsPerMinute, "records") {
		return true
	}
	if r.noise.admit(1, "flood") {
		const reason = "the server is over its limit of requests and malformed messages: more are refused unrecorded for up to a minute"
		r.Warn(reason)
		r.Recorder.Note(audit.Record{Decision: audit.Refused, Reason: reason})
	}
	return false
}

// recentIDs remembers the last few ids that it was given.
type recentIDs struct {
	mu   sync.Mutex
	ids  [256]jsonrpc.ID
	next uint8
}

func (r *recentIDs) add(id jsonrpc.ID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ids[r.next] = id
	r.next++
}

func (r *recentIDs) has(id jsonrpc.ID) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Contains(r.ids[:], id)
}

// maskedSample masks before it cuts, since half a secret is not recognised.
func maskedSample(line []byte, length int) string {
	const longestSecret = 4 << 10
	sample := secrets.Mask(string(bytes.TrimSpace(line[:min(len(line), length+longestSecret)])))
	return sample[:min(len(sample), length)]
}
