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

func errCannotStage(dir string, cause error) error {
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

// makeLayers creates the upper and work directories of every overlay. A writable path inside a read-only part of the
// project needs an overlay of its own, an inner layer. After the run joinLayers moves that into the layer around it, so
// its parent directories are created there now.
func (s *Stage) makeLayers() error {
	if err := checkUpper(s.dir); err != nil {
		return errCannotStage(s.dir, err)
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
		original, err := dirEntry{unix.AT_FDCWD, modes[made[i]]}.stat()
		if err == nil {
			err = unix.Chmod(made[i], original.perm())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// copyIfFile makes the layer for a single file that is granted as writable. An overlay can be mounted only on a
// directory, so the layer is a copy of the file. For a directory, copyIfFile returns the zero stamp.
func copyIfFile(path, layer string) (stamp, error) {
	original, staged := dirEntry{unix.AT_FDCWD, path}, dirEntry{unix.AT_FDCWD, layer}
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

// joinLayers moves each inner layer to its place in the project's layer, so that there is one tree to scan.
func (s *scanner) joinLayers() error {
	for i, inner := range s.run.Inner {
		from := dirEntry{unix.AT_FDCWD, s.path(upperDir + strconv.Itoa(i))}
		if layer, err := s.makeReadable(from); err != nil {
			return err
		} else if !layer.exists() || layer == s.run.Copies[i] {
			continue // moved before a crash, or a copy that the run left alone
		}
		to := dirEntry{unix.AT_FDCWD, s.path(upperDir)}
		for name := range strings.SplitSeq(string(inner), "/") {
			if _, err := s.makeReadable(to); err != nil {
				return err
			}
			dir, err := to.openPath(unix.O_DIRECTORY)
			if err != nil {
				return err
			}
			defer unix.Close(dir)
			to = dirEntry{dir, name}
		}
		if err := unix.Renameat(from.dir, from.name, to.dir, to.name); err != nil {
			return err
		}
	}
	return nil
}

// makeReadable gives the owner access to a staged file that the command left without it, and returns the file's stamp
// with the mode that the command set. That mode is written to the journal first, so that a crash cannot lose it.
func (s *scanner) makeReadable(staged dirEntry) (stamp, error) {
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
	if mode, madeAccessible := s.modes[found.Inode]; madeAccessible {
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

// isOpaque reports whether overlayfs marked a staged directory as opaque: it replaces the project's directory, and is
// not merged with it.
func isOpaque(dir int) (bool, error) {
	var value [1]byte
	_, err := unix.Getxattr(procPath(dir), overlayAttribute+"opaque", value[:])
	if errors.Is(err, unix.ENODATA) {
		return false, nil
	}
	return value[0] == 'y', err
}

// stripOverlay removes the overlay's own attributes from a staged file.
func stripOverlay(staged dirEntry) error {
	path := procPath(staged.dir) + "/" + staged.name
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
