package bench

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

const minimalBwrap = "--unshare-all --die-with-parent --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib " +
	"--symlink usr/lib64 /lib64 --proc /proc --dev /dev --tmpfs /tmp /bin/true"

// startJob runs a program with no pipes, whose copying would be timed too.
func startJob(b *testing.B, bed *testbed.Bed, program string, args ...string) func() {
	if path, err := exec.LookPath(program); err == nil && program != "paddock" {
		program = path
	}
	dir := bed.Dir
	return func() {
		cmd := bed.Command(program, args...)
		cmd.Dir = dir
		if err := cmd.Run(); err != nil {
			b.Fatalf("%q: %v", cmd.Args, err)
		}
	}
}

func runTrue(flags ...string) []string {
	return append(append([]string{"run"}, flags...), "--", "true")
}

// typicalProject has what paddock protects in most projects.
func typicalProject(bed *testbed.Bed, dir string) {
	for _, name := range []string{"package.json", "src/index.js", ".git/config", ".env"} {
		bed.Write(dir+"/"+name, "{}")
	}
	bed.Dir = bed.Path(dir)
}

func BenchmarkStart(b *testing.B) {
	bed := testbed.New(b)
	typicalProject(bed, bed.Project)
	times := medians(300,
		startJob(b, bed, "bwrap", strings.Fields(minimalBwrap)...),
		startJob(b, bed, "paddock", runTrue("--domain=example.test")...),
		startJob(b, bed, "paddock", runTrue("--net=allow")...), // its registries are inspected, so it makes a CA
		startJob(b, bed, "paddock", "version"))
	b.ReportMetric(milliseconds(times[0]), "bwrap-ms")
	b.ReportMetric(milliseconds(times[1]), "paddock-ms")
	b.ReportMetric(ratio(times[1], times[0]), "x-bwrap")
	b.ReportMetric(milliseconds(times[2]), "inspected-ms")
	b.ReportMetric(ratio(times[2], times[0]), "inspected-x-bwrap")
	b.ReportMetric(ratio(times[3], times[0]), "version-x-bwrap")
}

// BenchmarkFirstStart gives each run a new home, so that paddock knows nothing about the machine yet.
func BenchmarkFirstStart(b *testing.B) {
	const rounds = 100
	bed := testbed.New(b)
	typicalProject(bed, bed.Project)
	var homes []string
	for i := range rounds + 1 {
		homes = append(homes, bed.Mkdir(fmt.Sprintf("~/home%d", i)))
	}
	start := startJob(b, bed, "paddock", runTrue("--domain=example.test")...)
	times := medians(rounds, startJob(b, bed, "bwrap", strings.Fields(minimalBwrap)...), func() {
		bed.Setenv("HOME", homes[0])
		homes = homes[1:]
		start()
	})
	b.ReportMetric(ratio(times[1], times[0]), "x-bwrap")
}

func BenchmarkStartOfPeers(b *testing.B) {
	for peer, args := range map[string][]string{
		"firejail": {"--quiet", "--noprofile", "--net=none", "--seccomp", "/bin/true"},
		"srt":      {"/bin/true"},
	} {
		b.Run(peer, func(b *testing.B) {
			if _, err := exec.LookPath(peer); err != nil {
				b.Skip("not installed")
			}
			bed := testbed.New(b)
			if peer == "firejail" && os.Getuid() == 0 {
				bed.UID = 0 // it refuses a user with no account
			}
			times := medians(20, startJob(b, bed, "bwrap", strings.Fields(minimalBwrap)...), startJob(b, bed, peer, args...))
			b.ReportMetric(milliseconds(times[1]), "ms")
			b.ReportMetric(ratio(times[1], times[0]), "x-bwrap")
		})
	}
}

func BenchmarkSupervisorMemory(b *testing.B) {
	bed := testbed.New(b)
	cmd := bed.Command("paddock", "run", "--net=allow", "--", "sh", "-c", "echo ready; cat")
	input, _ := cmd.StdinPipe()
	output, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		b.Fatal(err)
	}
	peak := megabytes(b, fmt.Sprintf("/proc/%d/", cmd.Process.Pid), "VmHWM")
	input.Close()
	if err := cmd.Wait(); err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(peak, "peak-MB")
}

func BenchmarkStartInALargeProject(b *testing.B) {
	bed := testbed.New(b)
	typicalProject(bed, "~/small")
	small := startJob(b, bed, "paddock", runTrue("--net=allow")...)
	typicalProject(bed, "~/large")
	for i := range 100_000 {
		bed.Write(fmt.Sprintf("~/large/%s/d%d/f%d", []string{"node_modules", "src"}[i%2], i/100, i), "")
	}
	times := medians(100, small, startJob(b, bed, "paddock", runTrue("--net=allow")...))
	b.ReportMetric(ratio(times[1], times[0]), "x-small")
}

