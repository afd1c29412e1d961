package gateway

import (
	"os"

	"golang.org/x/sys/unix"
)

// pipeSize lets a large message cross in few steps. It is the most that Linux gives an ordinary user by default.
const pipeSize = 1 << 20

// growingPipe enlarges a pipe's buffer at the first large message. It waits until then because Linux limits the total
// size of a user's pipes.
type growingPipe struct {
	*os.File
	grown bool
}

func (p *growingPipe) Read(buffer []byte) (int, error) {
	n, err := p.File.Read(buffer)
	p.growFor(n)
	return n, err
}

func (p *growingPipe) Write(data []byte) (int, error) {
	p.growFor(len(data))
	return p.File.Write(data)
}

func (p *growingPipe) growFor(size int) {
	const defaultPipeSize = 64 << 10
	if size < defaultPipeSize || p.grown {
		return
	}
	p.grown = true
	if raw, err := p.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, pipeSize) }) // it only costs speed
	}
}
