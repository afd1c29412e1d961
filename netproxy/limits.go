package netproxy

import "time"

// These limits bound the memory, file descriptors and time that a hostile command can make paddock spend.
// docs/reference.md states those that a user can meet.
const (
	maxHeadBytes   = 64 << 10 // an HTTP request's line and headers, or a TLS ClientHello
	maxConnections = 2048
	maxNames       = 1024
	maxQueries     = 64 // that the DNS stub works on at once
	maxAutoPorts   = 64
	maxReports     = 200 // distinct refusals, and as many notices
	maxHeldPorts   = 256 // listeners opened for a connection that may be asked about

	// MaxQuestions is how many questions one run may cause.
	MaxQuestions = 10

	maxAdmittedURLs = 1 << 16 // that have not been fetched yet

	handshakeTimeout = 10 * time.Second
	dialTimeout      = 30 * time.Second
	nameLifetime     = time.Minute     // the least time for which a name keeps its address
	flushTimeout     = 2 * time.Second // after the command has ended, for a connection that does not wait for its peer to read
)
