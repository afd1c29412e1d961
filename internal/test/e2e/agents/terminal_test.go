package agents

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

var escapes = regexp.MustCompile(`\x1b(\[[0-9;?<>=$ ]*[a-zA-Z]|\][^\a\x1b]*(\a|\x1b\\))|\s`)

// screen is a full-screen program, which may draw the space between two words by moving the cursor.
type screen struct {
	*testbed.Terminal
	t    *testing.T
	seen int
}

func (s *screen) expect(text string) {
	s.t.Helper()
	testbed.Eventually(s.t, text, func() bool {
		return strings.Contains(escapes.ReplaceAllString(s.Output()[s.seen:], ""), strings.ReplaceAll(text, " ", ""))
	})
}

// press waits first, because these programs drop keys that come as a dialog opens, and take fast ones for a paste.
func (s *screen) press(keys string) {
	time.Sleep(1500 * time.Millisecond)
	s.seen = len(s.Output())
	s.Type(keys)
}

// approveWaiting answers the one question that waits in the queue.
func approveWaiting(bed *testbed.Bed, about string) {
	bed.T.Helper()
	var report struct{ Waiting []struct{ ID, Target string } }
	testbed.Eventually(bed.T, "a question about "+about, func() bool {
		return json.Unmarshal([]byte(bed.Paddock("allow", "--waiting", "--json").OK().Stdout), &report) == nil && len(report.Waiting) > 0
	})
	if len(report.Waiting) != 1 || !strings.HasPrefix(report.Waiting[0].Target, about) {
		bed.T.Fatalf("want one question about %s, and have %v", about, report.Waiting)
	}
	bed.Paddock("mcp", "approve", report.Waiting[0].ID).OK()
}

func TestAnAgentInItsFullScreenInterface(t *testing.T) {
	l := enterLab(t)
	if l == nil {
		return
	}
	l.mux.HandleFunc("/docs", answer("from the new host"))
	l.each(t, func(t *testing.T, a agent, bed *testbed.Bed) {
		var command string
		var dialogs [][2]string // what the first start asks, and the keys that answer
		switch a.name {
		case "claude":
			command = "--permission-mode default --allowedTools Bash"
			dialogs = [][2]string{{"Dark mode", "\r"}, {"use this API key", "\x1b[A"}, {"", "\r"}, {"Press Enter", "\r"}, {"trust this folder", "\x1b[B"}, {"", "\r"}, {"shortcuts", ""}}
		case "codex":
			bed.Setenv("OPENAI_API_KEY", apiKey)
			bed.Sandboxed("printenv OPENAI_API_KEY | codex login --with-api-key", "--profile=agent/codex").OK()
			command, dialogs = "-m gpt-5.2", [][2]string{{"trust", "\r"}, {"gpt-5.2", ""}}
		case "gemini":
			command, dialogs = "-m gemini-2.5-flash --yolo --skip-trust", [][2]string{{"API Key", "\r"}, {"Enter Gemini API Key", "\r"}, {"Type your message", ""}}
		case "opencode":
			command, dialogs = "-m anthropic/claude-sonnet-4-5", [][2]string{{"Ask anything", ""}}
		}
		port := 4100 + len(a.name)
		bed.Write("work.sh", fmt.Sprintf(`curl -s https://%s/docs > fetched
			timeout 100 node -e 'http.createServer((_, r) => r.end("from the dev server", process.exit)).listen(%d)'`, netlab.Allowed, port))
		l.script(toolCall{argument: "sh work.sh"})
		s := &screen{Terminal: bed.Shell(), t: t}
		s.Type(testbed.Binary + " run -- " + a.name + " " + command + "\n")
		for _, dialog := range dialogs {
			s.expect(dialog[0])
			s.press(dialog[1])
		}
		s.press("\x1b[200~pasted-one\npasted-two\x1b[201~")
		s.expect("pasted-two")
		s.press("")
		s.Resize(40, 120)
		s.expect("pasted-one")
		s.press("\r")

		approveWaiting(bed, netlab.Allowed)
		testbed.Eventually(t, "the dev server", func() bool {
			response, err := http.Get(fmt.Sprint("http://127.0.0.1:", port))
			if err != nil {
				return false
			}
			defer response.Body.Close()
			page, _ := io.ReadAll(response.Body)
			return string(page) == "from the dev server"
		})
		s.expect(finished)
		if bed.Read("fetched") != "from the new host" || !l.hasSeen(`pasted-one\npasted-two`) || !l.keys[apiKey] {
			t.Errorf("fetched %q, with the keys %v", bed.Read("fetched"), l.keys)
		}
		s.press("\x03")
		for range 2 { // some want it twice
			time.Sleep(300 * time.Millisecond)
			s.Type("\x03")
		}
		s.expect("outer$")
		if !regexp.MustCompile(`\x1b\[[0-9;]*38;[25];`).MatchString(s.Output()) || strings.Contains(s.Output(), "paddock:") {
			t.Error("there were no colours, or paddock had something to say")
		}
	})
}
