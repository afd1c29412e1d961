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

const (
	self     = "/proc/self/exe"
	argument = "__mounts"
	// shelf is where bwrap finds the finished tree. It is covered for that, and bwrap needs nothing in it.
	shelf    = "/sys"
	rootName = "root"
)

// Split returns the steps that the tree takes, and those that bwrap must then take for the same result.
func Split(steps []Step) (tree, rest []Step) {
	rest = []Step{{Action: BindDevice, Path: "/", Source: shelf + "/" + rootName}}
	for _, step := range steps {
		// /proc belongs to the sandbox's pid namespace, which does not exist yet.
		if step.Action == Proc {
			tree = append(tree, Step{Action: directory, Path: step.Path})
		}
		if fspath.Within(step.Path, "/proc") {
			rest = append(rest, step)
		} else {
			tree = append(tree, step)
		}
	}
	return tree, rest
}

// Before returns the command that builds a tree and then becomes bwrap. It gives attributes the namespaces for that.
func Before(spec bwrap.Spec, tree []Step, attributes *syscall.SysProcAttr) (bwrap.Spec, error) {
	var encoded strings.Builder // by gob, which unlike JSON keeps a path byte for byte
	if err := gob.NewEncoder(&encoded).Encode(tree); err != nil {
		return bwrap.Spec{}, err
	}
	attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getuid(), HostID: os.Getuid(), Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getgid(), HostID: os.Getgid(), Size: 1}}
	// An overlay keeps its maker's capabilities, and needs the second for its own work directory.
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_DAC_OVERRIDE}
	return bwrap.Spec{
		Argv:   append([]string{self, argument, strconv.Itoa(bwrap.FirstInput + len(spec.Inputs))}, spec.Argv...),
		Inputs: append(spec.Inputs, bwrap.Input{Content: encoded.String()}),
	}, nil
}

// init serves any program that runs a sandbox, and stays on the main thread, whose capabilities bwrap inherits.
func init() {
	if len(os.Args) > 3 && os.Args[0] == self && os.Args[1] == argument {
		fmt.Fprintln(os.Stderr, buildAndBecome(os.Args[2], os.Args[3:]))
		os.Exit(1)
	}
}

func buildAndBecome(descriptor string, bwrap []string) error {
	fd, err := strconv.Atoi(descriptor)
	if err != nil {
		return err
	}
	var steps []Step
	encoded := os.NewFile(uintptr(fd), "steps")
	if err := gob.NewDecoder(encoded).Decode(&steps); err != nil {
		return err
	}
	encoded.Close()
	umask := unix.Umask(0)
	if err := build(steps); err != nil {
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
