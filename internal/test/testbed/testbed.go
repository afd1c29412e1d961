// Package testbed runs the built paddock binary for tests, in a scratch home, as root and as an ordinary user.
package testbed

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"paddock/internal/environ"
)

// ordinaryUID needs no account: paddock must work for a user that /etc/passwd does not list.
const ordinaryUID = 4242

// scratchBase is not /tmp, which every sandbox replaces with an empty directory.
const scratchBase = "/var/tmp"

// Binary is the paddock under test. Main sets it.
var Binary string

// Main is a package's TestMain. It builds paddock, unless PADDOCK_TEST_BINARY names one that is already built.
func Main(m *testing.M) {
	disableTestCache()
	if Binary = os.Getenv("PADDOCK_TEST_BINARY"); Binary != "" {
		os.Exit(m.Run())
	}
	dir, err := os.MkdirTemp(scratchBase, "paddock-bin-")
	if err == nil {
		err = build(dir)
	}
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	os.RemoveAll(dir)
	os.Exit(code)
}

// disableTestCache keeps `go test` from replaying a pass. Its cache knows only the test's own imports and the files
// that the test opens in the module, so it would miss a change to the paddock binary. It caches no result for which
// the test wrote no log of those files.
func disableTestCache() {
	flag.Parse()
	if err := flag.Set("test.testlogfile", ""); err != nil {
		panic(err)
	}
}

func build(dir string) error {
	Binary = filepath.Join(dir, "paddock")
	cmd := exec.Command("go", "build", "-tags=urfave_cli_no_docs", "-ldflags=-s -w", "-o", Binary, "paddock/cmd/paddock")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build paddock: %w\n%s", err, out)
	}
	// A test binary that starts itself again reuses this build.
	return errors.Join(os.Chmod(dir, 0o755), os.Setenv("PADDOCK_TEST_BINARY", Binary))
}

// Missing ends a test whose prerequisite is absent: a failure in CI, a skip elsewhere.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("missing prerequisite: %s", what)
	}
	t.Skipf("missing prerequisite: %s", what)
}

// Need calls Missing unless each program is on PATH.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Missing(t, program)
		}
	}
}

// Bed is one user's scratch machine: an empty home with an empty project in it.
type Bed struct {
	T       testing.TB
	UID     int
	Root    string   // holds Home, and is free for files outside it
	Home    string   // Root/home
	Project string   // Home/project
	Dir     string   // where commands start; Project unless changed
	Env     []string // the whole environment of commands

	firstOnPath string // a directory that comes before those of the PATH in Env
}

// Each runs test as root and as an ordinary user. Started by an ordinary user, it runs once, as that user.
func Each(t *testing.T, test func(t *testing.T, bed *Bed)) {
	t.Helper()
	if os.Getuid() == 0 {
		t.Run("root", func(t *testing.T) { test(t, newBed(t, 0)) })
	}
	t.Run("user", func(t *testing.T) { test(t, New(t)) })
}

// New makes a Bed for an ordinary user.
func New(t testing.TB) *Bed {
	if uid := os.Getuid(); uid != 0 {
		return newBed(t, uid)
	}
	return newBed(t, ordinaryUID)
}

func newBed(t testing.TB, uid int) *Bed {
	t.Helper()
	Need(t, "bwrap")
	root, err := os.MkdirTemp(scratchBase, "paddock-test-")
	if err != nil {
		t.Fatal(err)
	}
	bed := &Bed{T: t, UID: uid, Root: root, Home: root + "/home", Project: root + "/home/project"}
	t.Cleanup(bed.remove)
	bed.Dir = bed.Project
	bed.Env = append(MachineEnv(), "HOME="+bed.Home)
	bed.own(root)
	bed.Mkdir(bed.Project)
	return bed
}

