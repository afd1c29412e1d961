package approvals

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"paddock/internal/test/testbed"
)

// firefoxSettings keeps Firefox on this machine. Its services are off, it resolves no name, and whatever it still asks
// for goes to a proxy that refuses. It sends nothing for 127.0.0.1 to a proxy.
const firefoxSettings = `
user_pref("marionette.port", 0);
user_pref("network.proxy.type", 1);
user_pref("network.proxy.http", "127.0.0.1");
user_pref("network.proxy.http_port", %[1]d);
user_pref("network.proxy.ssl", "127.0.0.1");
user_pref("network.proxy.ssl_port", %[1]d);
user_pref("network.proxy.allow_bypass", false);
user_pref("network.proxy.failover_direct", false);
user_pref("network.dns.disabled", true);
user_pref("network.trr.mode", 5);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("browser.newtabpage.enabled", false);
user_pref("dom.push.connection.enabled", false);
`

// firefox is a tab of Firefox, driven over Marionette, its own protocol for WebDriver's commands.
type firefox struct {
	conn   net.Conn
	reader *bufio.Reader
}

func openFirefox(t *testing.T, url string) tab {
	t.Helper()
	testbed.Need(t, "firefox-esr")
	proxy := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(proxy.Close)
	profile := t.TempDir()
	settings := fmt.Appendf(nil, firefoxSettings, proxy.Listener.Addr().(*net.TCPAddr).Port)
	check(t, os.WriteFile(filepath.Join(profile, "user.js"), settings, 0o600))
	cmd := exec.Command("firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile)
	cmd.Env = []string{"HOME=" + profile, "PATH=" + os.Getenv("PATH"), "MOZ_CRASHREPORTER_DISABLE=1"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(t, cmd.Start())
	t.Cleanup(func() { _, _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL), cmd.Wait() })

	var port []byte
	for deadline := time.Now().Add(3 * time.Minute); len(port) == 0; time.Sleep(100 * time.Millisecond) {
		if port, _ = os.ReadFile(filepath.Join(profile, "MarionetteActivePort")); time.Now().After(deadline) {
			t.Fatal("Firefox did not start")
		}
	}
	conn, err := net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(6*time.Minute)))
	f := firefox{conn, bufio.NewReader(conn)}
	_, err = f.receive() // its greeting
	check(t, err)
	_, err = f.command("NewSession", `{}`)
	check(t, err)
	page := tab{t, f}
	page.open(url)
	return page
}

// receive reads one message, which is its length, a colon and JSON.
func (f firefox) receive() ([]byte, error) {
	var size int
	if _, err := fmt.Fscanf(f.reader, "%d:", &size); err != nil {
		return nil, err
	}
	message := make([]byte, size)
	_, err := io.ReadFull(f.reader, message)
	return message, err
}

func (f firefox) command(name, params string) (result json.RawMessage, err error) {
	request := fmt.Sprintf(`[0,1,"WebDriver:%s",%s]`, name, params)
	if _, err := fmt.Fprintf(f.conn, "%d:%s", len(request), request); err != nil {
		return nil, err
	}
	message, err := f.receive()
	if err != nil {
		return nil, err
	}
	var reply [4]json.RawMessage // its type, its id, an error and a result
	if err := json.Unmarshal(message, &reply); err != nil || string(reply[2]) != "null" {
		return nil, fmt.Errorf("%s: %s", name, message)
	}
	return reply[3], nil
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text)
	return quoted
}

func (f firefox) open(url string) error {
	_, err := f.command("Navigate", fmt.Sprintf(`{"url":%s}`, quote(url)))
	return err
}

func (f firefox) eval(expression string) (string, error) {
	result, err := f.command("ExecuteScript", fmt.Sprintf(`{"script":%s,"args":[]}`, quote("return "+expression)))
	var answer struct{ Value string }
	if err == nil {
		err = json.Unmarshal(result, &answer)
	}
	return answer.Value, err
}

func (f firefox) perform(device, actions string) error {
	_, err := f.command("PerformActions", fmt.Sprintf(`{"actions":[{"type":%q,"id":%[1]q,"actions":[%s]}]}`, device, actions))
	return err
}

func (f firefox) clickAt(at point) error {
	return f.perform("pointer", fmt.Sprintf(
		`{"type":"pointerMove","x":%v,"y":%v},{"type":"pointerDown","button":0},{"type":"pointerUp","button":0}`, at.x, at.y))
}

func (f firefox) key(key rune, ctrl bool) error {
	// WebDriver names the keys that type nothing by characters for private use.
	name := strings.NewReplacer(enter, "\ue006", escape, "\ue00c").Replace(string(key))
	actions := fmt.Sprintf(`{"type":"keyDown","value":%s},{"type":"keyUp","value":%[1]s}`, quote(name))
	if ctrl {
		actions = `{"type":"keyDown","value":"\ue009"},` + actions + `,{"type":"keyUp","value":"\ue009"}`
	}
	return f.perform("key", actions)
}
