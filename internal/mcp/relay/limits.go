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

// rateLimiter keeps, for each key, the times of the events that it admitted in the last minute.
type rateLimiter[K comparable] struct {
	mu    sync.Mutex
	times map[K][]time.Time
}

func (r *rateLimiter[K]) admit(limit int, key K) bool {
	_, ok := r.admitAll([]K{key}, func(K) int { return limit })
	return ok
}

func (r *rateLimiter[K]) reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.times)
}

// admitAll counts one event against every key, or against none and returns a key that is at its limit.
func (r *rateLimiter[K]) admitAll(keys []K, limit func(K) int) (full K, ok bool) {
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

// mayRecord limits the records that the server can cause. By flooding the audit, a server could rotate its own history
// out of it.
func (r *relay) mayRecord(from *peer) bool {
	if from == r.client || r.throttles.admit(serverRecordsPerMinute, "records") {
		return true
	}
	if r.throttles.admit(1, "flood") {
		const reason = "the server is over its limit of requests and malformed messages: more are refused unrecorded for up to a minute"
		r.Warn(reason)
		r.Recorder.RecordLater(audit.Record{Decision: audit.Refused, Reason: reason})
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

// maskedSample returns the start of a line. It masks before it cuts, since half a secret would not be recognised.
func maskedSample(line []byte, length int) string {
	const longestSecret = 4 << 10
	sample := secrets.Mask(string(bytes.TrimSpace(line[:min(len(line), length+longestSecret)])))
	return sample[:min(len(sample), length)]
}
