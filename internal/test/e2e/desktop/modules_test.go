package desktop

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"paddock/internal/test/testbed"
)

func TestSSHAgentSignsAndKeepsItsKey(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		socket := runtimeDir(bed) + "/agent"
		bed.Setenv("SSH_AUTH_SOCK", socket)
		serve(bed, "ssh-add -D", "ssh-agent", "-D", "-a", socket)
		bed.Write("~/.ssh/known_hosts", "known")
		// ssh-keygen wants an account, which the sandbox gives.
		bed.Sandboxed("ssh-keygen -q -t ed25519 -N '' -C the-key -f key").OK()
		bed.Sh("mv key ~/.ssh/id_ed25519 && ssh-add ~/.ssh/id_ed25519").OK()
		bed.Sandboxed("ssh-add -T key.pub", "--env", "SSH_AUTH_SOCK").Fails().Says("agent")
		bed.Sandboxed("ssh-add -T key.pub && ssh-add -l && ls ~/.ssh $XDG_RUNTIME_DIR", "--optional", "ssh_agent").
			OK().Shows("the-key", "known_hosts").Lacks("id_ed25519", "other")
		bed.Paddock("check").OK().Shows("works with --optional ssh_agent")

		bed.Link(socket, "agent")
		bed.Setenv("SSH_AUTH_SOCK", bed.Path("agent"))
		bed.Sandboxed("true", "--optional", "ssh_agent").Exits(125).Says("link in a place that sandboxed code can write")
	})
}

// startBus starts a session bus that can activate nothing, with an echo service under each name.
func startBus(bed *testbed.Bed, names ...string) {
	testbed.Need(bed.T, "xdg-dbus-proxy")
	address := "unix:path=" + runtimeDir(bed) + "/bus"
	config := bed.Write(bed.Root+"/bus.conf", `<busconfig><type>session</type><listen>`+address+`</listen>
<policy context="default"><allow user="*"/><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>`)
	bed.Setenv("DBUS_SESSION_BUS_ADDRESS", address)
	serve(bed, call("org.freedesktop.DBus", "/", "org.freedesktop.DBus.GetId"), "dbus-daemon", "--nofork", "--config-file", config)
	for _, name := range names {
		serve(bed, call(name, "/", "a.b.C"), "dbus-test-tool", "echo", "--name="+name)
	}
}

func call(name, path, method string) string {
	return "dbus-send --session --print-reply --dest=" + name + " " + path + " " + method
}

// withAccount is testbed.Each with users who are in /etc/passwd, as dbus-daemon demands.
func withAccount(t *testing.T, test func(bed *testbed.Bed)) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		if bed.UID != os.Getuid() {
			const nobody = 65534
			if out, err := exec.Command("chown", "-R", "65534:65534", bed.Root).CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			bed.UID = nobody
		}
		test(bed)
	})
}

func TestSessionBusIsFiltered(t *testing.T) {
	const notifications, portal = "org.freedesktop.Notifications", "org.freedesktop.portal.Desktop"
	withAccount(t, func(bed *testbed.Bed) {
		startBus(bed, notifications, portal, "org.freedesktop.secrets", "org.freedesktop.systemd1")
		notify := call(notifications, "/org/freedesktop/Notifications", notifications+".Notify")
		bed.Sandboxed(notify, "--env", "DBUS_SESSION_BUS_ADDRESS").Fails().Says("Failed to open connection")
		for _, allowed := range []string{notify, call(portal, "/org/freedesktop/portal/desktop", "org.freedesktop.portal.Settings.Read")} {
			bed.Sandboxed(allowed, "--gui", "--optional", "dbus_session").OK().Shows("method return")
		}
		bed.Paddock("check").OK().Shows("works with --optional dbus_session")
		for _, refused := range []string{
			call("org.freedesktop.secrets", "/org/freedesktop/secrets", "org.freedesktop.Secret.Service.SearchItems"),
			call("org.freedesktop.systemd1", "/org/freedesktop/systemd1", "org.freedesktop.systemd1.Manager.StartTransientUnit"),
			call(portal, "/org/freedesktop/portal/desktop", "org.freedesktop.portal.OpenURI.OpenURI"),
			call(notifications, "/org/gnome/Shell", "org.gnome.Shell.Eval"), // one process often owns both
			call("org.freedesktop.DBus", "/", "org.freedesktop.DBus.RequestName string:a.b uint32:0"),
		} {
			bed.Sh(refused).OK()
			bed.Sandboxed(refused, "--optional", "dbus_session").Fails().Says("org.freedesktop.DBus.Error")
		}
	})
}

