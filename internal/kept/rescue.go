package kept

import (
	"context"
	"encoding/gob"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// RescueCommand is the hidden command of paddock that calls Rescue.
const RescueCommand = "rescue-work"

// rescuer is the goroutine that waits for work to appear, and the process that it then starts.
type rescuer struct {
	cancel context.CancelFunc
	done   chan struct{}
}

// RescueIfKilled makes work survive a SIGKILL of paddock, until Close. Work exists only in memory, so a second process
// has to hold it open. Most runs leave none, and that process starts only when a periodic look has found some.
func (s *Source) RescueIfKilled(store Store) {
	ctx, cancel := context.WithCancel(context.Background())
	s.rescuing = rescuer{cancel, make(chan struct{})}
	go func() {
		defer close(s.rescuing.done)
		const firstPause, longestPause = 50 * time.Millisecond, 500 * time.Millisecond
		for pause := firstPause; len(s.mounts) > 0; pause = min(pause+firstPause/2, longestPause) {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			if len(s.ChangedSince(0)) > 0 {
				s.runRescuer(ctx, store)
				return
			}
		}
	}()
}

// runRescuer starts the process, and kills it when ctx ends. If it cannot start, Save still keeps the work.
func (s *Source) runRescuer(ctx context.Context, store Store) {
	cmd := exec.CommandContext(ctx, "/proc/self/exe", RescueCommand, string(store))
	cmd.Args[0], cmd.Dir, cmd.ExtraFiles = "paddock", "/", s.mounts
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of a kill of paddock's process group
	stdin, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return
	}
	_ = gob.NewEncoder(stdin).Encode(s.places)
	_ = cmd.Wait()
}

func (r rescuer) stop() {
	if r.cancel != nil {
		r.cancel()
		<-r.done
	}
}

// Rescue is the process that RescueIfKilled starts. It reads the places from stdin, and has their mounts as file
// descriptors from 3 up. stdin ends only if paddock dies, and Rescue then saves the work.
func Rescue(store Store) error {
	var places Places
	if err := gob.NewDecoder(os.Stdin).Decode(&places); err != nil {
		return err
	}
	source := newSource(places)
	for i, path := range places.Mounts {
		source.mounts = append(source.mounts, os.NewFile(uintptr(syscall.Stderr+1+i), path))
	}
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return err
	}
	_, err := source.Save(store)
	return err
}
