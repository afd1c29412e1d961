package hostinfo_test

import (
	"os"
	"strings"
	"testing"

	"paddock/internal/system/hostinfo"
	"paddock/internal/test/hosttest"
)

type files = hosttest.Files

// What bubblewrap writes.
const (
	noPermission = "bwrap: No permissions to create new namespace, likely because the kernel does not allow non-privileged user namespaces."
	noSpace      = "bwrap: Creating new namespace failed: nesting depth or /proc/sys/user/max_*_namespaces exceeded (ENOSPC)"
	noSupport    = "bwrap: Creating new namespace failed, likely because the kernel does not support user namespaces."
	uidMap       = "bwrap: setting up uid map: Permission denied"
	loopback     = "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted"
	noProc       = "bwrap: Can't mount proc on /newroot/proc: Operation not permitted"
)

var (
	linux    = files{"/proc/self/ns/user": "", "/proc/sys/user/max_user_namespaces": "63000"}
	ubuntu   = files{"/etc/os-release": "ID=ubuntu\nID_LIKE=debian", "/proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1"}
	nixos    = files{"/etc/os-release": "ID=nixos"}
	docker   = files{"/.dockerenv": ""}
	podman   = files{"/run/.containerenv": ""}
	maxZero  = files{"/proc/sys/user/max_user_namespaces": "0"}
	cloneOff = files{"/proc/sys/kernel/unprivileged_userns_clone": "0"}
)

func TestDiagnoses(t *testing.T) {
	for name, c := range map[string]struct {
		uid     int
		machine []files
		message string
		want    string
	}{
		"AppArmor, uid map":     {1000, []files{linux, ubuntu}, uidMap, "apparmor_parser -r"},
		"AppArmor, loopback":    {1000, []files{linux, ubuntu}, loopback, "bwrap-userns-restrict"},
		"AppArmor spares root":  {0, []files{linux, ubuntu}, noPermission, "outside any chroot"},
		"a sysctl comes first":  {1000, []files{linux, ubuntu, maxZero}, noSpace, "echo user.max_user_namespaces=15000 | sudo tee"},
		"no network namespaces": {1000, []files{linux, {"/proc/sys/user/max_net_namespaces": "0"}}, noSpace, "user.max_net_namespaces=15000"},
		"only for root":         {1000, []files{linux, cloneOff}, noPermission, "kernel.unprivileged_userns_clone=1"},
		"used up":               {1000, []files{linux}, noSpace, "used up"},
		"NixOS":                 {1000, []files{linux, nixos, maxZero}, noSpace, `boot.kernel.sysctl."user.max_user_namespaces" = 15000;`},
		"Docker":                {0, []files{linux, docker, cloneOff}, noPermission, "--security-opt seccomp=unconfined"},
		"Docker on Ubuntu":      {1000, []files{linux, docker, ubuntu}, uidMap, "its host restricts them too"},
		"Docker's AppArmor":     {0, []files{linux, docker}, "bwrap: Failed to make / slave: Permission denied", "apparmor=unconfined"},
		"Docker's host":         {0, []files{linux, docker, maxZero}, noSpace, "on the container's host"},
		"Docker's /proc":        {0, []files{linux, docker}, noProc, "systempaths=unconfined"},
		"Podman":                {0, []files{linux, podman}, noPermission, "label=disable"},
		"Podman's /proc":        {0, []files{linux, podman}, noProc, "unmask=ALL"},
		"a service's /proc":     {1000, []files{linux}, noProc, "ProtectKernelTunables"},
		"WSL 1":                 {1000, []files{{"/proc/sys/kernel/osrelease": "4.4.0-19041-Microsoft"}}, noSupport, "wsl --set-version"},
		"no kernel support":     {1000, nil, noSupport, "CONFIG_USER_NS"},
		"old bwrap":             {1000, []files{linux}, "bwrap: Unknown option --perms", "0.5 or later"},
		"file capabilities":     {1000, []files{linux}, "bwrap: Unexpected capabilities but not setuid, old file caps config?", "sudo setcap -r"},
		"anything else":         {1000, []files{linux, ubuntu}, "bwrap: Can't mkdir /x: Read-only file system", "--dry-run"},
		"silence":               {1000, []files{linux}, "", "ended with no error message"},
	} {
		t.Run(name, func(t *testing.T) {
			hosttest.Says(t, hosttest.New(t, c.uid, c.machine...).Diagnose("/usr/bin/bwrap", c.message), c.message, c.want)
		})
	}
}

