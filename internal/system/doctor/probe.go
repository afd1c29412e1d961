package doctor

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/godbus/dbus/v5"
	"golang.org/x/sys/unix"

	"paddock/internal/system/hostinfo"
	"paddock/sandbox"
)

// ProbeCommand is the hidden command with which paddock tries a sandbox from inside.
const ProbeCommand = "__probe"

// The probes.
const (
	probeNamespaces = "namespaces"
	probeFiles      = "files"
	probeSeccomp    = "seccomp"
	probeProxy      = "proxy"
	probeModule     = "module"
)

const (
	canary   = "PADDOCK_CHECK_CANARY" // a variable's name, and a file's content
	stubName = "paddock-check.invalid"
	patience = 10 * time.Second
)

// order tells the probe what to try, and what the outside is like.
type order struct {
	Probes         []string
	Namespaces     map[string]string // the outside's, by kind
	Outside        string            // a file beside the project
	Allowed, Other string            // two servers on the host's loopback

	Sockets, Files []string // that a module gives
	Bus            string
	UserNamespaces bool
}

// Probe reads an order, and writes what went wrong with each of its probes, or "".
func Probe(in io.Reader, out io.Writer) error {
	var o order
	if err := json.NewDecoder(in).Decode(&o); err != nil {
		return err
	}
	probes := map[string]func() error{
		probeNamespaces: o.namespaces, probeFiles: o.files, probeSeccomp: o.seccomp, probeProxy: o.proxy, probeModule: o.module,
	}
	answers := map[string]string{}
	for _, name := range o.Probes {
		if probe := probes[name]; probe == nil {
			return fmt.Errorf("unknown probe %q", name)
		} else if err := probe(); err != nil {
			answers[name] = err.Error()
		} else {
			answers[name] = ""
		}
	}
	return json.NewEncoder(out).Encode(answers)
}

func ownNamespaces() map[string]string {
	ids := map[string]string{}
	for _, kind := range []string{"user", "mnt", "pid", "net", "ipc", "uts"} {
		ids[kind], _ = os.Readlink("/proc/self/ns/" + kind)
	}
	return ids
}

func (o order) namespaces() error {
	for kind, id := range ownNamespaces() {
		if id == o.Namespaces[kind] {
			return fmt.Errorf("the sandbox shares the host's %s namespace", kind)
		}
	}
	status := hostinfo.This().Read("/proc/self/status")
	if !strings.Contains(status, "CapPrm:\t0000000000000000") || !strings.Contains(status, "NoNewPrivs:\t1") {
		return errors.New("the command has capabilities, or can gain them")
	}
	return nil
}

func (o order) files() error {
	reveals := func(path string) bool {
		content, _ := os.ReadFile(path)
		return string(content) == canary
	}
	switch {
	case reveals(o.Outside):
		return errors.New("a file outside the project can be read")
	case reveals(".env"):
		return errors.New("the project's .env can be read")
	case os.WriteFile("src/new", nil, 0o600) == nil:
		return errors.New("the project's src can be written")
	case os.Getenv(canary) != "":
		return errors.New("a variable that was not passed is set")
	}
	return os.WriteFile("new", nil, 0o600)
}

// seccomp makes a call that the kernel itself would answer with EINVAL, since this process has threads.
func (order) seccomp() error {
	if err := unix.Unshare(unix.CLONE_NEWUSER); !errors.Is(err, unix.EPERM) {
		return errors.New("the filter let a forbidden call through")
	}
	return nil
}

func (o order) proxy() error {
	if conn, err := net.DialTimeout("tcp", o.Other, patience); err == nil {
		conn.Close()
		return errors.New("the host's loopback can be reached past the proxy")
	}
	for target, want := range map[string]string{o.Allowed: "200", o.Other: "403"} {
		if status, err := connectThroughProxy(target); err != nil {
			return err
		} else if !strings.Contains(status, " "+want+" ") {
			return fmt.Errorf("the proxy answered %q, and not %s", status, want)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, err := net.DefaultResolver.LookupHost(ctx, stubName+".")
	return err
}

func connectThroughProxy(target string) (status string, err error) {
	proxy, err := url.Parse(os.Getenv("HTTPS_PROXY"))
	if err != nil {
		return "", err
	}
	conn, err := net.DialTimeout("tcp", proxy.Host, patience)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(patience))
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", target)
	status, err = bufio.NewReader(conn).ReadString('\n')
	return strings.TrimSpace(status), err
}

func (o order) module() error {
	for _, path := range o.Sockets {
		conn, err := net.DialTimeout("unix", path, patience)
		if err != nil {
			return err
		}
		conn.Close()
	}
	for _, path := range o.Files {
		if err := unix.Access(path, unix.R_OK); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if o.Bus != "" {
		conn, err := dbus.Connect(o.Bus)
		if err != nil {
			return fmt.Errorf("the bus does not answer: %w", err)
		}
		conn.Close()
	}
	if o.UserNamespaces {
		nested := exec.Command(sandbox.SelfPath, "version")
		nested.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET}
		if err := nested.Run(); err != nil {
			return fmt.Errorf("a nested user namespace is refused: %w", err)
		}
	}
	return nil
}
