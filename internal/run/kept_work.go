package run

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/kept"
	"paddock/internal/project"
	"paddock/internal/ui"
)

func (r *Run) keptStore() kept.Store { return kept.In(r.Plan.Policy.Dirs.State) }

// holdWork opens the places in which the command can leave work outside the project.
func (s *supervisor) holdWork() (err error) {
	if s.request.Internal {
		return nil
	}
	if s.work, err = kept.Open(s.sandbox.Pid1().PID(), s.Plan.WorkPlaces); err != nil {
		return err
	}
	s.work.RescueIfKilled(s.keptStore())
	if s.request.Background {
		places := s.Plan.HomePlaces
		places.Skip = slices.Concat(places.Skip, s.SharedFiles)
		s.privateHome, err = kept.Open(s.sandbox.Pid1().PID(), places)
	}
	return err
}

// saveWork keeps what the command left there. The sandbox must have ended.
func (s *supervisor) saveWork() {
	if s.privateHome != nil {
		s.pointToPrivateHome()
		s.privateHome.Close()
	}
	if s.work == nil {
		return
	}
	defer s.work.Close()
	var err error
	if s.outcome.work, err = s.work.Save(s.keptStore()); err != nil {
		s.end(ExitRefused, ui.Hint(fmt.Errorf("the command wrote outside the project, and not all of that could be kept: %w", err),
			"grant the directory that it writes to with --rw, or point XDG_STATE_HOME at a place with room"))
	}
}

// pointToPrivateHome speaks when an MCP server wrote to a path that the user has too, such as ~/Documents, and so will
// look in. The files stay where they are, because they may be the server's data.
func (s *supervisor) pointToPrivateHome() {
	var lines []string
	for _, path := range s.privateHome.ChangedSince(s.started.UnixNano()) {
		home := s.Plan.At(path)
		if _, err := os.Lstat(path); err != nil && filepath.Dir(path) == home.Path {
			continue
		}
		lines = append(lines, fmt.Sprintf("the server's %s is in its private home: %s",
			ui.Quote(path), ui.Quote(home.Source+strings.TrimPrefix(path, home.Path))))
	}
	for _, line := range lines[:min(mostLines, len(lines))] {
		s.notice(line)
	}
}

// deliverWork offers the run's work to the user. If some stays behind that a script would go on to use, the run fails.
// Nobody reads a background run's messages, so the next run tells of its work.
func (r *Run) deliverWork(outcome *Outcome) {
	if outcome.work == "" || r.request.Background {
		return
	}
	batch, _ := outcome.work.Claim() // another run may just have claimed it, which gives it the same name
	inPlace := r.offerBatch(batch, "the command", outcome.Interrupt == nil && r.canAsk())
	for _, old := range r.keptStore().Excess(batch, kept.MostBytes) {
		dropBatch(old, fmt.Sprintf("to stay within %d GiB", kept.MostBytes>>30))
	}
	if policy := r.Plan.Policy; !inPlace && outcome.Code == 0 && (policy.Task || policy.Creating) {
		outcome.Code, outcome.Reason = ExitRefused, errors.New("the command succeeded, but its files are not in place")
		ui.PrintError(outcome.Reason)
	}
}

// tendKeptWork tells of work that an earlier run could not tell of, and drops what has expired.
func (r *Run) tendKeptWork() {
	if r.request.Background || r.request.Internal {
		return
	}
	for _, batch := range r.keptStore().Batches() {
		if batch.Untold() {
			if claimed, err := batch.Claim(); err == nil {
				r.offerBatch(claimed, "an earlier run", false)
			}
		} else if batch.Expired() {
			dropBatch(batch, fmt.Sprintf("after %d days", kept.Days))
		}
	}
}

func dropBatch(batch kept.Batch, why string) {
	if items := batch.Items(); batch.Remove() == nil && len(items) > 0 {
		ui.Say("%s, removed files that a command wrote outside its project and that you never fetched: %s", why, listAtMost(pathsOf(items)))
	}
}

func pathsOf(items []kept.Item) (paths []string) {
	for _, item := range items {
		paths = append(paths, ui.Quote(item.Path))
	}
	return paths
}

// offerBatch moves a batch into place if the user agrees, and prints how to fetch the rest. It reports whether
// everything is where the command wrote it.
func (r *Run) offerBatch(batch kept.Batch, writer string, ask bool) (inPlace bool) {
	items := batch.Items()
	if len(items) == 0 {
		return batch.Remove() == nil
	}
	ui.Say("%s wrote outside the project, where nothing is granted: %s", writer, listAtMost(pathsOf(items)))
	offered, withheld := r.screen(items)
	inPlace = len(withheld) == 0 && !slices.ContainsFunc(offered, func(item kept.Item) bool { return item.Taken })
	sayFirst(withheld)
	if ask && len(offered) > 0 && confirmMove(offered) {
		offered = slices.DeleteFunc(offered, func(item kept.Item) bool {
			err := item.Move()
			if err != nil {
				ui.PrintError(err)
			}
			return err == nil
		})
	}
	if len(offered) > 0 {
		printFetch(batch, offered)
	} else if len(withheld) == 0 {
		_ = batch.Remove() // only empty directories are left, and they expire
	}
	return inPlace && len(offered) == 0
}

