package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"paddock/internal/ui"
	"paddock/netproxy"
)

const (
	requestTimeout = 20 * time.Second
	browserTimeout = 10 * time.Minute
	maxDocument    = 1 << 20
)

// Client says who paddock is to a service that does not let clients register by themselves.
type Client struct {
	ID     string `json:"id,omitempty"`   // or the https:// URL of a client metadata document
	Port   uint16 `json:"port,omitempty"` // of the registered redirect URL; 0 for any
	Secret string `json:"-"`
}

// Browser is the user's part in a login.
type Browser struct {
	// Open shows the service's page.
	Open func(link string)
	// Pasted gives the addresses that the user pastes, for a browser on another machine. It may be nil.
	Pasted <-chan string
}

// oauthClient returns the client for the URLs that the server names.
func (s *Server) oauthClient() (*http.Client, *netproxy.SiteClient, error) {
	site, err := netproxy.NewSiteClient(s.URL, os.Environ())
	// A redirect could carry a code or a refresh token to another site.
	checkRedirect := func(next *http.Request, earlier []*http.Request) error {
		if len(earlier) > 5 || earlier[0].Method != http.MethodGet && next.URL.Host != earlier[0].URL.Host {
			return http.ErrUseLastResponse
		}
		return nil
	}
	return &http.Client{Transport: site, Timeout: requestTimeout, CheckRedirect: checkRedirect}, site, err
}

// SignIn has the user authorise paddock, and stores the tokens. It returns where they are. The official SDK does the
// discovery, the registration and PKCE.
func (l Login) SignIn(ctx context.Context, client Client, browser Browser) (place string, err error) {
	stored, err := l.read()
	if err != nil {
		return "", err
	}
	if client, err = l.clientFor(client, stored); err != nil {
		return "", err
	}
	httpClient, site, err := l.Server.oauthClient()
	if err != nil {
		return "", err
	}
	callback, err := listenForCallback(client.Port)
	if err != nil {
		return "", err
	}
	defer callback.close()

	var obtained grant
	var scopes []string
	config := client.handlerConfig(callback.url)
	config.Client = httpClient
	config.ScopeFilter = func(offered []string) []string { return union(offered, stored.Scopes) }
	config.AuthorizationCodeFetcher = func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
		link, err := url.Parse(args.URL)
		if err == nil {
			err = site.Check(ctx, link)
		}
		if err != nil {
			return nil, err
		}
		obtained.Resource = link.Query().Get("resource")
		return callback.await(ctx, link, browser)
	}
	config.NewTokenSource = func(_ context.Context, used *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
		obtained.AccessToken, obtained.RefreshToken, obtained.Expiry = token.AccessToken, token.RefreshToken, token.Expiry
		obtained.ClientID, obtained.ClientSecret, scopes = used.ClientID, used.ClientSecret, used.Scopes
		obtained.TokenURL, obtained.AuthStyle = used.Endpoint.TokenURL, used.Endpoint.AuthStyle
		return oauth2.StaticTokenSource(token), nil
	}
	if err := l.Server.authorize(ctx, config); err != nil {
		return "", err
	}
	err = l.update(func(stored *record) error {
		stored.Scopes, stored.Client = scopes, client
		if l.keep(stored, &obtained); stored.InKeyring {
			place = "the desktop's keyring"
		}
		return nil
	})
	return cmp.Or(place, l.path()), err
}

// clientFor returns the client of the last login, if the user names none now.
func (l Login) clientFor(given Client, stored record) (Client, error) {
	if given.ID != "" || stored.Client.ID == "" {
		return given, nil
	}
	last, err := l.grantIn(stored)
	if given.ID, given.Port = stored.Client.ID, cmp.Or(given.Port, stored.Client.Port); last != nil {
		given.Secret = cmp.Or(given.Secret, last.ClientSecret)
	}
	return given, err
}

func (c Client) handlerConfig(redirectURL string) *auth.AuthorizationCodeHandlerConfig {
	// An issuer that the response names must be the right one, also if the metadata did not announce that it would.
	config := &auth.AuthorizationCodeHandlerConfig{RedirectURL: redirectURL, RequestRefreshToken: true, AcceptUnadvertisedIss: true}
	config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
		ClientName: "paddock", RedirectURIs: []string{redirectURL}, TokenEndpointAuthMethod: "none",
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
	}}
	switch {
	case strings.HasPrefix(c.ID, "https://"):
		config.ClientIDMetadataDocumentConfig = &auth.ClientIDMetadataDocumentConfig{URL: c.ID}
	case c.ID != "":
		config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: c.ID}
		if c.Secret != "" {
			config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: c.Secret}
		}
	}
	return config
}

func (s *Server) authorize(ctx context.Context, config *auth.AuthorizationCodeHandlerConfig) error {
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return err
	}
	challenge, err := s.challenge(ctx, config.Client)
	if err != nil {
		return err
	}
	defer challenge.Body.Close()
	resource, err := s.resource(ctx, config.Client, challenged(challenge, "resource_metadata"))
	if err != nil {
		return err
	}
	err = handler.Authorize(ctx, &http.Request{URL: resource}, challenge)
	if err != nil && strings.Contains(err.Error(), "regist") {
		return ui.Hint(err, "if the service wants you to create an OAuth app, name it with --client-id, and its port with --callback-port")
	}
	return err
}

// challenge asks the server with no token, to learn where and for what to sign in. It returns the headers alone, as a
// refusal, since some servers refuse only the calls of tools.
func (s *Server) challenge(ctx context.Context, client *http.Client) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL.String(), strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // without the URL, which may hold a secret
	}
	return &http.Response{StatusCode: http.StatusUnauthorized, Header: response.Header, Body: http.NoBody}, response.Body.Close()
}

// resource returns the name under which tokens are bound to the server. The SDK accepts only the exact URL, and many
// servers give their origin, or add a slash. Any other name would get this server a token that is meant for another.
func (s *Server) resource(ctx context.Context, client *http.Client, metadataURL string) (*url.URL, error) {
	endpoint := s.Endpoint()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, metadataURL, nil)
	if metadataURL == "" || err != nil {
		return endpoint, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var metadata struct{ Resource string }
	if json.NewDecoder(io.LimitReader(response.Body, maxDocument)).Decode(&metadata) != nil || metadata.Resource == "" {
		return endpoint, nil //nolint:nilerr // the SDK also looks in the usual places
	}
	named, err := url.Parse(metadata.Resource)
	if err != nil || named.Scheme != endpoint.Scheme || !strings.EqualFold(named.Host, endpoint.Host) ||
		!strings.HasPrefix(endpoint.Path+"/", strings.TrimSuffix(named.Path, "/")+"/") {
		return nil, fmt.Errorf("the server asks for a token for %.200q, which is not its own URL", metadata.Resource)
	}
	return named, nil
}
