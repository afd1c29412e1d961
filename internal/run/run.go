// Package run is the supervisor. It owns a sandboxed run from resolving its policy to printing its summary, and
// `paddock run`, shims, `paddock mcp run` and `paddock check` all go through it.
//
// Prepare does all that comes before the sandbox: it finishes the sweeps that a killed paddock missed (sweep.go),
// resolves the policy and asks about trust (resolve.go), and makes the plan. Execute starts the sandbox and watches
// over it (supervise.go), sweeps, prints the summary (summary.go), and writes the run log.
package run

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"time"

	"paddock/internal/environ"
	"paddock/internal/installs"
	"paddock/internal/kept"
	"paddock/internal/project"
	"paddock/internal/run/advice"
	"paddock/internal/run/review"
	"paddock/internal/run/runlog"
	"paddock/internal/run/trace"
	"paddock/internal/ui"
	"paddock/netproxy"
	"paddock/profiles"
	"paddock/sandbox"
	"paddock/scanner"
)

// Exit codes of a run that are not the command's own.
const (
	exitTimeout       = 124
	ExitRefused       = 125
	exitNotExecutable = 126
	exitNotFound      = 127
	exitSignalBase    = 128
)

// Request is what a caller wants run.
type Request struct {
	Policy profiles.Request

	Locked  bool // refuse to run if the project differs from its paddock.lock
	Review  bool // stage each write to the project
	Trace   bool // report all that the command was refused
	Quiet   bool // print no notices and no summary, except for quarantined files
	Verbose bool // print the bwrap command first
	DryRun  bool // the run will only be described, so Prepare asks nothing and changes nothing

	// ThroughShim says that the user typed the command itself, which decides how hints spell it.
	ThroughShim bool
	// KeepRelativePaths is sandbox.Options.KeepRelativePaths.
	KeepRelativePaths bool
	// Background runs the command in a session of its own, and leaves paddock's signals and terminal alone.
	Background bool
	// Internal marks a sandbox in which paddock runs a part of itself, such as the MCP relay. It is left out of the
	// run log, and prints nothing: its caller reports the Outcome.
	Internal bool

	// StartServer, if set, lets a coding agent start the MCP servers that `paddock mcp install` has wrapped.
	StartServer ServerStarter

	pending *installs.Pending // the global install that the run is to make
}

// Run is a run that has been planned.
type Run struct {
	Plan *sandbox.Plan
	// SharedFiles are the files in the private home that the caller keeps in step with the user's.
	SharedFiles []string

	request Request
	started time.Time
	bwrap   scanner.Bwrap
	notices []string
	stage   *review.Stage // nil without Request.Review
}

// Streams connects the command to the caller.
type Streams struct {
	// The command's files; nil is paddock's own. ExtraFiles become descriptors 3 and up. The caller closes its copies.
	Stdin, Stdout, Stderr *os.File
	ExtraFiles            []*os.File
	// OnRefusal, if set, hears at once of each host that is blocked. The summary then leaves those out.
	OnRefusal func(netproxy.Refusal)
}

func (s Streams) files() []*os.File {
	return append([]*os.File{cmp.Or(s.Stdin, os.Stdin), cmp.Or(s.Stdout, os.Stdout), cmp.Or(s.Stderr, os.Stderr)}, s.ExtraFiles...)
}

// Outcome is how a run ended.
type Outcome struct {
	Code      int
	Reason    error // why the code is not the command's own; the summary has printed it
	Refusals  []netproxy.Refusal
	DeadPorts []uint16 // ports of localhost that refused the command, and have no server outside either
	HangUps   []string // hints about programs that may have rejected the run's CA
	Planted   []project.Planted
	Opened    []string // the hidden .env files that the command opened
	// Interrupt is set if the command died of SIGINT. Calling it last lets a shell see paddock die the same way.
	Interrupt func()

	work kept.Batch // what the command wrote outside the project, or ""
}

// Prepare resolves the policy and makes the plan. An error means that the run is refused.
func Prepare(request Request) (*Run, error) {
	if request.Policy.Environ == nil {
		request.Policy.Environ = os.Environ()
	}
	request.Policy.NoGrants = request.Policy.NoGrants || request.Locked
	r := &Run{request: request, started: time.Now()}
	if err := r.prepare(); err != nil {
		r.log(Outcome{}, err)
		return nil, err
	}
	return r, nil
}

func (r *Run) prepare() error {
	if !r.request.DryRun && !r.request.Internal {
		// This comes first, or the plan would take a planted file for one of the project's own.
		r.finishMissedSweeps()
	}
	if err := r.planWithConsent(); err != nil {
		return err
	}
	if answered, err := r.askAboutDev(); err != nil || !answered {
		return err
	}
	return r.plan()
}

