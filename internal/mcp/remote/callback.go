package remote

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"

	"paddock/internal/ui"
)

// callback is the page on loopback to which the service sends the user's browser back.
type callback struct {
	url      string
	listener net.Listener
}

func listenForCallback(port uint16) (*callback, error) {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return nil, ui.Hint(err, "free that port, or name another with --callback-port")
	}
	return &callback{url: "http://" + listener.Addr().String() + "/callback", listener: listener}, nil
}

func (c *callback) close() { c.listener.Close() }

// await opens a link, and returns what the browser brings back. Any web page can send a browser to the callback, so a
// request without the link's state is ignored.
func (c *callback) await(ctx context.Context, link *url.URL, browser Browser) (*auth.AuthorizationResult, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, browserTimeout, fmt.Errorf("the browser did not come back in %v", browserTimeout))
	defer cancel()
	returned := make(chan url.Values, 1)
	accept := func(query url.Values) bool {
		if subtle.ConstantTimeCompare([]byte(query.Get("state")), []byte(link.Query().Get("state"))) != 1 {
			return false
		}
		select {
		case returned <- query:
		default:
		}
		return true
	}
	server := &http.Server{ReadHeaderTimeout: requestTimeout, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Content-Type", "text/plain; charset=utf-8"); !accept(r.URL.Query()) {
			http.Error(w, "This is not the answer to the login that paddock is waiting for.", http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "paddock has the service's answer. Close this tab, and look at your terminal.")
	})}
	go func() { _ = server.Serve(c.listener) }()
	defer func() {
		closing, cancel := context.WithTimeout(ctx, time.Second) // for the page to reach the browser
		defer cancel()
		_ = server.Shutdown(closing)
	}()
	browser.Open(link.String())
	for {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case line := <-browser.Pasted:
			if pasted, err := url.Parse(strings.TrimSpace(line)); err != nil || !accept(pasted.Query()) {
				ui.Say("that is not the address that the service sent your browser to; it begins with %s", c.url)
			}
		case query := <-returned:
			if query.Get("code") == "" {
				return nil, errors.New(strings.TrimSpace(fmt.Sprintf("the service refused: %.100s %.300s", query.Get("error"), query.Get("error_description"))))
			}
			return &auth.AuthorizationResult{Code: query.Get("code"), State: query.Get("state"), Iss: query.Get("iss")}, nil
		}
	}
}
