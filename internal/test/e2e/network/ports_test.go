package network

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

// devServer starts Node's HTTP server in a sandbox, and returns once it listens. It ends when its stdin does.
func devServer(t *testing.T, bed *testbed.Bed, address string, flags ...string) (stop func() (stderr string)) {
	const script = `require("http").createServer((_, response) => response.end("inside"))
		.listen(3000, process.argv[1], () => console.log("listening"));
		process.stdin.on("end", () => process.exit()).resume()`
	cmd := bed.Command("paddock", append(append([]string{"run"}, flags...), "--", "node", "-e", script, address)...)
	stdin, err := cmd.StdinPipe()
	check(t, err)
	stdout, err := cmd.StdoutPipe()
	check(t, err)
	cmd.Stderr, err = os.Create(bed.Root + "/stderr")
	check(t, err)
	check(t, cmd.Start())
	stop = func() string {
		stdin.Close()
		check(t, cmd.Wait())
		return bed.Read(bed.Root + "/stderr")
	}
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "listening\n" {
		t.Fatalf("the server did not start: %s", bed.Read(bed.Root+"/stderr"))
	}
	return stop
}

func page(host string) string {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + host + ":3000/")
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func TestPublish(t *testing.T) {
	testbed.Need(t, "node")
	if !netlab.Enter(t) {
		return
	}
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		stop := devServer(t, bed, "0.0.0.0")
		if page("127.0.0.1") != "" {
			t.Error("a port was published unasked")
		}
		stop()
		for address, flags := range map[string]string{
			"127.0.0.1": "--publish 3000", "::1": "--publish 3000 --domain " + allowed,
			"0.0.0.0": "--publish auto", "::": "--publish auto --domain " + allowed,
		} {
			stop := devServer(t, bed, address, strings.Fields(flags)...)
			testbed.Eventually(t, "the page with "+flags, func() bool { return page("127.0.0.1") == "inside" })
			if page(netlab.Address) != "" {
				t.Errorf("%s opened the port to the network", flags)
			}
			if said := stop(); said != "" || page("127.0.0.1") != "" {
				t.Errorf("%s said %q, or outlived the run", flags, said)
			}
		}
	})
}

func TestAPortInUse(t *testing.T) {
	testbed.Need(t, "node")
	if !netlab.Enter(t) {
		return
	}
	netlab.Listen(t, "127.0.0.1:3000")
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Sandboxed("echo ran", "--publish", "3000").Exits(125).Prints("").Says("port 3000", "in use")
		stop := devServer(t, bed, "127.0.0.1", "--publish", "auto")
		testbed.Eventually(t, "a notice", func() bool { return strings.Contains(bed.Read(bed.Root+"/stderr"), "port 3000 is not published") })
		stop()
	})
}

func TestThisMachinesLoopback(t *testing.T) {
	if !enterWithCurl(t) {
		return
	}
	netlab.ServeHTTP(netlab.Listen(t, "127.0.0.1:5432"), sayHost)
	const curlCannotConnect = 7
	const fetch = "curl -fsS http://localhost:5432 http://127.0.0.1:5432"
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		for _, flags := range []string{"--forward 5432", "--forward 5432 --domain " + allowed, "--domain 127.0.0.1:5432", "--domain localhost:5432"} {
			bed.Sandboxed(fetch, strings.Fields(flags)...).OK().Prints("localhost:5432\n127.0.0.1:5432\n").Silent()
		}
		bed.Sandboxed(fetch, "--forward", "5433").Exits(curlCannotConnect).Prints("")
		bed.Sandboxed("no_proxy= NO_PROXY= "+fetch, "--domain", "*:5432").Fails().Prints("").Says("--forward 5432")
	})
}

func TestAServerInsideReachesItself(t *testing.T) {
	testbed.Need(t, "node")
	if !enterWithCurl(t) {
		return
	}
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("self.js", `require("http").createServer((_, response) => response.end("me ")).listen(8080, () =>
			require("child_process").spawn("curl", ["-fsS", "localhost:8080", "127.0.0.1:8080", "[::1]:8080", "0.0.0.0:8080",
				require("os").hostname() + ":8080"],
				{stdio: "inherit"}).on("exit", process.exit))`)
		bed.Sandboxed("node self.js", "--domain", allowed+":8080").OK().Prints("me me me me me ").Silent()
	})
}

func TestBytesSentJustBeforeTheEndArrive(t *testing.T) {
	if !netlab.Enter(t) {
		return
	}
	heard := make(chan string, 1)
	netlab.Serve(netlab.Listen(t, netlab.Address+":2003"), func(conn net.Conn) {
		all, _ := io.ReadAll(conn)
		heard <- string(all)
	})
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Paddock("run", "--domain", allowed+":2003", "--", "bash", "-c", "echo last words >/dev/tcp/"+allowed+"/2003").OK()
		testbed.Eventually(t, "the connection", func() bool { return len(heard) > 0 })
		if got := <-heard; got != "last words\n" {
			t.Errorf("the server heard %q", got)
		}
	})
}

func TestALocalRegistryNeedsNoFlag(t *testing.T) {
	testbed.Need(t, "npm")
	if !netlab.Enter(t) {
		return
	}
	netlab.ServeHTTP(netlab.Listen(t, "127.0.0.1:4873"), func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"name":"local","dist-tags":{"latest":"1.2.3"},"versions":{"1.2.3":{"name":"local","version":"1.2.3"}}}`)
	})
	t.Setenv("npm_config_registry", "")
	check(t, os.Unsetenv("npm_config_registry"))
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bed.Write("~/.npmrc", "registry=http://localhost:4873/\n")
		bed.Paddock("run", "--", "npm", "view", "local", "version").OK().Prints("1.2.3\n")
	})
}
