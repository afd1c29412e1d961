package registry

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"paddock/internal/ui"
	"paddock/netproxy"
	"paddock/scanner/secrets"
)

// Inspection returns what makes the proxy apply the host's rules.
func (h Host) Inspection() (netproxy.Inspection, error) {
	rule, err := netproxy.ParseRule(h.Name, netproxy.Tool)
	purpose := "downloads only"
	switch {
	case h.Open:
		purpose = "downloads, with the project's login; all else as it is"
	case len(h.Publishes) > 0:
		purpose = "downloads, and publishing " + strings.Join(h.Publishes, ", ")
	}
	if h.HasLogin() && !h.Open {
		purpose += ", with your login"
	}
	isPlain := func(e Endpoint) bool { return e.Scheme == "http" }
	return netproxy.Inspection{Rule: rule, Hook: h.hook, Purpose: purpose, PlainHTTP: slices.ContainsFunc(h.Endpoints, isPlain)}, err
}

func (h Host) hook(e *netproxy.Exchange) error {
	route, err := e.Route()
	if err != nil {
		return err
	}
	d := h.decide(e.URL.Scheme, route.Method, route.Path)
	reads := route.Method == http.MethodGet || route.Method == http.MethodHead
	if reads && e.HasBody() {
		d = decision{refusal: "has a body, and the registry is download-only"}
	}
	if d.refusal != "" && !h.Open {
		return e.Refuse(fmt.Sprintf("%.10s %.80q %s", route.Method, secrets.Mask(route.Path), d.refusal), "--domain "+ui.Quote(h.Name))
	}
	if isPlaceholder(e.Header.Get("Authorization")) {
		e.Header.Del("Authorization")
	}
	// A login that the tool sends is one that the user passed in, and it wins as it would with no sandbox.
	addsLogin := d.login.IsSet() && e.Header.Get("Authorization") == ""
	e.OnResponse(func(response *http.Response) error {
		if addsLogin || d.inPath.token.IsSet() {
			response.Header.Del("Set-Cookie") // a session would serve the command as well as the login
		}
		if next, err := response.Location(); err == nil && reads && !h.Open && response.StatusCode/100 == 3 {
			if target, isHTTP := ParseEndpoint(next.String()); isHTTP && target.Host != h.Name {
				e.AdmitOnce(next)
			}
		}
		return nil
	})
	d.inPath.restore(e)
	if !addsLogin {
		return nil
	}
	return e.SetCredential("Authorization", d.login.header, d.login.secret)
}

// isPlaceholder also recognises a reference to a variable that the tool did not find, and sent as it is.
func isPlaceholder(authorization string) bool {
	if encoded, isBasic := strings.CutPrefix(authorization, "Basic "); isBasic {
		decoded, _ := base64.StdEncoding.DecodeString(encoded)
		authorization += string(decoded)
	}
	return strings.Contains(authorization, withheldPrefix) || strings.HasPrefix(authorization, "Bearer $")
}

// restore puts the token back into a request's path.
func (t pathToken) restore(e *netproxy.Exchange) {
	if !t.token.IsSet() {
		return
	}
	escaped := strings.SplitAfterN(e.URL.EscapedPath(), "/", strings.Count(t.before, "/")+2)
	rest := escaped[len(escaped)-1] // it keeps the client's escapes
	if start, _ := url.PathUnescape(strings.TrimSuffix(e.URL.EscapedPath(), rest)); start != t.before+t.masked()+"/" {
		return
	}
	e.Hide(t.token.secret)
	e.URL.RawPath = (&url.URL{Path: t.before + t.token.secret + "/"}).EscapedPath() + rest
	e.URL.Path, _ = url.PathUnescape(e.URL.RawPath)
}
