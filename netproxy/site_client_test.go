package netproxy

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"testing"
)

func TestASiteCannotSendPaddockToAMorePrivatePlace(t *testing.T) {
	addresses := map[string]string{"public": "93.184.216.34", "private": "10.0.0.1", "loopback": "127.0.0.1", "metadata": "169.254.169.254"}
	targets := strings.Fields(`https://login.public.test http://login.public.test https://login.private.test https://login.loopback.test
		https://login.metadata.test https://169.254.169.254 https://10.0.0.1 http://localhost:9 https://[::1]:9 file:///etc/passwd`)
	for site, want := range map[string]string{
		"https://mcp.public.test":  "https://login.public.test",
		"https://mcp.private.test": "https://login.public.test https://login.private.test https://10.0.0.1",
		"http://localhost:8":       "https://login.public.test https://login.private.test https://10.0.0.1 http://localhost:9 https://[::1]:9",
	} {
		parsed, _ := url.Parse(site)
		client, err := NewSiteClient(parsed, nil)
		if err != nil {
			t.Fatal(err)
		}
		errDialled := errors.New("dialled")
		client.server.dial = func(context.Context, string, string) (net.Conn, error) { return nil, errDialled }
		client.server.lookup = func(_ context.Context, _, name string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr(addresses[strings.Split(name, ".")[1]])}, nil
		}
		var reached []string
		for _, target := range targets {
			request, _ := http.NewRequest(http.MethodGet, target, nil)
			if _, err := client.RoundTrip(request); strings.Contains(err.Error(), errDialled.Error()) { //nolint:bodyclose // nothing answers
				reached = append(reached, target)
			}
		}
		if got := strings.Join(reached, " "); got != want {
			t.Errorf("%s reaches %s", site, got)
		}
	}
}
