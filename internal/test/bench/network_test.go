package bench

import (
	"bufio"
	_ "embed"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

const gibibyte = 1 << 30

func serveGibibyte(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", strconv.Itoa(gibibyte))
	block := make([]byte, 1<<20)
	for range gibibyte / len(block) {
		if _, err := w.Write(block); err != nil {
			return
		}
	}
}

// BenchmarkDownload has curl fetch 1 GiB, and reports each way's speed as a share of the speed with no sandbox.
// srt is measured too if it is on PATH.
func BenchmarkDownload(b *testing.B) {
	testbed.Need(b, "curl", "setsid")
	if !netlab.Enter(b) {
		return
	}
	netlab.ServeHTTP(netlab.Listen(b, netlab.Address+":80"), serveGibibyte)
	bed := testbed.New(b)
	curl := []string{"curl", "-fsS", "-o", "/dev/null", "-w", "%{size_download} %{speed_download}", "http://" + netlab.Allowed}
	run := []string{"paddock", "run", "--domain", netlab.Allowed, "--"}
	sandboxed := slices.Concat(run, curl)
	ways := map[string][]string{
		"direct":  curl,
		"http":    sandboxed,
		"connect": slices.Concat(sandboxed, []string{"--proxytunnel"}),
		"dns":     slices.Concat(sandboxed, []string{"--noproxy", "*"}),
		// Linux can share the CPUs out by session (autogroup). curl and the proxy then have one share between them, and
		// the server has another. This way shows what that costs.
		"setsid": slices.Concat(run, []string{"setsid", "--wait"}, curl, []string{"--proxytunnel"}),
	}
	if srt, err := exec.LookPath("srt"); err == nil {
		// srt lets a name resolve to one of the machine's own addresses only if that is listed too.
		settings := bed.Write("~/srt.json", `{"network": {"allowedDomains": ["`+netlab.Allowed+`", "`+netlab.Address+`"], "deniedDomains": []},
			"filesystem": {"denyRead": [], "allowWrite": [], "denyWrite": []}}`)
		ways["srt"] = slices.Concat([]string{srt, "--settings", settings, "--"}, curl, []string{"--proxytunnel"})
	}
	const rounds = 21
	speeds := map[string][]float64{}
	for range rounds {
		for name, argv := range ways {
			var speed float64
			result := bed.Run(bed.Command(argv[0], argv[1:]...)).OK()
			if _, err := fmt.Sscanf(result.Stdout, strconv.Itoa(gibibyte)+" %g", &speed); err != nil {
				b.Fatalf("%s: curl printed %q", name, result.Stdout)
			}
			speeds[name] = append(speeds[name], speed)
		}
	}
	median := func(name string) float64 { return slices.Sorted(slices.Values(speeds[name]))[rounds/2] }
	b.ReportMetric(median("direct")/1e9, "direct-GB/s")
	for name := range ways {
		if name != "direct" {
			b.ReportMetric(median(name)/median("direct"), name+"/direct")
		}
	}
}

//go:embed testdata/tunnels.mjs
var tunnelsScript string

// BenchmarkTunnels has 1,000 tunnels open at once echo 256 KiB each, and reports what that cost the supervisor.
func BenchmarkTunnels(b *testing.B) {
	testbed.Need(b, "node")
	if !netlab.Enter(b) {
		return
	}
	netlab.Serve(netlab.Listen(b, netlab.Address+":7"), func(conn net.Conn) {
		// Spliced, the server's pipes would use up the allowance of the user who is measured.
		_, _ = io.Copy(struct{ io.Writer }{conn}, struct{ io.Reader }{conn})
	})
	bed := testbed.New(b)
	const tunnels = "1000"
	// The lookup comes first, because the listeners that it opens are meant to stay.
	script := `getent ahosts $1 >/dev/null; exec node "$0" "$@"`
	cmd := bed.Command("paddock", "run", "--domain", netlab.Allowed+":7", "--",
		"sh", "-c", script, bed.Write("tunnels.mjs", tunnelsScript), netlab.Allowed, "7", tunnels, strconv.Itoa(256<<10))
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	supervisor, lines := fmt.Sprintf("/proc/%d/", cmd.Process.Pid), bufio.NewScanner(stdout)
	lines.Scan()
	time.Sleep(2 * time.Second) // after a second, the supervisor opens the socket with which it looks for servers, and keeps it
	before := countDescriptors(supervisor, "socket:")
	fmt.Fprintln(stdin, "go")
	if lines.Scan(); lines.Text() != tunnels {
		b.Fatalf("%q of %s tunnels echoed every byte", lines.Text(), tunnels)
	}
	testbed.Eventually(b, "the tunnels' sockets to close", func() bool { return countDescriptors(supervisor, "socket:") <= before })
	b.ReportMetric(megabytes(b, supervisor, "VmHWM"), "peak-MB")
	b.ReportMetric(float64(countDescriptors(supervisor, "")), "descriptors-after")
	stdin.Close()
	if err := cmd.Wait(); err != nil {
		b.Fatal(err)
	}
}

func countDescriptors(process, kind string) (count int) {
	entries, _ := os.ReadDir(process + "fd")
	for _, entry := range entries {
		if link, err := os.Readlink(process + "fd/" + entry.Name()); err == nil && strings.HasPrefix(link, kind) {
			count++
		}
	}
	return count
}

// megabytes reads one of the memory figures in a process's directory in /proc.
func megabytes(b *testing.B, process, field string) float64 {
	status, _ := os.ReadFile(process + "status")
	_, value, _ := strings.Cut(string(status), field+":")
	var kibibytes float64
	if _, err := fmt.Sscan(value, &kibibytes); err != nil {
		b.Fatal(err)
	}
	return kibibytes * 1024 / 1e6
}
