package headstart

import (
	"hash/fnv"
	"os"
	"slices"
	"strconv"
	"syscall"
)

const (
	formatVersion = "1"
	slots         = 256 // so the files need no clearing out
	largestFile   = 64 << 10
)

// slot is the file for one command in one directory.
//
// What it holds is executed, so it is kept beside the shims and the record of trust, which no sandbox can write.
// Its header has the boot's id, so one from a repository, a backup or a CI cache counts for nothing.
type slot struct{ path, header string }

func slotFor(args []string) slot {
	words, data := telling(args), dataHome()
	if words == nil || data == "" {
		return slot{}
	}
	// The recipe runs this binary by its path, which therefore must not have changed.
	self, selfErr := os.Executable()
	workdir, err := syscall.Getwd()
	boot := readOwned("/proc/sys/kernel/random/boot_id", 0)
	if err != nil || selfErr != nil || boot == "" {
		return slot{}
	}
	// Hashed, because a flag may hold a secret.
	hash := fnv.New32a()
	for _, word := range slices.Concat(words, []string{self, workdir, os.Getenv("PADDOCK_FLAGS"), os.Getenv("PADDOCK_BYPASS")}) {
		hash.Write(append([]byte(word), 0))
	}
	key := uint64(hash.Sum32())
	return slot{
		path:   data + "/paddock/starts/" + strconv.FormatUint(key%slots, 10),
		header: "paddock start " + formatVersion + " " + strconv.FormatUint(key, 10) + " " + boot,
	}
}

// telling returns the words of a run that mostly decide its mounts: all but the command's own arguments.
// It is nil for any other use of paddock.
func telling(args []string) []string {
	switch dashes := slices.Index(args, "--"); {
	case len(args) < 3:
		return nil
	case args[1] == "shim":
		return args[1:3]
	case args[1] != "run":
		return nil
	case dashes > 0:
		return args[1:min(dashes+2, len(args))]
	}
	return args[1:]
}

// dataHome repeats a little of package xdg, which is initialised too late.
func dataHome() string {
	if os.Getenv("PADDOCK_DATA_DIR") != "" {
		return "" // a run that lacks the variable would not protect that directory
	}
	if dir := os.Getenv("XDG_DATA_HOME"); dir != "" && dir[0] == '/' {
		return dir
	}
	if home := os.Getenv("HOME"); home != "" && home[0] == '/' {
		return home + "/.local/share"
	}
	return ""
}

// read returns what follows the header, or "". Root with a user's HOME does not obey that user's file.
func (s slot) read() string {
	if text := readOwned(s.path, os.Geteuid()); len(text) > len(s.header) && text[:len(s.header)] == s.header {
		return text[len(s.header):]
	}
	return ""
}

// isOurs reports whether the slot lies in this user's own directory. Root with a user's HOME would otherwise create
// that user's data directory, and so lock them out of it.
func (s slot) isOurs() bool {
	for end := len(s.path) - 1; end > 0; end-- {
		var info syscall.Stat_t
		if s.path[end] == '/' && syscall.Stat(s.path[:end], &info) == nil {
			return int(info.Uid) == os.Geteuid()
		}
	}
	return false
}

// readOwned returns a small file that only its owner can have written, or "". Package os would start its poller.
func readOwned(path string, owner int) string {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return ""
	}
	defer syscall.Close(fd)
	var info syscall.Stat_t
	if syscall.Fstat(fd, &info) != nil || int(info.Uid) != owner || info.Mode&0o022 != 0 || info.Size > largestFile {
		return ""
	}
	const sizeInProc = 64 // where a file's own size is 0
	text := make([]byte, max(info.Size, sizeInProc))
	n, _ := syscall.Read(fd, text)
	return string(text[:max(n, 0)])
}
