package mcp_test

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"paddock/internal/test/testbed"
)

func TestASlowClientGetsTheLastReply(t *testing.T) {
	t.Parallel()
	const size = 4 << 20
	server := fmt.Sprintf(`read request; printf '{"jsonrpc":"2.0","id":1,"result":{"text":"'; head -c %d /dev/zero | tr '\0' x; echo '"}}'`, size)
	// The pause below is far longer than the time that a server gets after stdin has closed.
	for name, closesStdin := range map[string]bool{"the server ends first": false, "the client closes stdin first": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			bed := testbed.New(t)
			script := server
			if closesStdin {
				script += "; cat"
			}
			cmd := bed.Command("paddock", mcpRun(bed, allowAll, nil, "sh", "-c", script)...)
			stdin, err := cmd.StdinPipe()
			check(t, err)
			stdout, err := cmd.StdoutPipe()
			check(t, err)
			check(t, cmd.Start())
			fmt.Fprintln(stdin, `{"jsonrpc":"2.0","id":1,"method":"ping"}`)
			_, err = io.CopyN(io.Discard, stdout, 1)
			check(t, err)
			if closesStdin {
				stdin.Close()
			}
			time.Sleep(8 * time.Second)
			rest, err := io.ReadAll(stdout)
			check(t, err)
			check(t, cmd.Wait())
			if !strings.HasSuffix(string(rest), strings.Repeat("x", size)+"\"}}\n") {
				t.Errorf("got %d bytes", len(rest))
			}
		})
	}
}
