//go:build release

package install

import (
	"debug/buildinfo"
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"paddock/internal/test/testbed"
)

// withDist is a bed whose project holds a copy of what scripts/release built.
func withDist(t *testing.T, bed *testbed.Bed) *testbed.Bed {
	files, _ := filepath.Glob(repository + "/dist/*")
	if len(files) != 7 {
		t.Fatalf("dist has %q; run scripts/release first", files)
	}
	check(t, os.CopyFS(bed.Project, os.DirFS(repository+"/dist")))
	return bed
}

func TestReleaseArchives(t *testing.T) {
	bed := withDist(t, testbed.New(t))
	bed.Sh("sha256sum --check --strict SHA256SUMS | grep -c OK").OK().Prints("6\n")
	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		bed.Sh("mkdir " + arch + " && tar -xf *-" + arch + ".tar.gz --strip-components=1 -C " + arch).OK()
		binary, err := elf.Open(bed.Path(arch + "/bin/paddock"))
		check(t, err)
		defer binary.Close()
		if binary.Machine != machine || binary.Section(".interp") != nil || binary.Section(".dynamic") != nil {
			t.Errorf("the binary for %s is for %s, or is not static", arch, binary.Machine)
		}
		for _, name := range installed {
			bed.Sh("test -s " + arch + "/" + name + "*").OK()
		}
		built, err := buildinfo.ReadFile(bed.Path(arch + "/bin/paddock"))
		check(t, err)
		licences := bed.Sh("cat "+arch+"/share/doc/paddock/THIRD-PARTY-LICENSES").Shows("==== "+built.GoVersion, "Apache License")
		for _, module := range built.Deps {
			licences.Shows("==== " + module.Path + "@" + module.Version)
		}
	}
}

func TestReleaseDebInstallsAndReachesTheRegistry(t *testing.T) {
	testbed.Need(t, "dpkg")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		const dpkg = "PATH=$PATH:/usr/sbin:/sbin dpkg --root ~/system --force-not-root --log /dev/null "
		const deb = "*_" + runtime.GOARCH + ".deb"
		withDist(t, bed).Write("~/system/var/lib/dpkg/status", "")
		bed.Sh(dpkg + "--install " + deb).Fails().Says("depends on bubblewrap")
		bed.Sh("mkdir -p ~/stub/DEBIAN && printf 'Package: bubblewrap\nVersion: 1\nArchitecture: all\n' >~/stub/DEBIAN/control && dpkg-deb --build ~/stub").OK()
		bed.Sh(dpkg + "--install ~/stub.deb " + deb).OK()
		bed.Sh("cd ~/system/usr/share && ls doc/paddock/THIRD-PARTY-LICENSES man/man1/paddock.1.gz zsh/vendor-completions/_paddock").OK()
		runsNpmInstall(bed, bed.Path("~/system/usr/bin/paddock"))
		bed.Sh(dpkg + "--purge paddock && ! find ~/system/usr -type f | grep .").OK()
	})
}

func TestReleaseRpms(t *testing.T) {
	testbed.Need(t, "rpm")
	bed := withDist(t, testbed.New(t))
	for _, arch := range []string{"x86_64", "aarch64"} {
		bed.Sh("rpm --checksig *."+arch+".rpm && rpm -qp --qf '%{ARCH}\n' --requires --list *."+arch+".rpm").OK().
			Shows(arch+"\n", "\nbubblewrap\n", "/usr/bin/paddock\n", "/THIRD-PARTY-LICENSES\n", "/site-functions/_paddock\n")
	}
}

func TestReleaseRpmInstallsAndReachesTheRegistry(t *testing.T) {
	testbed.Need(t, "rpm", "unshare")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		// rpm changes its root directory, which an ordinary user may do in a user namespace.
		const rpm = "unshare --map-root-user rpm --root ~/system --dbpath /var/lib/rpm "
		file := "*." + map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH] + ".rpm"
		withDist(t, bed).Mkdir("~/system")
		bed.Sh(rpm + "--install " + file).Fails().Says("bubblewrap is needed")
		bed.Sh(rpm + "--install --nodeps " + file + " && " + rpm + "--verify --nodeps paddock").OK()
		runsNpmInstall(bed, bed.Path("~/system/usr/bin/paddock"))
		bed.Sh(rpm + "--erase paddock && ! find ~/system/usr -type f | grep .").OK()
	})
}

// QEMU's user mode passes no seccomp filter to the kernel, so no sandbox can start under it.
func TestReleaseForArm64UnderQEMU(t *testing.T) {
	testbed.Need(t, "qemu-aarch64")
	bed := withDist(t, testbed.New(t))
	bed.Sh("mkdir ~/arm64 && tar -xf *-arm64.tar.gz --strip-components=1 -C ~/arm64").OK()
	const paddock = "qemu-aarch64 ~/arm64/bin/paddock "
	bed.Sh(paddock + "version").OK().Shows("paddock version")
	bed.Sh(paddock+"syscalls --preset strict").OK().Shows("on aarch64", " openat ").Lacks(" fork ")
	bed.Sh(paddock + "profile create data --domain data.example.test").OK()
	bed.Sh(paddock+"run --dry-run --profile data -- true").OK().Shows("bwrap", "data.example.test")
	bed.Write("~/.local/share/paddock/audit.jsonl", `{"v":1,"time":"2026-03-01T10:00:00Z","call":"a","server":"files","tool":"read_file","decision":"allow"}`+"\n")
	bed.Sh(paddock + "mcp report --since 2026-01-01").OK().Shows("read_file")
}