// BenchmarkStartWithMany reports what ten times the entries add, over what the entries add. Linear cost gives 10.
func BenchmarkStartWithMany(b *testing.B) {
	lines := func(count int, line func(i int) string) (all []string) {
		for i := range count {
			all = append(all, line(i))
		}
		return all
	}
	mounts := func(bed *testbed.Bed, count int) []string {
		return runTrue(lines(count, func(i int) string { return "--ro=" + bed.Mkdir(fmt.Sprintf("~/data/%d", i)) })...)
	}
	for _, kind := range []struct {
		name string
		few  int
		args func(bed *testbed.Bed, count int) []string
	}{
		{"mounts", 20, mounts},
		{"mounts-near-the-limit", 90, mounts},
		{"hosts", 1000, func(_ *testbed.Bed, count int) []string {
			return runTrue(lines(1+count, func(i int) string { return fmt.Sprintf("--domain=host%d.example.test", i) })...)
		}},
		{"rules", 400, func(bed *testbed.Bed, count int) []string {
			rules := lines(1+count, func(i int) string { return fmt.Sprintf("- {tool: 'tool%d_*', action: deny}\n", i) })
			policy := bed.Write(fmt.Sprintf("~/policy%d.yaml", count), "rules:\n"+strings.Join(rules, ""))
			return []string{"mcp", "run", "--policy", policy, "--", "cat"}
		}},
	} {
		b.Run(kind.name, func(b *testing.B) {
			bed := testbed.New(b)
			var jobs []func()
			for _, count := range []int{0, kind.few, 10 * kind.few} {
				jobs = append(jobs, startJob(b, bed, "paddock", kind.args(bed, count)...))
			}
			times := medians(100, jobs...)
			b.ReportMetric(milliseconds(times[2]-times[0])/float64(10*kind.few), "ms-each")
			b.ReportMetric(ratio(times[2]-times[0], times[1]-times[0]), "x-share")
		})
	}
}

// BenchmarkStartWithManyDirectories times the search for files to protect, which comes before and after each run.
func BenchmarkStartWithManyDirectories(b *testing.B) {
	bed := testbed.New(b)
	typicalProject(bed, "~/small")
	small := startJob(b, bed, "paddock", runTrue("--net=allow")...)
	typicalProject(bed, "~/large")
	for i := range 10_000 {
		bed.Write(fmt.Sprintf("~/large/lib/d%d/d%d/index.js", i/100, i), "")
	}
	times := medians(40, small, startJob(b, bed, "paddock", runTrue("--net=allow")...))
	b.ReportMetric(milliseconds(times[1]), "ms")
	b.ReportMetric(ratio(times[1], times[0]), "x-small")
}

// BenchmarkStartWithPersonalGrants compares a project that has grants with one that has none.
func BenchmarkStartWithPersonalGrants(b *testing.B) {
	bed := testbed.New(b)
	typicalProject(bed, "~/plain")
	plain := startJob(b, bed, "paddock", runTrue("--net=allow")...)
	typicalProject(bed, "~/granted")
	bed.Paddock("allow", "--dev", "--domain", "api.example.test").OK()
	times := medians(300, plain, startJob(b, bed, "paddock", runTrue("--net=allow")...))
	b.ReportMetric(milliseconds(times[1]-times[0]), "added-ms")
	b.ReportMetric(ratio(times[1], times[0]), "x-plain")
}

// BenchmarkStartInAMonorepo gives each workspace a src and a .env, which need a guard each.
func BenchmarkStartInAMonorepo(b *testing.B) {
	bed := testbed.New(b)
	var jobs []func()
	for _, count := range []int{0, 300, 3000} {
		dir := fmt.Sprintf("~/project%d", count)
		typicalProject(bed, dir)
		bed.Write(dir+"/package.json", `{"workspaces": ["packages/*"]}`)
		for i := range count {
			bed.Write(fmt.Sprintf("%s/packages/%d/src/index.js", dir, i), "")
			bed.Write(fmt.Sprintf("%s/packages/%d/.env", dir, i), "A=1")
		}
		jobs = append(jobs, startJob(b, bed, "paddock", runTrue("--domain=example.test")...))
	}
	times := medians(15, jobs...)
	b.ReportMetric(milliseconds(times[1]), "300-ms")
	b.ReportMetric(ratio(times[1], times[0]), "300-x-small")
	b.ReportMetric(ratio(times[2]-times[0], times[1]-times[0]), "x-share")
}
