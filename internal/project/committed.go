package project

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/fspath"
	"paddock/internal/safefile"
)

// largestCommitted bounds a file that is read from a commit.
const largestCommitted = 1 << 20

// Repository is the git repository that a file belongs to.
type Repository struct {
	top  string
	dirs GitDirs
}

// RepositoryOf finds the repository of the file at a real path. The search goes no further up than the directory
// below home, and follows a .git file only if the other side points back.
func RepositoryOf(file, home string) (repository Repository, found bool) {
	top, found := findTop(filepath.Dir(file), home)
	if gitDir := filepath.Join(top, ".git"); !found || isDir(gitDir) {
		return Repository{top, GitDirs{Own: gitDir, Common: gitDir}}, found
	}
	tree, err := Open(top)
	if err != nil {
		return repository, false
	}
	defer tree.Close()
	dirs, found := tree.OutsideGit(".")
	return Repository{top, dirs}, found
}

// MayTrack is false if git's index certainly lacks the file. It spares most runs the cost of starting git.
func (r Repository) MayTrack(file string) bool {
	const largestIndex, versionOffset = 256 << 20, 7
	index, err := safefile.Read(filepath.Join(r.dirs.Own, "index"), largestIndex)
	if err != nil || len(index) <= versionOffset {
		return false
	}
	// Version 4 of the index shortens each path by what it shares with the one before.
	return index[versionOffset] >= 4 || bytes.Contains(index, []byte(r.relative(file)+"\x00"))
}

func (r Repository) relative(file string) string { return strings.TrimPrefix(file, r.top+"/") }

// Commit is some files as the checked-out commit has them.
type Commit struct {
	ID    string
	Files map[string][]byte // by absolute path; a file that the commit lacks is left out
}

// ReadHead asks git, the program at that path, for files of the checked-out commit.
func (r Repository) ReadHead(git string, files []string) (commit Commit, err error) {
	var asked []string
	questions := "HEAD\n"
	for _, file := range files {
		if !strings.ContainsAny(file, "\r\n") {
			asked, questions = append(asked, file), questions+"HEAD:"+r.relative(file)+"\n"
		}
	}
	err = r.ask([]string{git, "cat-file", "--batch"}, questions, func(answers *bufio.Reader) (err error) {
		commit, err = readAnswers(answers, asked)
		return err
	})
	return commit, err
}

// FindChange returns the first file that wanted picks of those that `git diff-tree ARGS` lists, or "". An argument
// that names no commit gives "" too.
func (r Repository) FindChange(git string, args []string, wanted func(path string) bool) (found string) {
	command := slices.Concat([]string{git, "diff-tree", "-r", "-z", "--name-only"}, args, []string{"--"})
	_ = r.ask(command, "", func(names *bufio.Reader) error {
		for found == "" {
			name, err := names.ReadSlice(0)
			if err != nil {
				return err
			}
			if path := filepath.Join(r.top, string(name[:len(name)-1])); wanted(path) {
				found = path
			}
		}
		return nil
	})
	return found
}

// ask runs a git command outside the sandbox. A repository's config can make git start any program, so git never sees
// that config: it gets a scratch repository that borrows only the objects and the refs.
func (r Repository) ask(command []string, input string, read func(output *bufio.Reader) error) error {
	scratch, err := os.MkdirTemp("", "paddock-git-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := r.lendTo(scratch); err != nil {
		return err
	}
	const patience = 10 * time.Second // a named pipe among the objects would stall git for ever
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Stdin = scratch, strings.NewReader(input)
	cmd.Env = []string{"GIT_DIR=" + scratch, "GIT_CONFIG_NOSYSTEM=1", "GIT_NO_REPLACE_OBJECTS=1"}
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	defer func() { cancel(); _ = cmd.Wait() }()
	return read(bufio.NewReader(output))
}

func (r Repository) lendTo(scratch string) error {
	head, err := safefile.Read(filepath.Join(r.dirs.Own, "HEAD"), largestCommitted)
	if err != nil {
		return err
	}
	config, _ := safefile.ReadText(filepath.Join(r.dirs.Common, "config"))
	own := "[core]\nrepositoryformatversion = 1\n[extensions]\n"
	if gitSetting(config, "extensions.objectformat") == "sha256" {
		own += "objectformat = sha256\n"
	}
	if gitSetting(config, "extensions.refstorage") == "reftable" {
		own += "refstorage = reftable\n"
	}
	err = errors.Join(os.WriteFile(scratch+"/HEAD", head, 0o600), os.WriteFile(scratch+"/config", []byte(own), 0o600))
	for _, name := range []string{"objects", "refs", "packed-refs", "reftable"} {
		// A symlink here could lead to another of the user's repositories, and so show that one's files.
		if lent := filepath.Join(r.dirs.Common, name); fspath.Real(lent) == lent {
			err = errors.Join(err, os.Symlink(lent, filepath.Join(scratch, name)))
		}
	}
	return err
}

// readAnswers reads the output of `git cat-file --batch`: for HEAD and then for each file, a line "ID TYPE SIZE" and
// the content, or one line that ends in "missing".
func readAnswers(answers *bufio.Reader, files []string) (Commit, error) {
	commit := Commit{Files: map[string][]byte{}}
	for _, file := range append([]string{""}, files...) {
		line, err := answers.ReadString('\n')
		if err != nil {
			return commit, err
		}
		var id, kind string
		var size int
		if _, err := fmt.Sscanf(line, "%s %s %d\n", &id, &kind, &size); err != nil || strings.HasSuffix(line, " missing\n") {
			continue
		}
		if size > largestCommitted {
			return commit, fmt.Errorf("%s is too large in the commit", file)
		}
		content := make([]byte, size+len("\n"))
		if _, err := io.ReadFull(answers, content); err != nil {
			return commit, err
		}
		if file == "" {
			commit.ID = id
		} else if kind == "blob" {
			commit.Files[file] = content[:size]
		}
	}
	return commit, nil
}

// storedBefore reports whether the repository had an object before a time, in nanoseconds. It errs towards no.
func (r Repository) storedBefore(id string, before int64) bool {
	isOlder := func(path string) bool {
		var info unix.Stat_t
		return unix.Lstat(path, &info) == nil && info.Ctim.Nano() < before
	}
	objects := filepath.Join(r.dirs.Common, "objects")
	if len(id) < 3 || !isOlder(objects+"/info") {
		return false
	}
	if loose := filepath.Join(objects, id[:2], id[2:]); !errors.Is(unix.Access(loose, unix.F_OK), unix.ENOENT) {
		return isOlder(loose)
	}
	packs, _ := os.ReadDir(objects + "/pack")
	for _, pack := range packs {
		if !isOlder(filepath.Join(objects, "pack", pack.Name())) {
			return false
		}
	}
	return len(packs) > 0
}
