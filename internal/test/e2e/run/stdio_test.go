package run_test

import (
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

// withAndWithout runs a shell script in which $RUN stands for `paddock run --`, and then with $RUN empty.
// Each time ~/f starts with three lines.
func withAndWithout(bed *testbed.Bed, script string) (sandboxed, plain testbed.Result) {
	bed.T.Helper()
	const reset = `rm -f ~/f; printf 'one\ntwo\nthree\n' >~/f; chmod 644 ~/f; touch -d @1000 ~/f; `
	return bed.Sh(reset + "RUN='paddock run --quiet --'; " + script), bed.Sh(reset + "RUN=; " + script)
}

func TestAFileOnStdinCannotBeChanged(t *testing.T) {
	const state, untouched = `; cat ~/f; stat -c '%a %Y' ~/f`, "one\ntwo\nthree\n644 1000\n"
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		for _, change := range []string{"echo x >/proc/self/fd/0", "echo x >>/dev/stdin", "truncate -s0 /dev/fd/0", "chmod 666 /dev/stdin", "touch /dev/stdin"} {
			sandboxed, plain := withAndWithout(bed, "$RUN sh -c '"+change+"' <~/f"+state)
			sandboxed.Prints(untouched).Says("Read-only file system")
			if plain.Silent().Stdout == untouched {
				t.Errorf("%q changes nothing without a sandbox", change)
			}
		}
		// The name by which the file was opened is gone, so paddock cannot mount it.
		sandboxed, plain := withAndWithout(bed, `ln ~/f ~/g; { rm ~/g; $RUN sh -c 'head -n1; echo x >/dev/stdin || echo x >&0'; cat; } <~/g`+state)
		sandboxed.Prints("one\ntwo\nthree\n" + untouched)
		plain.Shows("one\nx\n")
	})
}

func TestRedirectedFilesBehaveAsWithNoSandbox(t *testing.T) {
	eachBuilder(t, func(t *testing.T, bed *testbed.Bed) {
		for _, script := range []string{
			`($RUN head -n1; cat) <~/f`,
			`(read -r line; $RUN head -n1; echo -; cat) <~/f`,
			`while read -r line; do $RUN echo "got $line"; done <~/f`,
			`$RUN sh -c 'stat -Lc "%F %s" /dev/stdin; tail -c3; cat /dev/stdin' <~/f`,
			`$RUN head -c5 </proc/self/status; $RUN cat </dev/null; $RUN head -c3 </dev/zero`,
			`$RUN sh -c 'echo x >&0' <>~/f; cat ~/f`,
			`$RUN sh -c 'echo x >/dev/stdout; test -f /dev/stdout' >~/f && cat ~/f`,
			`{ echo first; $RUN sh -c 'echo a; echo b >&2; echo c'; echo last; } >~/f 2>&1; cat ~/f`,
			`$RUN sh -c 'echo a >>/dev/stdout; seq 500000' >>~/f; cksum <~/f`,
		} {
			sandboxed, plain := withAndWithout(bed, script)
			sandboxed.OK().Silent().Prints(plain.OK().Stdout)
		}
	})
}

func TestEarlierOutputCannotBeReadOrErased(t *testing.T) {
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		for _, fd := range []string{"1", "2"} {
			forFD := strings.NewReplacer("FD", fd).Replace
			sandboxed, plain := withAndWithout(bed, forFD(`$RUN sh -c 'echo x >/dev/fd/FD' FD>>~/f; cat ~/f`))
			sandboxed.Prints("one\ntwo\nthree\nx\n")
			plain.Prints("x\n")

			sandboxed, plain = withAndWithout(bed, forFD(`$RUN dd if=/dev/fd/FD iflag=nonblock of=seen status=none FD>>~/f; cat seen`))
			sandboxed.Prints("")
			plain.Shows("one")
		}
	})
}

func TestLostOutputFailsTheRun(t *testing.T) {
	// ulimit counts blocks of 512 bytes.
	testbed.New(t).Sh(`ulimit -f 1000; paddock run -- head -c 600000 /dev/zero >>~/f`).Exits(125).Says("cannot write the command's stdout")
}

func TestADirectoryOnStdinIsRefused(t *testing.T) {
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		sandboxed, plain := withAndWithout(bed, `$RUN cat /dev/stdin/../f <.`)
		sandboxed.Exits(125).Prints("").Says("stdin: it is a directory", "--ro")
		plain.OK().Shows("one")
	})
}

func TestAnMCPServerCannotChangeTheClientsFiles(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		const request = `{"jsonrpc":"2.0","id":1,"method":"ping"}` + "\n"
		bed.Write("~/requests", request)
		bed.Write("~/replies", "earlier\n")
		bed.Write("~/log", "earlier\n")
		bed.Write("~/policy.yaml", "rules: []\n")
		const server = `read -r line; : >/dev/stdin; echo logged >/dev/stderr; echo "{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}" >/dev/stdout`
		bed.Sh(`paddock mcp run --policy ~/policy.yaml -- sh -c '`+server+`' <~/requests >>~/replies 2>>~/log; cat ~/requests ~/replies ~/log`).
			Shows(request+"earlier\n{", `"result":{}`, "earlier\nlogged\n")
	})
}

func TestADescriptorThatAnArgumentNamesIsPassedIn(t *testing.T) {
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		for _, script := range []string{
			`bash -c '$0 paste <(echo a) <(echo b)' "$RUN"`,
			`bash -c '$0 grep --file=<(echo two) <(cat ~/f)' "$RUN"`,
			`bash -c '$0 cp <(echo a) >(tr a b)' "$RUN" | cat`,
			`$RUN cat /proc/self/fd/3 /dev/fd/9 /dev/fd/3 3<~/f 9<~/f`,
		} {
			sandboxed, plain := withAndWithout(bed, script)
			sandboxed.OK().Silent().Prints(plain.OK().Stdout)
		}
		// It is protected as stdin is.
		sandboxed, plain := withAndWithout(bed, `$RUN truncate -s4 /dev/fd/5 5<~/f; cat ~/f`)
		sandboxed.Prints("one\ntwo\nthree\n").Says("Read-only file system")
		plain.Prints("one\n")
		bed.Sh(`paddock run -- ls /dev/fd/5 5<~`).Exits(125).Says("file descriptor 5: it is a directory")
		// paddock has files of its own under some of these numbers.
		sandboxed, plain = withAndWithout(bed, `$RUN readlink $(seq -f /dev/fd/%g 3 20) | wc -l`)
		sandboxed.Silent().Prints(plain.Stdout)
	})
}
