package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"paddock/internal/mcp/bridge"
	"paddock/netproxy"
	"paddock/scanner/secrets"
)

// expiryMargin renews a token before a request could arrive too late with it.
const expiryMargin = 10 * time.Second

// credentials adds a server's headers and token to the bridge's requests.
type credentials struct {
	Login

	mu     sync.Mutex
	grant  *grant    // nil if the user has not signed in
	loaded time.Time // when the record had last changed as grant was read
}

// Inspection allows the server's host, and adds the credentials to each request for it.
func (l Login) Inspection() (netproxy.Inspection, error) {
	u := l.Server.URL
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	rule, err := netproxy.ParseRule(strings.TrimSuffix(u.Host, ":"+u.Port())+":"+port, netproxy.User)
	c := &credentials{Login: l}
	return netproxy.Inspection{Rule: rule, Hook: c.add, PlainHTTP: u.Scheme == "http", Purpose: "the remote MCP server"}, err
}

func (c *credentials) add(e *netproxy.Exchange) error {
	u := c.Server.URL
	if e.URL.Scheme != u.Scheme {
		return e.Refuse("the server's URL has another scheme", "")
	}
	if e.URL.RawQuery == "" && strings.TrimSuffix(e.URL.Path, "/") == strings.TrimSuffix(u.Path, "/") {
		e.URL.RawQuery = u.RawQuery
	}
	for name := range c.Server.Header {
		value := c.Server.Header.Get(name)
		// Other values, such as a project's name, rightly come back in results.
		if name == "Authorization" || name == "Cookie" || secrets.IsSecretName(strings.ToUpper(name)) || secrets.Mask(value) != value {
			e.Hide(value[strings.LastIndexByte(value, ' ')+1:])
		}
		e.Header.Set(name, value)
	}
	var token string
	var failure error
	if c.Server.Header.Get("Authorization") == "" {
		// Without a token the request still goes out, so that the server says whether it needs one.
		if token, failure = c.token(""); token != "" {
			e.Hide(token)
			e.Header.Set("Authorization", "Bearer "+token)
		}
	}
	e.OnResponse(func(response *http.Response) error {
		response.Header.Del(bridge.RetryHeader)
		response.Header.Del(bridge.ProblemHeader)
		if problem := c.explain(response, token, failure); problem != "" {
			response.Header.Set(bridge.ProblemHeader, strings.Join(strings.Fields(problem), " "))
		}
		return nil
	})
	return nil
}

// explain says why the server has refused a request for its credentials, or returns "". It first tries to renew them.
// failure is the reason, if any, why the request had no token.
func (c *credentials) explain(response *http.Response, sent string, failure error) string {
	lacksScope := response.StatusCode == http.StatusForbidden && challenged(response, "error") == "insufficient_scope"
	if response.StatusCode != http.StatusUnauthorized && !lacksScope {
		return ""
	}
	if c.Server.Header.Get("Authorization") != "" {
		return fmt.Sprintf("the remote server %s refused its Authorization header (HTTP %d). Ask the user to check that token", c.Name, response.StatusCode)
	}
	state := "needs a login"
	switch {
	case lacksScope:
		state = "needs more permissions than the user has given"
	case failure != nil:
		state = fmt.Sprintf("needs a login, and the stored one cannot be used (%v)", failure)
	case sent != "":
		state = "refused the stored login, which has expired or was revoked"
		if renewed, _ := c.token(sent); renewed != "" {
			response.Header.Set(bridge.RetryHeader, "1")
		}
	}
	// This tells `paddock mcp login` the URL that belongs to the name, and what to ask for.
	err := c.update(func(stored *record) error {
		const maxScopes = 200
		if wanted := strings.Fields(challenged(response, "scope")); lacksScope && len(stored.Scopes)+len(wanted) <= maxScopes {
			stored.Scopes = union(stored.Scopes, wanted)
		}
		return nil
	})
	if err != nil {
		state += fmt.Sprintf(", and paddock cannot keep one (%v)", err)
	}
	return fmt.Sprintf("the remote server %s %s. Ask the user to run `%s%s` in a terminal", c.Name, state, LoginCommand, c.Name)
}

// LoginCommand is followed by a server's name.
const LoginCommand = "paddock mcp login "

// challenged returns a parameter of a response's WWW-Authenticate header, or "".
func challenged(response *http.Response, parameter string) string {
	challenges, _ := oauthex.ParseWWWAuthenticate(response.Header.Values("WWW-Authenticate"))
	for _, challenge := range challenges {
		if value := challenge.Params[parameter]; value != "" {
			return value
		}
	}
	return ""
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func (g *grant) serves(refused string) bool {
	return g.AccessToken != refused && (g.Expiry.IsZero() || time.Until(g.Expiry) > expiryMargin || g.RefreshToken == "")
}

// token returns an access token other than the one that the server has refused, or "" if the user has not signed in. A
// login or a logout takes effect at the next request.
func (c *credentials) token(refused string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if changed := c.changed(); !changed.Equal(c.loaded) || c.grant == nil && !changed.IsZero() {
		stored, err := c.read()
		if c.grant = nil; err == nil {
			c.grant, err = c.grantIn(stored)
		}
		if c.loaded = changed; err != nil {
			return "", err
		}
	}
	if c.grant == nil {
		return "", nil
	}
	if !c.grant.serves(refused) {
		if err := c.update(func(stored *record) error { return c.renew(stored, refused) }); err != nil {
			return "", err
		}
	}
	return c.grant.AccessToken, nil
}

var errExpired = errors.New("it has expired")

// renew gets a new access token, unless another process has just done so.
func (c *credentials) renew(stored *record, refused string) error {
	old, err := c.grantIn(*stored)
	switch {
	case err != nil:
		return err
	case old != nil && old.serves(refused):
		c.grant = old
		return nil
	case old == nil || old.RefreshToken == "":
		return errExpired
	}
	client, _, err := c.Server.oauthClient()
	if err != nil {
		return err
	}
	// The library's own refresh cannot name the resource, which the MCP spec demands. This type takes any grant.
	request := clientcredentials.Config{
		ClientID: old.ClientID, ClientSecret: old.ClientSecret, TokenURL: old.TokenURL, AuthStyle: old.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {old.RefreshToken}, "resource": {old.Resource}},
	}
	token, err := request.Token(context.WithValue(context.Background(), oauth2.HTTPClient, client))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.Response.StatusCode/100 == 4 {
		return errExpired
	} else if ok { // its text has the response's body, which may repeat the refresh token
		return fmt.Errorf("its renewal failed with HTTP %d", refusal.Response.StatusCode)
	} else if err != nil {
		return fmt.Errorf("its renewal failed: %w", err)
	}
	old.AccessToken, old.RefreshToken, old.Expiry = token.AccessToken, cmp.Or(token.RefreshToken, old.RefreshToken), token.Expiry
	c.grant = old
	c.keep(stored, old)
	return nil
}