func TestAppArmorFixLoadsTheMaintainersProfile(t *testing.T) {
	const load = "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict"
	lacking, shipped := hosttest.New(t, 1000, linux, ubuntu), hosttest.New(t, 1000, linux, ubuntu, files{"/etc/apparmor.d/bwrap-userns-restrict": ""})
	hosttest.Says(t, lacking.Diagnose("/usr/bin/bwrap", uidMap), "run: sudo apt install apparmor-profiles && sudo cp ", load)
	hosttest.Says(t, shipped.Diagnose("/usr/bin/bwrap", uidMap), "run: "+load)
	hosttest.Says(t, shipped.Diagnose("/opt/bwrap", uidMap), "covers only /usr/bin/bwrap", "/opt/bwrap")
}

func TestSetuidBwrapIsRefusedButForRoot(t *testing.T) {
	m := hosttest.New(t, 1000, ubuntu, files{"/usr/bin/bwrap": ""})
	if err := m.CheckSetuid("/usr/bin/bwrap"); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(m.Root+"/usr/bin/bwrap", os.ModeSetuid|0o600); err != nil {
		t.Fatal(err)
	}
	hosttest.Says(t, m.CheckSetuid("/usr/bin/bwrap"), "is setuid", "dpkg-statoverride --remove", "chmod u-s /usr/bin/bwrap")
	if m.UID = 0; m.CheckSetuid("/usr/bin/bwrap") != nil {
		t.Error("root's namespaces are root's either way")
	}
}

func TestInstallSpeaksTheDistributionsLanguage(t *testing.T) {
	for want, machine := range map[string]files{
		"sudo apt install bubblewrap":                     {"/etc/os-release": "ID=linuxmint\nID_LIKE=\"ubuntu debian\""},
		"sudo dnf install bubblewrap":                     {"/usr/lib/os-release": "VERSION_ID=42\nID=fedora"},
		"sudo rpm-ostree install --apply-live bubblewrap": {"/etc/os-release": "ID=fedora\nVARIANT_ID=silverblue", "/run/ostree-booted": ""},
		"sudo pacman -S bubblewrap":                       {"/etc/os-release": "ID=manjaro\nID_LIKE=arch"},
		"sudo zypper install bubblewrap":                  {"/etc/os-release": "ID=\"opensuse-tumbleweed\"\nID_LIKE=\"opensuse suse\""},
		"sudo apk add bubblewrap":                         {"/etc/os-release": "ID=alpine"},
		"pkgs.bubblewrap":                                 nixos,
		"your distribution's package bubblewrap":          nil,
	} {
		if got := hosttest.New(t, 1000, machine).InstallHint("bubblewrap"); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestUserNamespacesFollowTheSysctls(t *testing.T) {
	for i, c := range []struct {
		machine hostinfo.Machine
		want    bool
	}{
		{hosttest.New(t, 1000, linux), true}, {hosttest.New(t, 0, linux, cloneOff), true},
		{hosttest.New(t, 1000, linux, cloneOff), false}, {hosttest.New(t, 0, linux, maxZero), false}, {hosttest.New(t, 0), false},
	} {
		if c.machine.UserNamespaces() != c.want {
			t.Errorf("machine %d: want %t", i, c.want)
		}
	}
}
