package netproxy

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// Inspection makes paddock read each request to the hosts that a rule matches. It allows nothing: the host must also
// be in Config.Allow. If several match one host, their hooks are called in order, and any of them can refuse.
type Inspection struct {
	Rule Rule
	Hook Hook
	// PlainHTTP lets the hook add credentials to a request that has no TLS. It is for a server that the user named by
	// an http:// URL. Otherwise the command could have the credentials sent in the clear.
	PlainHTTP bool
	// Purpose tells the user what the hook does, as in "downloads only".
	Purpose string
	// WayOut tells the user how to do without the inspection. If it is "", naming the host with --domain does that.
	WayOut string
}

// Hook sees a request before the server does, and stops it by returning an error. One from [Exchange.Refuse] gives the
// client a 403 and reaches Config.OnRefusal. Any other gives it a 502 and reaches Config.OnNotice, so its text must
// hold no secret. A hook is called from many goroutines at once.
type Hook func(*Exchange) error

// Exchange is one request to an inspected host, and its response.
type Exchange struct {
	// URL has the scheme that the client spoke, and the host in its canonical spelling, with no default port. The path
	// and the query are as the client sent them. To judge a request by its path, use Route.
	URL *url.URL
	// Header is what the server will get. A hook may change it.
	Header http.Header

	inspector  *inspector
	request    *http.Request
	target     target
	plainHTTP  bool // Inspection.PlainHTTP of the hook that is running
	onResponse []func(*http.Response) error
}

// Refuse returns the error with which a hook refuses the request. fix is the flags that would allow it, or "".
func (e *Exchange) Refuse(reason, fix string) error { return refuse(e.target, reason, fix) }

// HasBody reports whether the client sends more than a head: a body, or the messages of a WebSocket.
func (e *Exchange) HasBody() bool { return e.request.ContentLength != 0 || isWebSocket(e.Header) }

// Body reads the whole body into memory, and keeps it for the server. It refuses one of more than limit bytes. The
// bytes are as they were sent, so they are compressed if Content-Encoding says so.
func (e *Exchange) Body(limit int64) ([]byte, error) {
	tooLarge := e.Refuse(fmt.Sprintf("the request's body is over %d bytes, which is more than paddock checks", limit), "")
	if e.request.ContentLength > limit {
		return nil, tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(e.request.Body, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(body)) > limit {
		return nil, tooLarge
	}
	e.request.Body = io.NopCloser(bytes.NewReader(body))
	return body, nil
}

// SetCredential sets a header, and hides the secrets in its value as Hide does. It refuses a request without TLS,
// unless the Inspection has PlainHTTP.
func (e *Exchange) SetCredential(name, value string, secrets ...string) error {
	if err := e.checkCanCarryCredentials(); err != nil {
		return err
	}
	e.Hide(secrets...)
	e.Header.Set(name, value)
	return nil
}

func (e *Exchange) checkCanCarryCredentials() error {
	if e.URL.Scheme != "https" && !e.plainHTTP {
		return e.Refuse("credentials are added only to https:// requests", "")
	}
	return nil
}

// Hide overwrites each secret with asterisks in this response and in all later ones from the host, also where it is in
// base64 or has URL or JSON escapes. A secret of fewer than MinSecretBytes is left alone, since ordinary text would
// match it.
func (e *Exchange) Hide(secrets ...string) { e.inspector.hidden.add(e.target.host, secrets) }

// OnResponse has see called with the response before the client gets it. see may change the headers, and its error is
// treated like a hook's. It finds secrets still in place, and response.Request.URL is the Exchange's URL.
func (e *Exchange) OnResponse(see func(response *http.Response) error) {
	e.onResponse = append(e.onResponse, see) //nolint:bodyclose // ReverseProxy closes it
}
