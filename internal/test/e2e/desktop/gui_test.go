package desktop

import (
	"bufio"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"paddock/internal/test/testbed"
)

const cookie = "0123456789abcdef0123456789abcdef"

// colour is what the tests' programs paint their windows in.
const colour = "#12ab34"

// screen is an Xvfb that wants a cookie.
type screen struct {
	bed *testbed.Bed
	dir string
}

func startX(bed *testbed.Bed) screen {
	bed.T.Helper()
	testbed.Need(bed.T, "Xvfb", "xauth")
	// An ordinary user's server cannot make this directory for everyone.
	if err := os.Mkdir("/tmp/.X11-unix", 0o777); err == nil {
		_ = os.Chmod("/tmp/.X11-unix", os.ModeSticky|0o777)
	}
	dir := bed.Mkdir(bed.Root + "/x")
	bed.Sh(fmt.Sprintf("xauth -f %s/server add :0 . %s", dir, cookie)).OK()
	cmd := bed.Command("Xvfb", "-displayfd", "1", "-auth", dir+"/server", "-fbdir", dir, "-nolisten", "tcp", "-noreset", "-screen", "0", "640x480x24")
	out, err := cmd.StdoutPipe()
	if err != nil {
		bed.T.Fatal(err)
	}
	start(bed, cmd)
	number, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		bed.T.Fatal(err)
	}
	bed.Setenv("DISPLAY", ":"+strings.TrimSpace(number))
	bed.Sh("xauth add $DISPLAY . " + cookie).OK()
	return screen{bed, dir}
}

func (s screen) painted() bool {
	const enough = 5000
	return bytes.Count([]byte(s.bed.Read(s.dir+"/Xvfb_screen0")), []byte{0x34, 0xab, 0x12}) > enough
}

// drawnBy runs cmd until the screen shows the colour.
func (s screen) drawnBy(cmd *exec.Cmd) background {
	s.bed.T.Helper()
	if s.painted() {
		s.bed.T.Fatal("the screen has the colour already")
	}
	run := start(s.bed, cmd)
	testbed.Eventually(s.bed.T, "the window", func() bool { return s.painted() || !run.running() })
	if !run.running() {
		s.bed.T.Fatalf("the run ended early: %v", run.ProcessState)
	}
	return run
}

func (s screen) clears() {
	s.bed.T.Helper()
	testbed.Eventually(s.bed.T, "the window to go", func() bool { return !s.painted() })
}

func TestXProgramDrawsOnlyWithGUI(t *testing.T) {
	testbed.Need(t, "xlogo")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		x := startX(bed)
		bed.Paddock("check").OK().Shows("works with --gui")
		bed.Paddock("run", "--", "xlogo").Fails().Says("open display")
		bed.Paddock("run", "--env", "DISPLAY", "--", "xlogo").Fails().Says("open display")
		x.drawnBy(bed.Command("paddock", "run", "--gui", "--", "xlogo", "-bg", colour, "-geometry", "300x300")).stop(syscall.SIGKILL)
		x.clears()
	})
}

func TestGUIShowsOneDisplayAndOneCookie(t *testing.T) {
	bed := testbed.New(t)
	startX(bed)
	startX(bed)
	const other = "ffffeeeeddddccccbbbbaaaa99998888"
	bed.Sh("xauth add elsewhere/unix$DISPLAY . " + other + " && xauth list | wc -l").OK().Prints("3\n")
	bed.Sandboxed("ls /tmp/.X11-unix | wc -l; xauth -i list | wc -l; xauth -i list", "--gui").OK().Shows("1\n1\n", cookie).Lacks(other)
	bed.Paddock("run", "--gui", "--dry-run", "--", "true").OK().Shows("Xauthority").Lacks("MIT-MAGIC")
}

func TestGUIShowsTheUsersFontsAndNoMore(t *testing.T) {
	bed := testbed.New(t)
	runtimeDir(bed)
	bed.Write("~/.local/share/fonts/mine.ttf", "font")
	bed.Write("~/.config/gtk-3.0/settings.ini", "theme")
	bed.Write("~/.config/gtk-3.0/bookmarks", "secret")
	bed.Write("~/Documents/diary", "secret")
	bed.Link(bed.Path("~/Documents"), "icons")
	bed.Link(bed.Path("icons"), "~/.icons") // a symlink through the project, which a sandboxed command could repoint
	const script = "cat ~/.local/share/fonts/* ~/.config/gtk-3.0/* ~/.icons/* $XDG_RUNTIME_DIR/*; stat -c %a $XDG_RUNTIME_DIR"
	bed.Sandboxed("echo ran; " + script).Fails().Prints("ran\n").Says("No such file")
	bed.Sandboxed(script, "--gui").OK().Prints("fonttheme700\n").Says("--gui needs a display")
	bed.Sandboxed("touch ~/.local/share/fonts/new", "--gui").Fails().Says("Read-only")
}

func TestDisplayOnATCPPortNamesTheFlag(t *testing.T) {
	bed := testbed.New(t)
	bed.Setenv("DISPLAY", "localhost:10.0")
	bed.Sandboxed("echo $DISPLAY", "--gui").OK().Prints("localhost:10.0\n").Says("--forward 6010")
	bed.Sandboxed("true", "--gui", "--forward", "6010").OK().Silent()
}