func TestBusProxyGoesWithPaddock(t *testing.T) {
	withAccount(t, func(bed *testbed.Bed) {
		startBus(bed)
		dir := bed.Path("~/.local/state/paddock/buses")
		for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
			ready := "ready-" + strings.Fields(signal.String())[0]
			run := start(bed, bed.Command("paddock", "run", "--optional", "dbus_session", "--", "sh", "-c", "touch "+ready+"; sleep 600"))
			testbed.Eventually(t, "the command", func() bool { return bed.Exists(ready) })
			if count := processesIn(dir); count != 1 {
				t.Fatalf("%d proxies run", count)
			}
			run.stop(signal)
			testbed.Eventually(t, "the proxy and its socket to go", func() bool {
				sockets, _ := os.ReadDir(dir)
				return processesIn(dir)+len(sockets) == 0
			})
		}
	})
}

func TestBusStaysClosedWithoutItsProxy(t *testing.T) {
	bed := testbed.New(t)
	bed.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+bed.Root+"/bus")
	bed.Link(strings.TrimSpace(bed.Sh("command -v bwrap").Stdout), "~/bin/bwrap")
	bed.Write("bin/xdg-dbus-proxy", "#!/bin/sh\n: >"+bed.Path("ran"))
	bed.Setenv("PATH", bed.Path("bin")+":"+bed.Path("~/bin"))
	bed.Paddock("run", "--optional", "dbus_session", "--", "/bin/true").Exits(125).Says("xdg-dbus-proxy", "not installed")
	if bed.Exists("ran") {
		t.Error("paddock ran a program of the project outside the sandbox")
	}
	bed.Write("~/bin/xdg-dbus-proxy", "#!/bin/sh\necho broken >&2")
	bed.Paddock("run", "--optional", "dbus_session", "--", "/bin/true").Exits(125).Says("did not start: broken")
	bed.Paddock("check").OK().Shows("warn  dbus_session", "did not start: broken")
}

func TestAudioServers(t *testing.T) {
	for module, peer := range map[string]struct {
		client string
		server []string
	}{
		"audio_pipewire": {"pw-cli info 0 | grep PipeWire:Interface:Core", []string{"pipewire"}},
		"audio_pulse": {"pacat --raw /etc/passwd", []string{
			"pulseaudio", "-n", "--exit-idle-time=-1", "--realtime=no", "--high-priority=no",
			"-L", "module-native-protocol-unix", "-L", "module-null-sink norewinds=1",
		}},
	} {
		t.Run(module, func(t *testing.T) {
			bed := testbed.New(t)
			dir := runtimeDir(bed)
			// The servers must not connect to this machine's real buses.
			bed.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+dir+"/none")
			bed.Setenv("DBUS_SYSTEM_BUS_ADDRESS", "unix:path="+dir+"/none")
			bed.Sandboxed("true", "--optional", module).OK().Says("--optional " + module + " needs a running")
			serve(bed, peer.client, peer.server...)
			bed.Sandboxed(peer.client, "--env", "XDG_RUNTIME_DIR").Exits(1)
			bed.Sandboxed(peer.client, "--optional", module).OK()
		})
	}
}

func TestGPUShowsRenderNodesOnly(t *testing.T) {
	bed := testbed.New(t)
	// /dev/zero plays the graphics card, in a mount namespace of the test's own.
	withFakeGPU := func(flags ...string) testbed.Result {
		args := []string{"--dev-bind", "/", "/", "--dev", "/dev", "--dev-bind", "/dev/zero", "/dev/dri/renderD128",
			"--dev-bind", "/dev/zero", "/dev/dri/card0", testbed.Binary, "run"}
		args = append(append(args, flags...), "--", "sh", "-c", "head -c 3 /dev/dri/renderD128 | wc -c && ls /dev/dri /etc/ld.so.cache")
		return bed.Run(bed.Command("bwrap", args...))
	}
	withFakeGPU().Fails().Says("/dev/dri/renderD128")
	withFakeGPU("--optional", "gpu").OK().Shows("3\n", "renderD128", "ld.so.cache").Lacks("card0")
}

func TestSmallModules(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		for module, script := range map[string]string{"ld_so_cache": "/sbin/ldconfig -p | grep libc.so", "userns": "unshare --user true"} {
			bed.Sandboxed(script).Exits(1)
			bed.Sandboxed(script, "--optional", module).OK()
		}
		bed.Sandboxed("unshare --user true", "--gui").OK()
	})
}

func TestUnknownModuleNamesTheRightOnes(t *testing.T) {
	const all = "audio_pipewire, audio_pulse, dbus_session, gpu, ld_so_cache, ssh_agent, userns"
	bed := testbed.New(t)
	bed.Sandboxed("true", "--optional", "ssh_agnet").Exits(125).Says("--optional", "did you mean ssh_agent?", all)
	bed.Sandboxed("true", "--optional", "wayland").Exits(125).Says("use --gui", all)
	bed.Sandboxed("true", "--optional", " LD-SO-Cache ").OK()
	bed.Write("paddock.toml", `optional = ["audio"]`)
	bed.Sandboxed("true", "--trust").Exits(125).Says("paddock.toml", `unknown module "audio"`, all)
}
