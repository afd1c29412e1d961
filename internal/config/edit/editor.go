package edit

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"

	"paddock/internal/project"
	"paddock/internal/safefile"
	"paddock/internal/ui"
)

// Edit opens the project's file in the user's editor. The editor gets a copy that no sandbox can reach, so only what
// the user typed is trusted, and a mistake never reaches the project. Edit calls retry with each mistake, and opens
// the editor again if it returns true.
func Edit(retry func(mistake error) bool) (Result, error) {
	site, err := Project()
	if err != nil {
		return Result{}, err
	}
	file, _, err := site.ProjectFile()
	if err != nil {
		return Result{}, err
	}
	if err := os.MkdirAll(site.Dirs.State, 0o700); err != nil {
		return Result{}, err
	}
	dir, err := os.MkdirTemp(site.Dirs.State, "edit-")
	if err != nil {
		return Result{}, err
	}
	draft, start := filepath.Join(dir, project.ConfigName), cmp.Or(file.Text, Header+examples)
	if err := os.WriteFile(draft, []byte(start), 0o600); err != nil {
		return Result{}, err
	}
	result, err := editDraft(draft, file.Text, retry)
	if text, _ := safefile.ReadText(draft); err != nil && text != start {
		return result, ui.Hint(err, "%s is unchanged; your version is in %s", project.ConfigName, draft)
	}
	return result, errors.Join(err, os.RemoveAll(dir))
}

func editDraft(draft, original string, retry func(error) bool) (Result, error) {
	for {
		if err := runEditor(draft); err != nil {
			return Result{}, err
		}
		text, err := safefile.ReadText(draft)
		if err != nil {
			return Result{}, err
		}
		result, err := replace(original, text, false)
		if err == nil || errors.Is(err, errChanged) || !retry(err) {
			return result, err
		}
	}
}

func runEditor(path string) error {
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	// As for git, the variable is a shell command, such as "code --wait".
	cmd := exec.Command("/bin/sh", "-c", editor+` "$@"`, "sh", path)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	// Ctrl-C belongs to the editor.
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	defer signal.Stop(interrupts)
	if err := cmd.Run(); err != nil {
		return ui.Hint(fmt.Errorf("the editor `%s` failed: %w", editor, err), "name one in VISUAL or EDITOR")
	}
	return nil
}
