package approval

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"paddock/internal/audit"
)

func TestMain(m *testing.M) {
	// The tests must not reach the desktop of whoever runs them.
	os.Unsetenv("DBUS_SESSION_BUS_ADDRESS")
	os.Setenv("XDG_RUNTIME_DIR", os.DevNull)
	os.Exit(m.Run())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open stands for one more process: Queues share nothing but their files.
func open(t *testing.T, dir string) *Queue {
	t.Helper()
	log, err := audit.Open(dir)
	check(t, err)
	queue, err := Open(dir, log)
	check(t, err)
	t.Cleanup(func() { queue.Close(); log.Close() })
	return queue
}

func write(args string) Call { return Call{Server: "files", Tool: "write_file", Args: []byte(args)} }

func hold(t *testing.T, queue *Queue, call Call) (string, *Ticket) {
	t.Helper()
	request, ticket, err := queue.Hold(call)
	check(t, err)
	return request.ID, ticket
}

func run(t *testing.T, queue *Queue, id string, ticket *Ticket) {
	t.Helper()
	_, err := queue.Approve(id, "in a test")
	check(t, err)
	if request, err := ticket.Wait(t.Context()); err != nil || request.State != Running {
		t.Fatal(request, err)
	}
}

func wantAudit(t *testing.T, dir, want string) {
	t.Helper()
	data, err := os.ReadFile(audit.Path(dir))
	check(t, err)
	var steps []string
	for line := range bytes.Lines(data) {
		var record audit.Record
		check(t, json.Unmarshal(line, &record))
		steps = append(steps, string(record.Decision)+string(record.Outcome))
	}
	if got := strings.Join(steps, " "); got != want {
		t.Fatalf("the audit has %q, want %q", got, want)
	}
}

func TestOneOfManyDecisionsWins(t *testing.T) {
	dir := t.TempDir()
	id, ticket := hold(t, open(t, dir), write(`{}`))
	var group sync.WaitGroup
	var won atomic.Int32
	for i := range 8 {
		person := open(t, dir)
		group.Go(func() {
			decide := person.Approve
			if i%2 == 0 {
				decide = func(id, where string) (Request, error) { return person.Reject(id, where, "") }
			}
			if _, err := decide(id, "in a test"); err == nil {
				won.Add(1)
			} else if !errors.Is(err, ErrNotPending) {
				t.Error(err)
			}
		})
	}
	group.Wait()
	request, err := ticket.Wait(t.Context())
	if err != nil || won.Load() != 1 {
		t.Fatal(won.Load(), err)
	}
	wantAudit(t, dir, map[State]string{Running: "confirm approved", Rejected: "confirm rejected"}[request.State])
	if again, _ := ticket.Wait(t.Context()); again.State == Running {
		t.Fatal("claimed twice")
	}
}

func TestAnApprovalCoversOneCall(t *testing.T) {
	dir := t.TempDir()
	relay, twin := open(t, dir), open(t, dir)
	const args = `{"path":"a","n":9007199254740993}`
	id, ticket := hold(t, relay, write(args))
	repeat := func() (string, *Ticket) { return hold(t, twin, write(`{ "n": 9007199254740993, "path": "\u0061" }`)) }
	if again, second := repeat(); again != id || second != nil {
		t.Fatal("the same call was queued twice")
	}
	run(t, twin, id, ticket)
	for _, other := range []Call{
		write(`{"path":"a","n":9007199254740992}`), write(``),
		{Server: "other", Tool: "write_file", Args: []byte(args)},
		{Server: "files", Tool: "delete_file", Args: []byte(args)},
		{Server: "files", Command: "/elsewhere", Tool: "write_file", Args: []byte(args)},
	} {
		if _, own := hold(t, twin, other); own == nil {
			t.Errorf("%+v was taken for the approved call", other)
		}
	}
	check(t, ticket.Cancel())
	check(t, ticket.Finish([]byte("answer")))
	again, _ := repeat()
	if request, err := twin.Await(t.Context(), again); err != nil || again != id || string(request.Result) != "answer" {
		t.Fatal(request, err)
	}
	check(t, twin.Collect(id))
	if _, fresh := repeat(); fresh == nil {
		t.Fatal("one approval covered a second run")
	}
}

func TestEndedCallsCannotBeApproved(t *testing.T) {
	kill := func(relay *Queue, _ *Ticket) { relay.holder.Close() }
	for _, c := range []struct {
		state State
		audit string
		end   func(*Queue, *Ticket)
	}{
		{Cancelled, "confirm cancelled", func(_ *Queue, ticket *Ticket) { check(t, ticket.Cancel()) }},
		{Expired, "confirm expired", func(relay *Queue, _ *Ticket) {
			_, err := relay.db.Exec(`UPDATE requests SET expires = created - 1`)
			check(t, err)
		}},
		{Orphaned, "confirm orphaned", kill},
		{Orphaned, "confirm approved orphaned", func(relay *Queue, ticket *Ticket) {
			_, err := relay.Approve(ticket.request.ID, "")
			check(t, err)
			kill(relay, ticket)
		}},
		{Interrupted, "confirm approved lost", func(relay *Queue, ticket *Ticket) {
			run(t, relay, ticket.request.ID, ticket)
			kill(relay, ticket)
		}},
	} {
		dir := t.TempDir()
		relay, person := open(t, dir), open(t, dir)
		id, ticket := hold(t, relay, write(`{}`))
		c.end(relay, ticket)
		if request, err := person.Approve(id, ""); !errors.Is(err, ErrNotPending) || request.State != c.state {
			t.Fatal(c.state, request.State, err)
		}
		if request, _ := ticket.Wait(t.Context()); request.State != c.state {
			t.Fatal(c.state, request.State)
		}
		wantAudit(t, dir, c.audit)
		// Only a call that may have run stands in the way of asking again.
		if _, fresh := hold(t, person, write(`{}`)); (fresh == nil) != (c.state == Interrupted) {
			t.Errorf("%s: asked again: %v", c.state, fresh != nil)
		}
	}
}

func TestWaitingEnds(t *testing.T) {
	queue := open(t, t.TempDir())
	id, _ := hold(t, queue, write(`1`))
	over, cancel := context.WithCancel(t.Context())
	cancel()
	if request, err := queue.Await(over, id); err != nil || request.State != Pending || !strings.Contains(request.Explain(), id) {
		t.Fatal(request, err)
	}
	queue.lifetime = 20 * time.Millisecond
	_, ticket := hold(t, queue, write(`2`))
	if request, err := ticket.Wait(t.Context()); err != nil || request.State != Expired {
		t.Fatal(request, err)
	}
}

func TestNoRecordNoApproval(t *testing.T) {
	dir := t.TempDir()
	queue := open(t, dir)
	id, _ := hold(t, queue, write(`1`))
	check(t, os.Remove(audit.Path(dir)))
	check(t, os.Mkdir(audit.Path(dir), 0o700))
	if _, _, err := queue.Hold(write(`2`)); err == nil {
		t.Error("held with no record")
	}
	if _, err := queue.Approve(id, ""); err == nil {
		t.Error("approved with no record")
	}
	if request, err := queue.Reject(id, "", "no"); err != nil || !strings.Contains(request.Explain(), "reason: no") {
		t.Error(request, err)
	}
}

func TestLimits(t *testing.T) {
	queue := open(t, t.TempDir())
	if _, _, err := queue.Hold(write(`"` + strings.Repeat("x", maxArgs) + `"`)); err == nil {
		t.Error("held arguments over the limit")
	}
	for i := range maxPending {
		hold(t, queue, write(fmt.Sprint(i)))
	}
	if _, _, err := queue.Hold(write(`"one more"`)); err == nil {
		t.Error("held too many")
	}
	hold(t, queue, Call{Server: "other"})
	if pending, err := queue.Pending("files"); err != nil || len(pending) != maxPending {
		t.Error(len(pending), err)
	}
}

func TestSecretsAreErasedOnceDecided(t *testing.T) {
	dir := t.TempDir()
	queue := open(t, dir)
	secret := "Zq8Lw3Xv7Tn1Rb5Km9Jd2Hs6Gf4Pc0YaUeWo"
	onDisk := func() (found bool) {
		paths, _ := filepath.Glob(dir + "/*")
		waiting, _ := filepath.Glob(dir + "/waiting/*")
		for _, path := range append(paths, waiting...) {
			data, _ := os.ReadFile(path)
			found = found || bytes.Contains(data, []byte(secret))
			if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s is not private", path)
			}
		}
		return found
	}
	// An open read, such as a long search, keeps SQLite from emptying its write-ahead log.
	reader, err := open(t, dir).db.BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true})
	check(t, err)
	defer func() { _ = reader.Rollback() }()
	check(t, reader.QueryRow(`SELECT count(*) FROM requests`).Scan(new(int)))

	for _, end := range []State{Approved, Rejected, Cancelled, Orphaned} {
		relay := open(t, dir)
		id, ticket := hold(t, relay, write(`{"end":"`+string(end)+`","content":"`+strings.Repeat("x ", 9000)+`ghp`+`_`+secret+`"}`))
		if request, err := queue.Get(id); err != nil || !bytes.Contains(request.Args, []byte(secret)) || !onDisk() {
			t.Fatal("the person cannot read what they approve", err)
		}
		switch end {
		case Approved:
			_, err = queue.Approve(id, "")
		case Rejected:
			_, err = queue.Reject(id, "", "")
		case Cancelled:
			err = ticket.Cancel()
		default:
			err = relay.Close()
		}
		if check(t, err); onDisk() {
			t.Fatalf("the secret of a call that is %s is still on disk", end)
		}
	}
}

func TestOnlyTheProcessThatRanACallWithASecretHasItsResult(t *testing.T) {
	dir := t.TempDir()
	relay, restarted := open(t, dir), open(t, dir)
	pastTheCut := `"` + strings.Repeat("x ", 9000) + `ghp` + `_Zq8Lw3Xv7Tn1Rb5Km9Jd2Hs6Gf4Pc0YaUeWo"`
	for args, stored := range map[string]string{`{"path":"a"}`: "answer", `{"password":"abc"}`: "", pastTheCut: ""} {
		id, ticket := hold(t, relay, write(args))
		run(t, relay, id, ticket)
		check(t, ticket.Finish([]byte("answer")))
		for queue, want := range map[*Queue]string{relay: "answer", restarted: stored} {
			request, again, err := queue.Hold(write(args))
			if err != nil || again != nil || request.State != Done || string(request.Result) != want {
				t.Errorf("%.20s: %s with the result %q, want %q: %v", args, request.State, request.Result, want, err)
			}
		}
	}
}
