package mount

import (
	"encoding/gob"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"paddock/internal/fspath"
	"paddock/internal/launch/bwrap"
)

// The tree builder is paddock's binary, started again in a user and a mount namespace of its own as
// `/proc/self/exe __mounts FD BWRAP...`. It reads the operations from FD, builds the tree, and executes bwrap.
const (
	self     = "/proc/self/exe"
	argument = "__mounts"
	// treeLocation is where bwrap finds the finished tree. The tree covers this directory, which bwrap does not need.
	treeLocation = "/sys"
	rootName     = "root"
)

// treeCommand returns the command that starts the tree builder.
func treeCommand(sandbox bwrap.Sandbox, ops []Op) (bwrap.Command, error) {
	forBuilder, forBwrap := divide(ops)
	var encoded strings.Builder
	// Unlike JSON, gob keeps a path that is not UTF-8.
	if err := gob.NewEncoder(&encoded).Encode(forBuilder); err != nil {
		return bwrap.Command{}, err
	}
	command := sandbox.Command(BwrapOptions(forBwrap, sandbox.BindFD))
	fd := command.AddInput(bwrap.Input{Content: encoded.String()})
	command.Argv = append([]string{self, argument, fd}, command.Argv...)
	attributes := &command.Attributes
	attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
	// An overlay acts with the capabilities of the process that created it, and needs the second for its work directory.
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_DAC_OVERRIDE}
	return command, nil
}

// divide leaves /proc to bwrap, because it belongs to the sandbox's pid namespace, which does not exist yet.
func divide(ops []Op) (forBuilder, forBwrap []Op) {
	forBwrap = []Op{{Kind: BindDevice, Path: "/", Source: treeLocation + "/" + rootName}}
	for _, op := range ops {
		if op.Kind == Proc {
			forBuilder = append(forBuilder, Op{Kind: mkdir, Path: op.Path})
		}
		if fspath.Within(op.Path, "/proc") {
			forBwrap = append(forBwrap, op)
		} else {
			forBuilder = append(forBuilder, op)
		}
	}
	return forBuilder, forBwrap
}

// The builder runs from init for two reasons. It then works in every program that imports this package, and it stays
// on the main thread, whose capabilities it drops before bwrap inherits them.
func init() {
	if len(os.Args) > 3 && os.Args[0] == self && os.Args[1] == argument {
		fmt.Fprintln(os.Stderr, buildAndExec(os.Args[2], os.Args[3:]))
		os.Exit(1)
	}
}

// buildAndExec returns only if it fails.
func buildAndExec(descriptor string, bwrap []string) error {
	fd, err := strconv.Atoi(descriptor)
	if err != nil {
		return err
	}
	var ops []Op
	encoded := os.NewFile(uintptr(fd), "ops")
	if err := gob.NewDecoder(encoded).Decode(&ops); err != nil {
		return err
	}
	encoded.Close()
	umask := unix.Umask(0)
	if err := buildTree(ops); err != nil {
		return err
	}
	unix.Umask(umask)
	// bwrap refuses an ordinary user who has capabilities.
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return err
	}
	return unix.Exec(bwrap[0], bwrap, os.Environ())
}