// screen picks the items that may be offered, and describes the others. In a new directory it quarantines what an
// editor or git would run unasked, as the sweep does in a project.
func (r *Run) screen(items []kept.Item) (offered []kept.Item, withheld []string) {
	var planted []project.Planted
	var taken []string
	for _, item := range items {
		risk := r.riskOf(item)
		if info, err := os.Lstat(item.Kept); risk == "" && err == nil && info.IsDir() {
			found, err := project.Baseline{
				Root: item.Kept, Search: project.Search{Defaults: r.Plan.Policy.Defaults, Packages: []string{"."}},
				Exposure: map[string]project.Exposure{"/": project.Exposed},
			}.Sweep()
			if err != nil {
				risk = "could not be searched for hooks"
			}
			for _, file := range found {
				file.Path, file.MovedTo = strings.Replace(file.Path, item.Kept, item.Target, 1), strings.Replace(file.MovedTo, item.Kept, item.Target, 1)
				planted = append(planted, file)
			}
		}
		if risk != "" {
			withheld = append(withheld, fmt.Sprintf("warning: %s %s; read it before you move it from %s", ui.Quote(item.Path), risk, ui.Quote(item.Kept)))
			continue
		}
		if offered = append(offered, item); item.Taken {
			taken = append(taken, fmt.Sprintf("%s exists and stays as it is, so the new one would be %s", ui.Quote(item.Path), ui.Quote(item.Target)))
		}
	}
	printPlanted(planted, func(path string) string { return path }, r.request.Quiet)
	sayFirst(taken)
	return offered, withheld
}

// riskOf says why moving an item into place could let the command's code run, or reach a secret, outside the sandbox.
// It returns "" if paddock knows no such way.
func (r *Run) riskOf(item kept.Item) string {
	policy := r.Plan.Policy
	home := fspath.Real(policy.Dirs.Home)
	// The usual ~/.profile puts ~/bin on PATH as soon as it exists.
	for _, dir := range append(filepath.SplitList(policy.Environ["PATH"]), home+"/bin") {
		if dir = fspath.Real(dir); filepath.Dir(item.Target) == dir || fspath.Within(dir, item.Target) && item.Holds(dir) {
			return "would put a program on your PATH"
		}
	}
	private := slices.Concat(policy.Secrets, policy.Dirs.Own())
	// The user has chosen the way to home, to the project and to what the command was told to create. Beyond those, a
	// dot-file is some program's settings or hooks, such as another repository's .git.
	isChosen := func(path string) bool {
		return slices.ContainsFunc(append([]string{home, policy.Project}, policy.Creates...), func(chosen string) bool {
			return chosen != "" && fspath.Within(fspath.Real(chosen), path)
		})
	}
	for path := item.Target; path != "/"; path = filepath.Dir(path) {
		if name := filepath.Base(path); name[0] == '.' && !isChosen(path) || slices.Contains(policy.Defaults.RunLater, name) || slices.Contains(private, path) {
			return "would be among the settings that programs obey outside the sandbox"
		}
	}
	for _, target := range item.Symlinks() {
		if slices.ContainsFunc(private, func(secret string) bool { return fspath.Within(secret, target) || fspath.Within(target, secret) }) {
			return "is or holds a symlink to " + ui.Quote(target)
		}
	}
	return ""
}

// confirmMove names every target, so that a command cannot hide one behind many others.
func confirmMove(items []kept.Item) bool {
	const mostToRead = 100
	if len(items) > mostToRead {
		return false
	}
	for _, item := range items {
		ui.Say("  %s", ui.Quote(item.Target))
	}
	ui.DiscardTypeahead()
	return ui.Confirm("move that into place?")
}

func printFetch(batch kept.Batch, items []kept.Item) {
	ui.Say("it is kept for %d days; to fetch it:", kept.Days)
	if len(items) > mostLines {
		if script, err := batch.WriteScript(items); err == nil {
			fmt.Fprintf(os.Stderr, "  bash %s  # %d mv commands\n", ui.Quote(script), len(items))
			return
		}
	}
	for _, item := range items {
		fmt.Fprintf(os.Stderr, "  %s\n", item.Command()) // with no prefix, so that the lines can be pasted together
	}
}

func sayFirst(lines []string) {
	for _, line := range lines[:min(mostLines, len(lines))] {
		ui.Say("%s", line)
	}
	if len(lines) > mostLines {
		ui.Say("and %d more like those", len(lines)-mostLines)
	}
}