// plan resolves the policy and makes the plan, from the files as they are now.
func (r *Run) plan() error {
	installed, err := r.findInstalled()
	if err != nil {
		return err
	}
	policy, err := r.resolve()
	if err != nil {
		return err
	}
	if err := policy.CheckInspection(); err != nil && !r.request.DryRun {
		return err
	} else if err != nil {
		policy.Notices = append(policy.Notices, "a real run would be refused: "+err.Error())
	}
	if r.bwrap, err = findBwrap(policy); err != nil {
		return err
	}
	options := sandbox.Options{KeepRelativePaths: r.request.KeepRelativePaths}
	if options.Installed, err = r.completeInstalled(installed, policy); err != nil {
		return err
	}
	if r.request.Review {
		if err := checkOverlays(r.bwrap); err != nil {
			return err
		}
		r.stage = review.New(policy.Dirs.State, policy.Project)
		options.StageIn = r.stage.Layer
	}
	if r.Plan, err = sandbox.NewPlan(policy, options); err != nil {
		return err
	}
	if err := cmp.Or(r.checkLocalPackages(), r.checkGoWorkspace()); err != nil {
		return err
	}
	advised, err := advice.For(r.Plan, r.request.Policy.Flags)
	r.notices = slices.Concat(r.Plan.Notices, advised)
	if r.askedForGit() {
		r.notices = append(r.notices, advice.GitNotices(r.Plan)...)
	}
	return err
}

// Describe prints the notices of the run, and writes the bwrap command that it would start.
func (r *Run) Describe(w io.Writer) {
	r.sayNotices()
	r.Plan.Describe(w, r.bwrap)
}

// Execute runs the command, and returns when none of its processes is left. When ctx ends they get SIGTERM, and soon
// after SIGKILL. An error means that the command never started, or that its staged work could not be kept.
func (r *Run) Execute(ctx context.Context, streams Streams) (outcome Outcome, err error) {
	defer func() { r.log(outcome, err) }()
	if len(r.Plan.Policy.Fetch.Command) > 0 && r.stage == nil {
		r.fetchDependencies(ctx)
	}
	r.seedGoCache()
	if r.stage != nil {
		if err := r.beginStaging(); err != nil {
			return outcome, err
		}
		defer r.stage.Close()
	}
	finishAgentHome, err := r.prepareAgentHome()
	if err != nil {
		return outcome, err
	}
	defer func() { err = cmp.Or(err, finishAgentHome()) }()
	if r.request.Verbose {
		r.Describe(os.Stderr)
	} else {
		r.sayNotices()
	}
	r.tendKeptWork()
	s := &supervisor{Run: r, streams: streams}
	if r.request.Trace {
		s.tracer = trace.New(r.Plan)
	}
	if outcome, err = s.execute(ctx); err == nil && !r.request.Internal {
		if s.tracer != nil {
			r.reportTrace(s.tracer.Record())
		}
		if outcome.Code == 0 {
			r.rememberNamedPackages()
		}
		r.printSummary(outcome, streams.OnRefusal == nil)
		if outcome.Interrupt == nil && r.canAsk() {
			offerToRestore(outcome.Planted, func(path string) string { return nearby(r.Plan, path) })
		}
		if outcome.Code == 0 && !r.request.Quiet && !r.request.Background {
			r.offerDownloads(r.canAsk())
		}
		r.deliverWork(&outcome)
	}
	if len(outcome.Refusals) > 0 && len(r.Plan.Policy.Fetch.Command) > 0 {
		r.forgetFetch() // the task may have missed a dependency
	}
	if r.stage != nil {
		err = r.finishStaging(outcome, err)
	}
	return outcome, err
}

func (r *Run) sayNotices() {
	for _, text := range r.notices {
		r.notice(text)
	}
}

func (r *Run) notice(text string) {
	if !r.request.Quiet && !r.request.Internal {
		ui.Say("%s", text)
	}
}

// log adds the run to the run log. refusal is the error, if any, that ends paddock with ExitRefused.
func (r *Run) log(outcome Outcome, refusal error) {
	if r.request.DryRun || r.request.Internal {
		return
	}
	logged := runlog.Run{
		Started: r.started, Command: r.request.Policy.Command, Plan: r.Plan,
		Workdir: r.workdir(), Environ: environ.Parse(r.request.Policy.Environ),
		Code: outcome.Code, Err: outcome.Reason, Refusals: outcome.Refusals, Planted: outcome.Planted,
	}
	if refusal != nil {
		logged.Code, logged.Refused, logged.Err = ExitRefused, true, refusal
	}
	runlog.Write(logged)
}

func (r *Run) workdir() string {
	current, _ := os.Getwd()
	return cmp.Or(r.request.Policy.Dir, current)
}
