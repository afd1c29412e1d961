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

// ProbeCommand is the hidden command that `paddock check` runs inside each sandbox. It calls Probe.
const ProbeCommand = "__probe"

// The names of the probes.
const (
	probeNamespaces = "namespaces"
	probeFiles      = "files"
	probeSeccomp    = "seccomp"
	probeProxy      = "proxy"
	probeModule     = "module"
)

const (
	canary      = "PADDOCK_CHECK_CANARY" // names a variable, and fills files, that the sandbox must not see
	dnsTestHost = "paddock-check.invalid"
	timeout     = 10 * time.Second
)

// probeRequest tells Probe which probes to run, and what to compare the sandbox with.
type probeRequest struct {
	Probes         []string
	Namespaces     map[string]string // the ids of the namespaces outside, by kind
	Outside        string            // a file beside the project
	Allowed, Other string            // two servers on this machine's loopback

	Sockets, Files []string // what a module should make reachable
	Bus            string
	UserNamespaces bool
}

// Probe runs inside a sandbox. It reads a probeRequest as JSON, and writes a JSON object that maps each probe to its
// error, or to "" if it passed.
func Probe(in io.Reader, out io.Writer) error {
	var request probeRequest
	if err := json.NewDecoder(in).Decode(&request); err != nil {
		return err
	}
	probes := map[string]func() error{
		probeNamespaces: request.namespaces, probeFiles: request.files, probeSeccomp: request.seccomp, probeProxy: request.proxy, probeModule: request.module,
	}
	answers := map[string]string{}
	for _, name := range request.Probes {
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

func (request probeRequest) namespaces() error {
	for kind, id := range ownNamespaces() {
		if id == request.Namespaces[kind] {
			return fmt.Errorf("the sandbox has no %s namespace of its own", kind)
		}
	}
	status := hostinfo.This().Read("/proc/self/status")
	if !strings.Contains(status, "CapPrm:\t0000000000000000") || !strings.Contains(status, "NoNewPrivs:\t1") {
		return errors.New("the command has capabilities, or can gain them")
	}
	return nil
}

func (request probeRequest) files() error {
	reveals := func(path string) bool {
		content, _ := os.ReadFile(path)
		return string(content) == canary
	}
	switch {
	case reveals(request.Outside):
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

// seccomp expects EPERM from the filter. With no filter the call is still harmless: the kernel refuses it with EINVAL,
// because this process has several threads.
func (probeRequest) seccomp() error {
	if err := unix.Unshare(unix.CLONE_NEWUSER); !errors.Is(err, unix.EPERM) {
		return errors.New("the filter let a forbidden call through")
	}
	return nil
}

func (request probeRequest) proxy() error {
	if conn, err := net.DialTimeout("tcp", request.Other, timeout); err == nil {
		conn.Close()
		return errors.New("this machine's loopback can be reached past the proxy")
	}
	for target, want := range map[string]string{request.Allowed: "200", request.Other: "403"} {
		if status, err := connectThroughProxy(target); err != nil {
			return err
		} else if !strings.Contains(status, " "+want+" ") {
			return fmt.Errorf("the proxy answered %q, and not %s", status, want)
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	_, err := net.DefaultResolver.LookupHost(ctx, dnsTestHost+".")
	return err
}

func connectThroughProxy(target string) (status string, err error) {
	proxy, err := url.Parse(os.Getenv("HTTPS_PROXY"))
	if err != nil {
		return "", err
	}
	conn, err := net.DialTimeout("tcp", proxy.Host, timeout)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(timeout))
	fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", target)
	status, err = bufio.NewReader(conn).ReadString('\n')
	return strings.TrimSpace(status), err
}

func (request probeRequest) module() error {
	for _, path := range request.Sockets {
		conn, err := net.DialTimeout("unix", path, timeout)
		if err != nil {
			return err
		}
		conn.Close()
	}
	for _, path := range request.Files {
		if err := unix.Access(path, unix.R_OK); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if request.Bus != "" {
		conn, err := dbus.Connect(request.Bus)
		if err != nil {
			return fmt.Errorf("the bus does not answer: %w", err)
		}
		conn.Close()
	}
	if request.UserNamespaces {
		nested := exec.Command(sandbox.SelfPath, "version")
		nested.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNET}
		if err := nested.Run(); err != nil {
			return fmt.Errorf("a nested user namespace is refused: %w", err)
		}
	}
	return nil
}
