package network

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"testing"

	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const (
	allowed = netlab.Allowed
	other   = netlab.Other
)

// site is a web server for both names, on ports 80 and 443.
type site struct {
	tls    *tls.Config
	bundle string
}

func newSite(t *testing.T, handler http.HandlerFunc) site {
	config, bundle := netlab.Certificate(t)
	netlab.ServeHTTP(netlab.Listen(t, netlab.Address+":80"), handler)
	netlab.ServeHTTP(tls.NewListener(netlab.Listen(t, netlab.Address+":443"), config), handler)
	return site{config, bundle}
}

func sayHost(w http.ResponseWriter, request *http.Request) { fmt.Fprintln(w, request.Host) }

// each runs test as each user, whose CA bundle lies in their home, which a sandbox does not otherwise see.
func (s site) each(t *testing.T, test func(t *testing.T, bed *testbed.Bed)) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		bundle := bed.Write("~/certificates/company.pem", s.bundle)
		for _, name := range []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO"} {
			bed.Setenv(name, bundle)
		}
		test(t, bed)
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
