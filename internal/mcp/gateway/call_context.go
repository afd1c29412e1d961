package gateway

import (
	"path/filepath"
	"strings"

	"paddock/internal/approval"
	"paddock/internal/fspath"
	"paddock/internal/mcp/policy"
	"paddock/internal/mcp/standing"
	"paddock/sandbox"
)

// contextOf returns what a person needs in order to see a call as a diff, and to give a standing approval.
func (s *service) contextOf(call approval.Call) (known approval.Context, err error) {
	if call.Tool == "" {
		return known, nil
	}
	rules := s.policy.Load()
	if known.PinsKey, known.Root = s.config.PinsKey, rules.Root; !rules.IsBuiltin() {
		known.Policy = rules.File
	}
	path := call.WrittenPath()
	// Without a root, only the server knows where a relative path starts.
	if path != "" && s.config.RealFile != nil && (rules.Root != "" || filepath.IsAbs(path)) && !strings.HasPrefix(path, "~") {
		known.File = s.config.RealFile(fspath.Abs(path, rules.Root, rules.Options.Home))
	}
	known.Pin, err = standing.Store{DataDir: s.config.DataDir}.Pin(call.Server, call.Command, call.Tool, known.PinsKey)
	return known, err
}

// realFileIn returns a serviceConfig.RealFile for a server that runs in a plan.
func realFileIn(plan *sandbox.Plan) func(string) string {
	return func(path string) string {
		dir, rest := path, ""
		for ; dir != "/" && stampOf(dir) == (stamp{}); dir = filepath.Dir(dir) {
			rest = filepath.Join(filepath.Base(dir), rest)
		}
		path = filepath.Join(fspath.Real(dir), rest)
		if at := plan.At(path); at.Kind == sandbox.Writable && at.ShowsRealFiles() {
			return path
		}
		return ""
	}
}

// standingApproval describes the standing approval that covers a call, or returns "".
func (s *service) standingApproval(queue *approval.Queue, call approval.Call) (string, error) {
	if call.Context.Pin == "" {
		return "", nil
	}
	// An agent repeats a call that was pending to fetch its result. That must not run the call a second time.
	if queued, err := queue.Has(call); queued || err != nil {
		return "", err
	}
	// The file is read now, so that an approval that was given or revoked a moment ago counts.
	rules := s.policy.Load()
	if !rules.IsBuiltin() {
		if newest, err := policy.Load(rules.File, rules.Options); err == nil {
			rules = newest
		}
	}
	return standing.Store{DataDir: s.config.DataDir}.Covering(call, rules)
}
