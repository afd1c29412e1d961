package review

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/fspath"
	"paddock/internal/ui"
)

// overlayAttribute starts the names of the attributes that an unprivileged overlay keeps for itself.
const overlayAttribute = "user.overlay."

func unfit(dir string, cause error) error {
	return ui.Hint(fmt.Errorf("cannot stage writes in %s: %w", dir, cause),
		"point XDG_STATE_HOME at a local disk (ext4, XFS or Btrfs) outside the project")
}

// checkUpper fails where the kernel would refuse an upper layer, or would mount one that cannot replace a directory.
func checkUpper(dir string) error {
	var system unix.Statfs_t
	if err := unix.Statfs(dir, &system); err != nil {
		return err
	}
	if name, refused := map[int64]string{
		unix.OVERLAYFS_SUPER_MAGIC: "an overlay itself", unix.NFS_SUPER_MAGIC: "NFS", unix.ECRYPTFS_SUPER_MAGIC: "eCryptfs",
	}[system.Type]; refused {
		return fmt.Errorf("its file system is %s", name)
	}
	if err := unix.Setxattr(dir, "user.paddock", []byte("stage"), 0); err != nil {
		return fmt.Errorf("its file system keeps no extended attributes: %w", err)
	}
	return nil
}

// makeLayers also leaves, in the layer around each inner one, the directories into which that is moved afterwards.
func (s *Stage) makeLayers() error {
	if err := checkUpper(s.dir); err != nil {
		return unfit(s.dir, err)
	}
	modes := map[string]string{s.path(upperDir): s.root} // each directory has the mode of one in the project
	made := []string{s.path(upperDir)}
	works := []string{s.path(workDir)}
	for i, inner := range s.run.Inner {
		dir := filepath.Join(s.root, string(inner))
		upper, outer := s.path(upperDir), s.root
		for j, other := range s.run.Inner[:i] {
			if other := filepath.Join(s.root, string(other)); fspath.Within(dir, other) {
				upper, outer = s.path(upperDir+strconv.Itoa(j)), other
			}
		}
		for name := range strings.SplitSeq(filepath.Dir(dir[len(outer)+1:]), "/") {
			upper, outer = filepath.Join(upper, name), filepath.Join(outer, name)
			if name != "." && modes[upper] == "" {
				modes[upper], made = outer, append(made, upper)
			}
		}
		own := s.path(upperDir + strconv.Itoa(i))
		if copied, err := copyIfFile(dir, own); err != nil {
			return fmt.Errorf("cannot stage %s: %w", dir, err)
		} else if copied.exists() {
			s.run.Copies[i] = copied
		} else {
			modes[own], made, works = dir, append(made, own), append(works, s.path(workDir+strconv.Itoa(i)))
		}
	}
	for _, dir := range append(works, made...) {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
	}
	for i := len(made) - 1; i >= 0; i-- {
		original, err := place{unix.AT_FDCWD, modes[made[i]]}.stat()
		if err == nil {
			err = unix.Chmod(made[i], original.perm())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// copyIfFile makes the layer of a file that is granted alone, on which no overlay can be mounted.
func copyIfFile(path, layer string) (stamp, error) {
	original, staged := place{unix.AT_FDCWD, path}, place{unix.AT_FDCWD, layer}
	found, err := original.stat()
	switch {
	case err != nil || found.isDir():
		return stamp{}, err
	case !found.isFile():
		return stamp{}, errors.New("it is neither a file nor a directory")
	}
	if err := recreate(&node{New: found}, original, staged); err != nil {
		return stamp{}, err
	}
	return staged.stat()
}

// joinLayers moves each inner layer to its place in the project's, so that there is one tree to read.
func (s *scanner) joinLayers() error {
	for i, inner := range s.run.Inner {
		from := place{unix.AT_FDCWD, s.path(upperDir + strconv.Itoa(i))}
		if layer, err := s.unlock(from); err != nil {
			return err
		} else if !layer.exists() || layer == s.run.Copies[i] {
			continue // moved before a crash, or a copy that the run left alone
		}
		to := place{unix.AT_FDCWD, s.path(upperDir)}
		for name := range strings.SplitSeq(string(inner), "/") {
			if _, err := s.unlock(to); err != nil {
				return err
			}
			dir, err := to.handle(unix.O_DIRECTORY)
			if err != nil {
				return err
			}
			defer unix.Close(dir)
			to = place{dir, name}
		}
		if err := unix.Renameat(from.dir, from.name, to.dir, to.name); err != nil {
			return err
		}
	}
	return nil
}

// unlock makes a staged file readable, and returns its stamp with the mode that the command gave it.
// That mode is first written down, so that a crash cannot lose it.
func (s *scanner) unlock(staged place) (stamp, error) {
	found, err := staged.stat()
	var bits uint32
	if found.isDir() {
		bits = 0o700
	} else if found.isFile() {
		bits = 0o400
	}
	if found.perm()&bits != bits {
		s.modes[found.Inode] = found.Mode
		if _, err = fmt.Fprintf(s.journal, "%d %o\n", found.Inode, found.Mode); err == nil {
			err = staged.chmod(found.perm() | bits)
		}
	}
	if mode, unlocked := s.modes[found.Inode]; unlocked {
		found.Mode = mode
	}
	return found, err
}

func (s *scanner) openJournal() (err error) {
	if s.journal, err = os.OpenFile(s.path(modesFile), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return err
	}
	for {
		var inode uint64
		var mode uint32
		if _, err := fmt.Fscanf(s.journal, "%d %o\n", &inode, &mode); err != nil {
			return nil
		}
		s.modes[inode] = mode
	}
}

// isOpaque reports whether a staged directory replaces the project's, in place of adding to it.
func isOpaque(dir int) (bool, error) {
	var value [1]byte
	_, err := unix.Getxattr(pathOf(dir), overlayAttribute+"opaque", value[:])
	if errors.Is(err, unix.ENODATA) {
		return false, nil
	}
	return value[0] == 'y', err
}

// stripOverlay removes the overlay's own attributes from a staged file.
func stripOverlay(staged place) error {
	path := pathOf(staged.dir) + "/" + staged.name
	var names [4096]byte
	n, err := unix.Llistxattr(path, names[:])
	if err != nil {
		return err
	}
	for name := range strings.SplitSeq(string(names[:n]), "\x00") {
		if strings.HasPrefix(name, overlayAttribute) {
			if err := unix.Lremovexattr(path, name); err != nil {
				return err
			}
		}
	}
	return nil
}
