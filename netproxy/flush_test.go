package netproxy

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// eachWayOut calls test with the two ends of a connection, for each kind that leads out of the sandbox.
func eachWayOut(t *testing.T, test func(t *testing.T, r *rig, inside, outside *net.TCPConn)) {
	accepted := make(chan *net.TCPConn, 1)
	keep := func(t *testing.T) func(*net.TCPConn) {
		return func(conn *net.TCPConn) { accepted <- conn; <-t.Context().Done() }
	}
	eachConnector(t, func(t *testing.T, connect connector) {
		r := newRig(t, allowing(t, "a.example:9"))
		r.server(":9", keep(t))
		test(t, r, connect(r, "a.example:9").TCPConn, <-accepted)
	})
	t.Run("forwarded", func(t *testing.T) {
		r := newRig(t, Config{Forward: []uint16{9}})
		r.server(":9", keep(t))
		test(t, r, r.dialInside("127.0.0.1:9").TCPConn, <-accepted)
	})
	t.Run("published", func(t *testing.T) {
		r := newRig(t, Config{Publish: []uint16{3040}})
		listener, err := r.sandbox.listen(netip.MustParseAddrPort("127.0.0.1:3040"))
		check(t, err)
		serveOn(t, listener, keep(t))
		outside := dialHost(t, "127.0.0.1:3040").TCPConn
		test(t, r, <-accepted, outside)
	})
}

// fillAndClose writes until every buffer on the way is full, and returns how much that took.
func fillAndClose(t *testing.T, conn *net.TCPConn) (sent int64) {
	defer conn.Close()
	for piece := make([]byte, 1<<20); ; {
		check(t, conn.SetWriteDeadline(time.Now().Add(200*time.Millisecond)))
		n, err := conn.Write(piece)
		if sent += int64(n); err != nil && sent > 4<<20 {
			return sent
		}
	}
}

func TestShutdownWaitsForASlowReader(t *testing.T) {
	eachWayOut(t, func(t *testing.T, r *rig, inside, outside *net.TCPConn) {
		sent := fillAndClose(t, inside)
		r.stallTimeout = hang
		closed := make(chan error)
		go func() { closed <- r.Close() }()
		select {
		case err := <-closed:
			t.Fatalf("Close returned %v before the reader had begun", err)
		case <-time.After(200 * time.Millisecond):
		}
		got, err := io.Copy(io.Discard, outside)
		check(t, errors.Join(err, <-closed))
		same(t, "bytes", []int64{got}, sent)
	})
}

func TestShutdownResetsWhatItCannotDeliver(t *testing.T) {
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for why, ctx := range map[string]context.Context{"read nothing": t.Context(), "was stopped": stopped} {
		eachWayOut(t, func(t *testing.T, r *rig, inside, outside *net.TCPConn) {
			fillAndClose(t, inside)
			r.stallTimeout = 50 * time.Millisecond
			if err := r.Shutdown(ctx); err == nil || !strings.Contains(err.Error(), why) {
				t.Errorf("got %v, want %q", err, why)
			}
			if _, err := io.Copy(io.Discard, struct{ io.Reader }{outside}); !errors.Is(err, unix.ECONNRESET) {
				t.Errorf("the reader's stream ended with %v", err)
			}
		})
	}
}

func TestProgressRenewsTheLimit(t *testing.T) {
	r := newRig(t, Config{Forward: []uint16{9}})
	read := make(chan struct{})
	r.server(":9", func(conn *net.TCPConn) {
		<-read
		_, _ = io.CopyN(io.Discard, conn, 1<<20)
		<-t.Context().Done()
	})
	fillAndClose(t, r.dialInside("127.0.0.1:9").TCPConn)
	_, _ = r.dropStalled(false)
	var flow *outflow
	for flow = range r.outflows.pending {
		flow.movedAt = time.Now().Add(-time.Hour)
	}
	close(read)
	eventually(t, "the peer to take more", func() bool { return queuesOf(flow.to).acked > flow.acked })
	_, err := r.dropStalled(false)
	check(t, err)
}
