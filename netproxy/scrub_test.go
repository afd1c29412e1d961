package netproxy

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"paddock/internal/test/netlab"
)

func TestASecretIsHiddenWhereverReadsSplitIt(t *testing.T) {
	hidden := hiddenSecrets{byHost: map[host]secretForms{}}
	hidden.add(host{}, []string{realToken})
	text := "real-01 " + realToken + realToken + " real-0123"
	for _, user := range []string{"a:", "ab:", "abc:"} {
		text = base64.StdEncoding.EncodeToString([]byte(user+realToken)) + " " + text
	}
	want := hidden.of(host{}).maskText(text)
	if strings.Count(want, strings.Repeat("*", len(realToken))) != 5 || !strings.HasSuffix(want, " real-0123") {
		t.Fatalf("masked as %q", want)
	}
	for size := 1; size <= len(text); size++ {
		body, got := &scrubber{secrets: hidden.of(host{}), source: strings.NewReader(text), response: &http.Response{}}, ""
		for buffer := make([]byte, size); ; {
			n, err := body.Read(buffer)
			if got += string(buffer[:n]); err != nil {
				break
			}
		}
		shown := 0
		for n := range min(len(got), len(want)) {
			if got[n] != want[n] && (got[n] != text[n] || want[n] != '*') {
				t.Fatalf("reads of %d gave %q", size, got)
			} else if got[n] != want[n] {
				shown++
			}
		}
		if len(got) != len(want) || shown > 5*maxUnheld {
			t.Errorf("reads of %d gave %q", size, got)
		}
	}
}

func TestAnInspectedStreamIsNotHeldBack(t *testing.T) {
	eachClient(t, func(t *testing.T, useProxy, http2 bool) {
		r := newInspectRig(t, downloadsWithToken)
		r.https(r.publicCA, func(w http.ResponseWriter, request *http.Request) {
			fmt.Fprintf(w, "data: %s\n", request.Header.Get("Authorization"))
			_ = http.NewResponseController(w).Flush()
			<-request.Context().Done()
		})
		response, err := r.client(useProxy, http2).Get("https://api.example.com/events")
		check(t, err)
		defer response.Body.Close()
		line, err := bufio.NewReader(response.Body).ReadString('\n')
		check(t, err)
		has(t, line, "data: Bearer ****")
	})
}

func TestAnInspectedWebSocket(t *testing.T) {
	r := newInspectRig(t, downloadsWithToken)
	r.https(r.publicCA, func(w http.ResponseWriter, request *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.1 101 OK\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n%s%s ",
			request.Header.Get("Sec-WebSocket-Extensions"), request.Header.Get("Authorization"))
		_, _ = io.Copy(conn, conn)
	})
	request, _ := http.NewRequest("GET", "https://api.example.com/socket", nil)
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"websocket"}, "Sec-Websocket-Extensions": {"permessage-deflate"}}
	response, err := r.client(true, false).Transport.RoundTrip(request)
	check(t, err)
	defer response.Body.Close()
	// The message ends as the secret begins, and nothing follows it.
	fmt.Fprint(response.Body.(io.Writer), "here")
	want := "Bearer " + strings.Repeat("*", len(realToken)) + " here"
	got := make([]byte, len(want))
	_, err = io.ReadFull(response.Body, got)
	check(t, err)
	has(t, string(got), want)
}

func TestAnInspectedHostBehindTheUsersProxy(t *testing.T) {
	r := newInspectRig(t, func(*Exchange) error { return nil }, func(c *Config) { c.Environ = []string{"ALL_PROXY=http://me:pw@proxy.test:3128"} })
	r.https(r.publicCA, echoToken)
	server, proxy := r.servers[":443"], netlab.Listen(t, "127.0.0.1:0")
	r.at(":443", "")
	r.at(":3128", proxy.Addr().String())
	netlab.ServeHTTP(proxy, func(w http.ResponseWriter, request *http.Request) {
		if request.Method != http.MethodConnect {
			fmt.Fprint(w, request.RequestURI, " ", request.Header.Get("Proxy-Authorization") != "")
			return
		}
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		if conn, err := net.Dial("tcp", server); err == nil {
			defer conn.Close()
			fmt.Fprint(client, tunnelEstablished)
			go func() { _, _ = io.Copy(client, conn) }()
			_, _ = io.Copy(conn, client)
		}
	})
	client := r.client(true, true)
	has(t, fetch(client, "GET", "https://api.example.com/a"), "200 HTTP/2.0 /a")
	has(t, fetch(client, "GET", "http://api.example.com/a"), "200 http://api.example.com/a true")
	same(t, "lookups", snapshot(r.rig, &r.lookups))
}
