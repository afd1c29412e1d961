package project

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"paddock/internal/safefile"
)

// Checkout is what paddock needs in order to keep a user's decisions about a project: where they are filed, and how
// to tell that the project there is still the one that they were made for.
type Checkout struct {
	// Root is the project's real path. MainRoot is the same directory in the repository's main worktree.
	Root, MainRoot string
	// Top is the top directory of the worktree, or Root if the project is in no repository. MainTop is the main worktree's.
	Top, MainTop string
	Identity     Identity

	cloned  bool      // `git clone` made the repository
	created time.Time // when the repository was made, if the file system knows
}

// Identity tells a project from another that later takes its path. It uses nothing that a repository's content can set.
type Identity struct {
	Directory  string `json:"directory,omitempty"`  // when the top directory was created
	Repository string `json:"repository,omitempty"` // when its .git was created; "" if it has none
	Origin     string `json:"origin,omitempty"`     // a digest of the URL of the remote "origin"
}

// Identify describes the project at a real path. A repository in home, as for dotfiles, or above it does not count.
func Identify(root, home string) Checkout {
	c := Checkout{Root: root, MainRoot: root, Top: root, MainTop: root}
	top, found := findTop(root, home)
	if !found {
		c.Identity.Directory, _ = birth(root)
		return c
	}
	gitDir := filepath.Join(top, ".git")
	if c.Top, c.MainTop = top, top; !isDir(gitDir) {
		gitDir = c.followWorktree(top, gitDir)
	}
	c.Identity.Directory, _ = birth(c.MainTop)
	c.Identity.Repository, c.created = birth(gitDir)
	config, _ := safefile.ReadText(filepath.Join(gitDir, "config"))
	if _, section, found := strings.Cut(config, `[remote "origin"]`); found {
		section, _, _ = strings.Cut(section, "\n[")
		if url := gitSetting("[remote]"+section, "remote.url"); url != "" {
			c.Identity.Origin = fmt.Sprintf("%.16x", sha256.Sum256([]byte(url)))
		}
	}
	c.cloned = wasCloned(gitDir)
	return c
}

// followWorktree returns the repository that a .git file points to, or the file itself if nothing points back.
func (c *Checkout) followWorktree(top, pointer string) (gitDir string) {
	tree, err := Open(top)
	if err != nil {
		return pointer
	}
	defer tree.Close()
	git, found := tree.OutsideGit(".")
	if !found {
		return pointer
	}
	if git.Own != git.Common { // a worktree, and not a submodule
		c.MainTop = strings.TrimSuffix(git.Common, "/.git")
		c.MainRoot = c.MainTop + strings.TrimPrefix(c.Root, top)
	}
	return git.Common
}

// Continues reports whether this is the project for which a record was stored at that time.
func (c Checkout) Continues(recorded Identity, storedAt time.Time) bool {
	switch now := c.Identity; {
	case recorded == Identity{}: // paddock 0.1.0 stored none
		return !c.cloned || !c.created.After(storedAt)
	case recorded.Repository == "": // the user may have run `git init` since
		return now.Directory == recorded.Directory && !c.cloned
	default:
		return now.Repository == recorded.Repository || now.Origin != "" && now.Origin == recorded.Origin
	}
}

// birth returns a text that differs for each directory that has had this path. Inode numbers are reused, so they
// serve only on a file system that keeps no birth times.
func birth(path string) (string, time.Time) {
	var info unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BTIME|unix.STATX_INO, &info) != nil {
		return "unknown", time.Time{}
	}
	if info.Mask&unix.STATX_BTIME == 0 {
		return fmt.Sprint("inode ", info.Ino), time.Time{}
	}
	born := time.Unix(info.Btime.Sec, int64(info.Btime.Nsec))
	return born.UTC().Format(time.RFC3339Nano), born
}

// wasCloned reads the first entry of the repository's reflog.
func wasCloned(gitDir string) bool {
	tree, err := Open(gitDir)
	if err != nil {
		return false
	}
	defer tree.Close()
	reflog, _ := tree.readUpTo("logs/HEAD", 4096)
	first, _, _ := strings.Cut(reflog, "\n")
	return strings.Contains(first, "\tclone: ")
}

// findTop returns the nearest directory up from dir that has a .git.
func findTop(dir, home string) (top string, found bool) {
	for ; dir != "/" && dir != home; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, true
		}
	}
	return "", false
}

func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
