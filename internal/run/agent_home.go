package run

import (
	"os"
	"path/filepath"
	"slices"

	"paddock/internal/agenthome"
	"paddock/internal/document"
	"paddock/internal/fspath"
)

// prepareAgentHome gives an agent the user's settings and its login. It keeps the login up to date until finish is called.
func (r *Run) prepareAgentHome() (finish func() error, err error) {
	policy := r.Plan.Policy
	home, hasHome := r.Plan.PrivateHome()
	if policy.Agent.Name == "" || !hasHome {
		return func() error { return nil }, nil
	}
	inHome := func(part document.Part) agenthome.Copy {
		name, _ := filepath.Rel(policy.Dirs.Home, part.File)
		return agenthome.Copy{Dir: home.Source, Name: name}
	}
	var settings []agenthome.Settings
	for _, part := range policy.Agent.Settings {
		if at := slices.Index(part.Key, "PROJECT"); at >= 0 {
			part.Key = slices.Replace(slices.Clone(part.Key), at, at+1, policy.Project)
		}
		settings = append(settings, agenthome.Settings{
			From: part, To: inHome(part), Defaults: policy.Agent.Defaults[part.File], LeftOut: policy.Agent.LeftOut[part.File],
		})
	}
	for _, file := range r.Plan.PrivateFiles {
		settings = append(settings, agenthome.Settings{
			From: document.Part{File: file.Path}, To: agenthome.Copy{Dir: file.Dir, Name: filepath.Base(file.Path)},
		})
	}
	record := agenthome.Record(policy.AgentDir())
	notices, err := record.Import(settings)
	if err != nil {
		return nil, err
	}
	r.notices = append(r.notices, notices...)
	if !policy.Home.Origin.Builtin() { // people name their homes to keep accounts apart
		return func() error { return nil }, nil
	}
	logins := agenthome.Logins{
		Record: record, Store: fspath.Real(filepath.Join(policy.Dirs.Data, "logins", policy.Agent.Name)), Unsafe: policy.Agent.UnsafeLogins,
	}
	for _, part := range policy.Agent.Logins {
		logins.Files = append(logins.Files, agenthome.Login{Copy: inHome(part), Key: part.Key})
	}
	return logins.Share()
}

// privateWorkLines names what an agent has written during the run beside its private settings, such as a new command
// in .claude. The user would otherwise look for it in the project.
func (r *Run) privateWorkLines() (lines []string) {
	for _, file := range r.Plan.PrivateFiles {
		entries, _ := os.ReadDir(file.Dir)
		for _, entry := range entries {
			kept, path := filepath.Join(file.Dir, entry.Name()), filepath.Join(filepath.Dir(file.Path), entry.Name())
			if path != file.Path && r.Plan.At(path).Path != path && fspath.ChangedSince(kept, r.started) {
				lines = append(lines, nearby(r.Plan, path)+" is only for the agent's sandboxed runs; read it before you copy it into the project from "+kept)
			}
		}
	}
	return lines
}
