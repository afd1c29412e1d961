package run

import (
	"os"
	"path/filepath"
	"strings"

	"paddock/internal/installs"
	"paddock/profiles"
	"paddock/sandbox"
)

// Preview returns the plan that a run would have, with what it gets of the global installs. It changes nothing.
func Preview(request profiles.Request) (*sandbox.Plan, error) {
	request.Environ = os.Environ()
	r := &Run{request: Request{Policy: request}}
	installed, err := r.findInstalled()
	if err != nil {
		return nil, err
	}
	policy, err := profiles.Resolve(r.request.Policy)
	if err != nil {
		return nil, err
	}
	if installed, err = r.completeInstalled(installed, policy); err != nil {
		return nil, err
	}
	return sandbox.NewPlan(policy, sandbox.Options{Installed: installed})
}

// findInstalled decides what the run gets of the global installs. If the command is a program of one, the run also
// gets the profile of that program's runtime.
func (r *Run) findInstalled() (installed sandbox.Installed, err error) {
	request := &r.request.Policy
	if r.request.Internal || request.Bare {
		return installed, nil
	}
	dirs, err := r.dirs()
	if err != nil {
		return installed, err
	}
	store := installs.Open(dirs)
	if _, err := os.Stat(store.Installed()); err != nil {
		return installed, nil // nothing has been installed
	}
	install, isInstalled, err := store.Providing(programOf(request.Command))
	if isInstalled {
		request.Runtime, installed.Source = install.Runtime(), install.Source
	}
	// An MCP server has no use for the user's other programs.
	if isInstalled || request.Base == "" {
		installed.Dir, installed.Bin = store.Installed(), store.Launchers()
	}
	return installed, err
}

// completeInstalled adds what depends on the policy, or on the install that the run is to make.
func (r *Run) completeInstalled(installed sandbox.Installed, policy *profiles.Policy) (sandbox.Installed, error) {
	if pending := r.request.pending; pending != nil {
		installed.Place, installed.Staging, installed.Env = pending.Place, pending.Staging, pending.Env()
		return installed, nil
	}
	// What pip installed outside a project is for the Python that runs outside one, unless that is a virtualenv's.
	program := strings.TrimRight(filepath.Base(programOf(policy.Command)), "0123456789.")
	if installed.Dir == "" || policy.Project != "" || policy.Env["VIRTUAL_ENV"].Value != "" || program != "python" && program != "pip" {
		return installed, nil
	}
	libraries, err := installs.Open(policy.Dirs).PythonPath()
	if len(libraries) > 0 {
		path := append(filepath.SplitList(policy.Env["PYTHONPATH"].Value), libraries...)
		installed.Env = map[string]string{"PYTHONPATH": strings.Join(path, ":")}
	}
	return installed, err
}

// programOf returns "" for no command, as in a plain `paddock list`.
func programOf(command []string) string {
	if len(command) == 0 {
		return ""
	}
	return command[0]
}
