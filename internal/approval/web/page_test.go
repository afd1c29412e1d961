package web

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"paddock/internal/approval"
	"paddock/internal/audit"
	"paddock/internal/test/testbed"
	"paddock/internal/ui"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type site struct {
	t            *testing.T
	dir, address string
	log          *audit.Log
}

func newSite(t *testing.T) site {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	free.Close()
	t.Setenv("PADDOCK_APPROVE_HOST", "")
	t.Setenv("PADDOCK_APPROVE_URL", "")
	t.Setenv("PADDOCK_APPROVE_PORT", fmt.Sprint(free.Addr().(*net.TCPAddr).Port))
	s := site{t: t, dir: t.TempDir(), address: free.Addr().String()}
	s.log, err = audit.Open(s.dir)
	check(t, err)
	return s
}

func (s site) signIn() (server *Server, token string) {
	server, signInURL, err := SignIn(s.dir, s.log)
	check(s.t, err)
	s.t.Cleanup(func() { server.Close() })
	_, token, _ = strings.Cut(signInURL, "/?token=")
	return server, token
}

// send makes a request such as "POST /path BODY". Each header is "Name: value".
func (s site) send(line string, headers ...string) (status int, body string) {
	parts := strings.SplitN(line+" ", " ", 3)
	request, err := http.NewRequest(parts[0], "http://"+s.address+parts[1], strings.NewReader(parts[2]))
	check(s.t, err)
	request.Close = true
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	response, err := http.DefaultClient.Do(request)
	check(s.t, err)
	defer response.Body.Close()
	if response.Header.Get("Content-Security-Policy") == "" || response.Header.Get("Set-Cookie") != "" {
		s.t.Errorf("%s: %v", line, response.Header)
	}
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

func bearer(token string) string { return "Authorization: Bearer " + token }

func TestOnlyTheUserGetsIn(t *testing.T) {
	s := newSite(t)
	t.Setenv("PADDOCK_APPROVE_URL", "HTTPS://Approve.example.test:443/paddock")
	server, token := s.signIn()
	queue, err := approval.Open(s.dir, s.log)
	check(t, err)
	defer queue.Close()
	request, _, err := queue.Hold(approval.Call{Server: "files", Tool: "private_tool"})
	check(t, err)
	call := "/api/calls/" + request.ID
	for _, line := range []string{
		"POST " + call + "/approve", "POST " + call + "/reject", "GET " + call, "GET /api/pending", "GET /api/audit",
		"GET /api/pending?token=" + token, "GET /x/../api/pending", "GET /api%2Fpending",
	} {
		for _, headers := range [][]string{
			{}, {bearer("")}, {bearer(token + "x")}, {bearer(token[:8])}, {"Cookie: token=" + token},
			{bearer(token), "Origin: https://other.example.test"}, {bearer(token), "Origin: null"}, {bearer(token), "Origin: http://127.0.0.1:3000"},
			{bearer(token), "Host: rebound.example.test", "Origin: http://rebound.example.test"},
		} {
			if status, body := s.send(line, headers...); status != 401 && status != 403 || strings.Contains(body, "private_tool") {
				t.Errorf("%s %q: %d %s", line, headers, status, body)
			}
		}
	}
	if status, body := s.send("GET /"); status != 200 || strings.Contains(body+server.URL(), token) {
		t.Errorf("the page: %d", status)
	}
	for _, step := range []struct {
		line, origin string
		status       int
	}{
		{"GET " + call + "/approve", "", 405},
		{"POST " + call + "/reject {", "", 400},
		{"POST " + call + `/reject {"reason":"` + strings.Repeat("x", 2000) + `"}`, "", 400},
		{"POST /api/calls/absent/approve", "", 404},
		{"GET /api/audit?decision=maybe", "", 400},
		{"GET /api/audit?period=soon", "", 400},
		{"GET /api/audit?before=-1", "", 400},
		{"GET /api/audit?period=2000000h&q=%22%00*", "", 200},
		{"GET /api/pending", "https://approve.example.test", 200},
		{"POST " + call + "/approve", "http://" + s.address, 200},
		{"POST " + call + "/approve", "", 409},
	} {
		if status, body := s.send(step.line, bearer(token), "Origin: "+step.origin); status != step.status {
			t.Errorf("%.80s: %d %s", step.line, status, body)
		}
	}
}

func TestTheTokenSurvivesATakeOverAndNothingElse(t *testing.T) {
	s := newSite(t)
	first, token := s.signIn()
	second, same := s.signIn()
	if !first.Serving() || second.Serving() || same != token {
		t.Fatal("the second server did not stand by")
	}
	check(t, first.Close())
	testbed.Eventually(t, "the take-over", second.Serving)
	if status, _ := s.send("GET /api/pending", bearer(token)); status != 200 {
		t.Fatal(status)
	}
	check(t, second.Close())
	s.signIn()
	if status, _ := s.send("GET /api/pending", bearer(token)); status != 401 {
		t.Fatalf("a token from before the port was free gets %d", status)
	}
}

func TestAStrangerOnThePortGetsNoToken(t *testing.T) {
	s := newSite(t)
	stranger, err := net.Listen("tcp", s.address)
	check(t, err)
	defer stranger.Close()
	if _, signInURL, err := SignIn(s.dir, s.log); err == nil || !strings.Contains(err.Error(), "in use") {
		t.Fatal(signInURL, err)
	}
	warned := make(chan error, 1)
	server, err := start(s.dir, s.log, func(err error) { warned <- err })
	check(t, err)
	defer server.Close()
	portWasTaken, _ := server.token.read()
	if err := <-warned; !strings.Contains(err.Error(), "in use") {
		t.Fatal(err)
	}
	stranger.Close()
	testbed.Eventually(t, "the port", server.Serving)
	if status, _ := s.send("GET /api/pending", bearer(portWasTaken)); status != 401 {
		t.Fatal(status)
	}
}

func TestTheHintNamesTheSettingAtFault(t *testing.T) {
	for cause, want := range map[error]string{syscall.EADDRINUSE: "_PORT", syscall.EACCES: "_PORT", syscall.EADDRNOTAVAIL: "_HOST"} {
		if hint := ui.Hints(unavailable(&net.OpError{Op: "listen", Err: cause}))[0]; !strings.Contains(hint, want) {
			t.Errorf("%v: %s", cause, hint)
		}
	}
}

func TestSettings(t *testing.T) {
	for setting, want := range map[string]string{
		"PORT=": "http://127.0.0.1:8787/", "PORT= 9000\r": "http://127.0.0.1:9000/", "PORT=80": "http://127.0.0.1/",
		"HOST=[::1]": "http://[::1]:8787/", "HOST=0.0.0.0": "http://127.0.0.1:8787/", "HOST=LocalHost": "http://localhost:8787/",
		"URL=https://a.example.test/x": "https://a.example.test/x/",
		"PORT=0":                       "", "PORT=65536": "", "PORT=http": "", "HOST=localhost:80": "", "HOST=http://a": "", "HOST=[]": "",
		"URL=a.example.test": "", "URL=javascript:x": "", "URL=http://a/?b": "", "URL=http://u:p@a": "",
	} {
		t.Run(setting, func(t *testing.T) {
			name, value, _ := strings.Cut(setting, "=")
			for _, other := range []string{"HOST", "PORT", "URL"} {
				t.Setenv("PADDOCK_APPROVE_"+other, "")
			}
			t.Setenv("PADDOCK_APPROVE_"+name, value)
			got, err := readSettings()
			if err != nil && (want != "" || !strings.Contains(err.Error(), name)) || err == nil && got.url.String() != want {
				t.Fatal(got, err)
			}
		})
	}
}

func TestAChartCoversItsPeriodInFewRoundSteps(t *testing.T) {
	// Berlin's clocks change on 29 March and 25 October. Santiago's skip the midnight of 6 September.
	for _, name := range []string{"UTC", "Asia/Kolkata", "Asia/Kathmandu", "Europe/Berlin", "America/Santiago"} {
		zone, err := time.LoadLocation(name)
		check(t, err)
		for _, date := range []string{"2026-03-29", "2026-09-06", "2026-10-25"} {
			now, err := time.ParseInLocation(time.DateTime, date+" 14:37:05", zone)
			check(t, err)
			for period := time.Second; period < 20*365*day; period += period / 3 {
				c := chartSteps(now, period)
				if c.Starts[0] > now.Add(-period).Unix() || len(c.Starts) > maxBars+2 || c.Starts[len(c.Starts)-1]+c.Step+3600 <= now.Unix() {
					t.Fatalf("%v before %v: %+v", period, now, c)
				}
				for _, second := range c.Starts {
					start := time.Unix(second, 0).In(zone)
					firstOfDay := start.Add(-time.Second).Day() != start.Day()
					if clock := int64(start.Hour()*3600 + start.Minute()*60 + start.Second()); clock%c.Step != 0 && !firstOfDay {
						t.Fatalf("a step of %d s begins at %v", c.Step, start)
					}
				}
			}
		}
	}
}