// MachineEnv is the part of this machine's environment that tests keep: where its programs, registries and CAs are.
func MachineEnv() []string {
	path := []string{filepath.Dir(Binary)}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		// The ordinary user cannot enter root's home.
		if filepath.IsAbs(dir) && (os.Getuid() != 0 || !strings.HasPrefix(dir, "/root/")) {
			path = append(path, dir)
		}
	}
	env := []string{
		"PATH=" + strings.Join(path, ":"), "LANG=C.UTF-8", "TERM=xterm",
		// Approvals would otherwise notify the desktop of whoever runs the tests.
		"DBUS_SESSION_BUS_ADDRESS=unix:path=/nonexistent",
		"npm_config_audit=false", "npm_config_fund=false", "npm_config_update_notifier=false",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.test",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.test",
	}
	for _, name := range []string{"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "npm_config_registry", "GOPROXY", "GOSUMDB"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (b *Bed) remove() {
	// Module caches and overlay work directories are made without write permission.
	_ = filepath.WalkDir(b.Root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	b.check(os.RemoveAll(b.Root))
}

func (b *Bed) check(err error) {
	b.T.Helper()
	if err != nil {
		b.T.Fatal(err)
	}
}

func (b *Bed) own(path string) {
	if b.UID != os.Getuid() {
		b.check(os.Lchown(path, b.UID, b.UID))
	}
}

// Path makes name absolute: "~/x" is under Home, and a relative name is under Project.
func (b *Bed) Path(name string) string {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(b.Home, rest)
	}
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(b.Project, name)
}

// Mkdir makes a directory and its parents, owned by the bed's user, and returns its path.
func (b *Bed) Mkdir(name string) string {
	b.T.Helper()
	path := b.Path(name)
	if !b.Exists(path) {
		b.Mkdir(filepath.Dir(path))
		b.check(os.Mkdir(path, 0o755))
		b.own(path)
	}
	return path
}

// Write makes a file owned by the bed's user, and returns its path. A script that starts with #! is executable.
func (b *Bed) Write(name, content string) string {
	b.T.Helper()
	path, mode := b.Path(name), os.FileMode(0o644)
	if strings.HasPrefix(content, "#!") {
		mode = 0o755
	}
	b.Mkdir(filepath.Dir(path))
	// A fork while the file is open for writing would make its exec fail with ETXTBSY.
	syscall.ForkLock.RLock()
	err := os.WriteFile(path, []byte(content), mode)
	syscall.ForkLock.RUnlock()
	b.check(err)
	b.own(path)
	return path
}

// Link makes name a symlink to target.
func (b *Bed) Link(target, name string) {
	b.T.Helper()
	b.Mkdir(filepath.Dir(b.Path(name)))
	b.check(os.Symlink(target, b.Path(name)))
	b.own(b.Path(name))
}

// Read returns a file's content.
func (b *Bed) Read(name string) string {
	b.T.Helper()
	content, err := os.ReadFile(b.Path(name))
	b.check(err)
	return string(content)
}

// Exists reports whether anything has that name, a dangling symlink included.
func (b *Bed) Exists(name string) bool {
	_, err := os.Lstat(b.Path(name))
	return err == nil
}

// Setenv sets a variable for later commands.
func (b *Bed) Setenv(name, value string) { b.Env = append(b.Env, name+"="+value) }

// Command prepares a program to run as the bed's user, with no terminal. "paddock" is the binary under test.
func (b *Bed) Command(program string, args ...string) *exec.Cmd {
	const hung = 5 * time.Minute
	ctx, cancel := context.WithTimeout(context.Background(), hung)
	b.T.Cleanup(cancel)
	if program == "paddock" {
		program = Binary
	} else if !strings.Contains(program, "/") {
		// env searches the bed's PATH, and not the test's.
		program, args = "/usr/bin/env", append([]string{program}, args...)
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = b.Dir, b.environ(), 10*time.Second
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if b.UID != os.Getuid() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(b.UID), Gid: uint32(b.UID)}
	}
	return cmd
}

func (b *Bed) environ() []string {
	if b.firstOnPath == "" {
		return b.Env
	}
	return append(slices.Clone(b.Env), "PATH="+b.firstOnPath+":"+environ.Parse(b.Env)["PATH"])
}

// Run runs cmd to its end.
func (b *Bed) Run(cmd *exec.Cmd) Result {
	b.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		b.T.Fatal(err)
	}
	return Result{b.T, cmd.Args, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Paddock runs the binary under test.
func (b *Bed) Paddock(args ...string) Result {
	b.T.Helper()
	return b.Run(b.Command("paddock", args...))
}

// Sh runs a shell script with no sandbox.
func (b *Bed) Sh(script string) Result {
	b.T.Helper()
	return b.Run(b.Command("/bin/sh", "-c", script))
}

// Sandboxed runs a shell script under `paddock run` with flags.
func (b *Bed) Sandboxed(script string, flags ...string) Result {
	b.T.Helper()
	return b.Paddock(append(append([]string{"run"}, flags...), "--", "sh", "-c", script)...)
}
