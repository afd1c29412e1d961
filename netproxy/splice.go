package netproxy

import (
	"errors"
	"io"
	"net"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	noLimit = 1<<63 - 1

	// The standard library's splice holds a pipe for each direction of each connection, idle or not. A few dozen
	// tunnels would use up the user's allowance (fs.pipe-user-pages-soft) and shrink every other pipe of theirs.
	maxPipes  = 16
	pipeBytes = 1 << 20

	spareBufferBytes = 8 << 10 // for a copy that finds every pipe in use
)

var spareBuffers = sync.Pool{New: func() any { return new([spareBufferBytes]byte) }}

// writeError is a failure of the receiving side of a copy.
type writeError struct{ error }

type pipe struct{ out, in int }

// pipePool holds the pipes that splice(2) needs between two sockets, and lends one to a copy only while bytes are on
// their way. BenchmarkDownload measures the speed that splicing gives, and BenchmarkTunnels the cost of many tunnels.
type pipePool struct {
	mu   sync.Mutex
	idle []*pipe
	open int
}

// get returns an empty pipe, or nil if all are in use.
func (pool *pipePool) get() *pipe {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if last := len(pool.idle) - 1; last >= 0 {
		p := pool.idle[last]
		pool.idle = pool.idle[:last]
		return p
	}
	var fds [2]int
	if pool.open == maxPipes || unix.Pipe2(fds[:], unix.O_CLOEXEC|unix.O_NONBLOCK) != nil {
		return nil
	}
	pool.open++
	// A pipe that may not grow is only slower.
	_, _ = unix.FcntlInt(uintptr(fds[0]), unix.F_SETPIPE_SZ, pipeBytes)
	return &pipe{fds[0], fds[1]}
}

// put takes a pipe back. One that still holds bytes is closed, or they would reach another connection.
func (pool *pipePool) put(p *pipe, empty bool) {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if empty {
		pool.idle = append(pool.idle, p)
		return
	}
	pool.open--
	unix.Close(p.in)
	unix.Close(p.out)
}

// close closes the idle pipes. No copy may be running.
func (pool *pipePool) close() {
	idle := pool.idle
	pool.idle = nil
	for _, p := range idle {
		pool.put(p, false)
	}
}

// copy moves limit bytes, or fewer if src ends first, and returns how many. Between sockets they stay in the kernel.
func (pool *pipePool) copy(dst, src net.Conn, limit int64) (int64, error) {
	to, toOK := rawSocket(dst)
	from, fromOK := rawSocket(src)
	if !toOK || !fromOK {
		return io.Copy(writeErrorMarker{dst}, io.LimitReader(src, limit))
	}
	var moved int64
	for moved < limit {
		b := batch{pool: pool}
		err := b.fill(from, int(min(limit-moved, pipeBytes)))
		size := b.size
		if err == nil {
			err = b.drain(to)
		}
		b.release()
		if err != nil || size == 0 {
			return moved, err
		}
		moved += int64(size)
	}
	return moved, nil
}

func rawSocket(conn net.Conn) (syscall.RawConn, bool) {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return nil, false
	}
	raw, err := socket.SyscallConn()
	return raw, err == nil
}

// writeErrorMarker wraps its Writer's errors in writeError, so that the caller of a copy can tell which side failed.
type writeErrorMarker struct{ io.Writer }

func (w writeErrorMarker) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		err = writeError{err}
	}
	return n, err
}

// batch is bytes on their way, in a pipe or else in a buffer.
type batch struct {
	pool         *pipePool
	pipe         *pipe
	buffer       *[spareBufferBytes]byte
	offset, size int
}

func (b *batch) fill(from syscall.RawConn, most int) error {
	var failure error
	err := from.Read(func(fd uintptr) bool {
		if b.pipe = b.pool.get(); b.pipe != nil {
			b.size, failure = splice(int(fd), b.pipe.in, most)
		} else {
			b.buffer = spareBuffers.Get().(*[spareBufferBytes]byte)
			b.size, failure = unix.Read(int(fd), b.buffer[:min(most, spareBufferBytes)])
		}
		if failure != nil {
			b.size = 0
			b.release()
		}
		return !errors.Is(failure, unix.EAGAIN)
	})
	if err != nil {
		return err
	}
	return failure
}

func (b *batch) drain(to syscall.RawConn) error {
	var failure error
	err := to.Write(func(fd uintptr) bool {
		for failure = nil; failure == nil && b.offset < b.size; {
			var n int
			if b.pipe != nil {
				n, failure = splice(b.pipe.out, int(fd), b.size-b.offset)
			} else {
				n, failure = unix.Write(int(fd), b.buffer[b.offset:b.size])
			}
			b.offset += max(n, 0)
		}
		return !errors.Is(failure, unix.EAGAIN)
	})
	if err != nil || failure != nil {
		return writeError{errors.Join(err, failure)}
	}
	return nil
}

func (b *batch) release() {
	if b.pipe != nil {
		b.pool.put(b.pipe, b.offset == b.size)
	}
	if b.buffer != nil {
		spareBuffers.Put(b.buffer)
	}
	b.pipe, b.buffer = nil, nil
}

func splice(from, to, most int) (int, error) {
	for {
		n, err := unix.Splice(from, nil, to, nil, most, unix.SPLICE_F_NONBLOCK)
		if !errors.Is(err, unix.EINTR) {
			return int(n), err
		}
	}
}