func TestWaylandClientDrawsOnlyWithGUI(t *testing.T) {
	bed := testbed.New(t)
	dir := runtimeDir(bed)
	bed.Setenv("WAYLAND_DISPLAY", "wayland-7")
	testbed.Need(t, "weston-simple-shm")
	serve(bed, "test -S "+dir+"/wayland-7", "weston", "--backend=headless-backend.so", "--socket=wayland-7", "--use-pixman", "--no-config")
	// The compositor releases a buffer once it has drawn it.
	const client = "WAYLAND_DEBUG=1 weston-simple-shm 2>&1 | grep -m1 'wl_buffer@.*release'"
	bed.Sandboxed(client, "--env", "WAYLAND_DISPLAY", "--env", "XDG_RUNTIME_DIR").Exits(1)
	bed.Sandboxed(client+" && ls $XDG_RUNTIME_DIR", "--gui").OK().Shows("release", "wayland-0").Lacks("other")
}

// chromium's arguments leave its own sandbox on, without which it refuses to start.
func chromium(bed *testbed.Bed) []string {
	testbed.Need(bed.T, "chromium")
	page := bed.Write("page.html", "<body bgcolor='"+colour+"'>")
	return []string{"--no-first-run", "--disable-gpu", "--disable-background-networking", "--window-size=600,440", "--app=file://" + page}
}

func TestChromiumDrawsOnlyWithGUI(t *testing.T) {
	bed := testbed.New(t)
	x, args := startX(bed), chromium(bed)
	plain := []string{"run", "--ro", "/etc/chromium.d"}
	bed.Paddock(append(append(plain, "--", "chromium"), args...)...).Fails().Says("sandbox")
	bed.Paddock(append(append(plain, "--optional", "userns", "--", "chromium"), args...)...).Fails().Says("Missing X server")
	x.drawnBy(bed.Command("paddock", append([]string{"run", "--gui", "--", "chromium"}, args...)...)).stop(syscall.SIGTERM)
	x.clears()
}

// The program is laid out as VS Code is: a launcher in bin/ that detaches the binary above it.
func TestChromiumDrawsThroughALauncherThatDetaches(t *testing.T) {
	for name, parent := range map[string]string{"opt": "/opt", "home": "~/apps"} {
		t.Run(name, func(t *testing.T) {
			bed := testbed.New(t)
			x, args := startX(bed), chromium(bed)
			app := bed.Path(parent) + "/editor"
			appFiles := bed.Mkdir("~/apps/editor")
			bed.Write(appFiles+"/bin/editor", "#!/bin/sh\nsetsid \"$(dirname \"$(readlink -f \"$0\")\")/../chromium\" \"$@\" </dev/null &\n")
			bed.Sh(fmt.Sprintf("cd %s && cp -s /usr/lib/chromium/* . 2>/dev/null; ln -s /usr/lib/chromium/locales . && "+
				"cp --remove-destination /usr/lib/chromium/chromium .", appFiles)).OK()
			bed.Link(app+"/bin/editor", "~/.local/bin/editor")
			run := append([]string{"run", "--gui", "--", bed.Path("~/.local/bin/editor")}, args...)
			cmd := bed.Command("paddock", run...)
			if parent == "/opt" { // in a mount namespace of the test's own
				outer := []string{"--dev-bind", "/", "/", "--bind", bed.Path("~/apps"), "/opt", "--die-with-parent", testbed.Binary}
				cmd = bed.Command("bwrap", append(outer, run...)...)
			}
			x.drawnBy(cmd).stop(syscall.SIGTERM)
			x.clears()
		})
	}
}

func TestGUIRunWaitsForEveryProcess(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		const script = `setsid sh -c "while kill -0 $$ 2>/dev/null; do sleep 0.05; done; sleep 0.2; touch late" & exit 3`
		bed.Sandboxed(script).Exits(3)
		if bed.Exists("late") {
			t.Fatal("a process outlived a run without --gui")
		}
		bed.Sandboxed(script, "--gui").Exits(3)
		if !bed.Exists("late") {
			t.Error("the run did not wait")
		}
		bed.Sandboxed("setsid sleep 600 &", "--gui", "--timeout", "0.5").Exits(124)
	})
}

func TestCtrlCReachesADetachedProgram(t *testing.T) {
	bed := testbed.New(t)
	bed.Write("launch", `#!/bin/sh
setsid -f sh -c "while kill -0 $$ 2>/dev/null; do sleep 0.05; done; echo detached; exec sleep 600"
`)
	shell := bed.Shell()
	testbed.Eventually(t, "the first prompt", func() bool { return strings.Contains(shell.Output(), "outer$ ") })
	before := processesIn(bed.Project)
	shell.Type("paddock run --gui -- ./launch\n")
	shell.Expect("detached")
	if strings.Count(shell.Output(), "outer$ ") > 1 {
		t.Fatalf("the run ended before Ctrl-C:\n%s", shell.Output())
	}
	testbed.Eventually(t, "the prompt", func() bool {
		shell.Type("\x03")
		return strings.Count(shell.Output(), "outer$ ") > 1
	})
	testbed.Eventually(t, "the detached program to end", func() bool { return processesIn(bed.Project) == before })
}
