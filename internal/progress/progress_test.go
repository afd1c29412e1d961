package progress

import (
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestWait(t *testing.T) {
	for name, c := range map[string]struct {
		pause       time.Duration // before each read
		finish      bool
		inTime, err bool
	}{
		"a slow reader":            {pause: StallLimit / 2, finish: true, inTime: true},
		"a reader that stops":      {pause: 2 * StallLimit, finish: true, err: true},
		"a writer that never ends": {},
	} {
		synctest.Test(t, func(t *testing.T) {
			reader, to := io.Pipe()
			w, done, read := &Writer{To: to}, make(chan struct{}), make(chan struct{})
			go func() {
				if _, _ = w.Write(make([]byte, 1<<20)); c.finish {
					close(done)
				}
			}()
			go func() {
				defer close(read)
				for err := error(nil); err == nil; _, err = reader.Read(make([]byte, 64<<10)) {
					time.Sleep(c.pause)
				}
			}()
			if inTime, err := w.Wait(done, time.Second, StallLimit); inTime != c.inTime || (err != nil) != c.err {
				t.Errorf("%s: got %v, %v", name, inTime, err)
			}
			to.Close()
			<-read
		})
	}
}
