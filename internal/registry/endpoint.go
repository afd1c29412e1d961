// Package registry makes package registries download-only, and adds the user's logins to downloads from outside the
// sandbox.
//
// Package scanner reads the URLs and the logins from each tool's settings, as Endpoints. Package profiles groups them
// into a Host for each registry, whose Hook netproxy calls for every request (hook.go). protocols.toml says which
// requests are downloads.
package registry

import (
	"cmp"
	"encoding/base64"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Placeholder stands for a login inside the sandbox, for a tool that would give up without one.
const Placeholder = withheldPrefix + "login"

// withheldPrefix also begins the marker that a task finds in a secret variable.
const withheldPrefix = "paddock-withheld-"

// Login is the value of an Authorization header. Printing or encoding one shows nothing of it.
type Login struct {
	header string
	secret string // what must not come back in a response
}

// Token returns a login that is sent as it is, after a prefix such as "Bearer ".
func Token(prefix, token string) Login {
	if token = strings.TrimSpace(token); token == "" {
		return Login{}
	}
	return Login{prefix + token, token}
}

// Basic returns the login for a name and a password.
func Basic(name, password string) Login {
	if name+password == "" {
		return Login{}
	}
	login := Token("Basic ", base64.StdEncoding.EncodeToString([]byte(name+":"+password)))
	// A short password may be an ordinary word, and hiding that in responses would damage packages.
	const shortestToken = 16
	if token := cmp.Or(password, name); len(token) >= shortestToken { // some registries take the token as the name
		login.secret = token
	}
	return login
}

// IsSet reports whether there is a login.
func (l Login) IsSet() bool { return l.header != "" }

func (l Login) String() string { return "[masked]" }

// GoString masks the login under %#v.
func (l Login) GoString() string { return l.String() }

// Endpoint is the base URL of a registry, as one of the user's settings names it.
type Endpoint struct {
	Protocol string // a table of protocols.toml
	Scheme   string // "" for a login that names no scheme, such as npm's //HOST/PATH/:_authToken
	Host     string // in lower case, and with no default port
	Path     string // it begins and ends with a slash
	Scope    string // the login is only for npm packages of this scope, such as @acme
	Login    Login
	Variable string // the environment variable that the login came from, or ""

	inPath pathToken // see HidePathTokens
}

// ParseEndpoint reads an http:// or https:// URL, or //HOST/PATH. A name and password in it become the login.
func ParseEndpoint(address string) (Endpoint, bool) {
	u, err := url.Parse(strings.Trim(address, "\"' \t"))
	if err != nil || u.Host == "" {
		return Endpoint{}, false
	}
	e := Endpoint{Scheme: u.Scheme[strings.LastIndexByte(u.Scheme, '+')+1:], Path: strings.TrimRight(u.Path, "/") + "/"}
	defaultPort := ":443"
	if e.Scheme == "http" {
		defaultPort = ":80"
	}
	e.Host = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(u.Host), defaultPort), ".")
	password, _ := u.User.Password()
	e.Login = Basic(u.User.Username(), password)
	return e, e.Scheme == "" || e.Scheme == "http" || e.Scheme == "https"
}

// Combine gives each registry the login with the longest matching path, as the tools do, and gives each login a scheme.
// Of equal logins the later one wins. Logins stay in the list, because a lock file may name URLs below them.
func Combine(registries, logins []Endpoint) []Endpoint {
	var combined []Endpoint
	for _, login := range logins {
		if login.Scheme == "" {
			isPlain := func(r Endpoint) bool { return r.Host == login.Host && r.Scheme == "http" }
			if login.Scheme = "https"; slices.ContainsFunc(registries, isPlain) {
				login.Scheme = "http"
			}
		}
		combined = append(combined, login)
	}
	for _, registry := range registries {
		best := Endpoint{}
		for _, login := range combined[:len(logins)] {
			same := login.Protocol == registry.Protocol && login.Scheme == registry.Scheme && login.Host == registry.Host
			if same && login.Scope == "" && strings.HasPrefix(registry.Path, login.Path) && len(login.Path) >= len(best.Path) {
				best = login
			}
		}
		if best.Login.IsSet() && !registry.Login.IsSet() {
			registry.Login, registry.Variable = best.Login, best.Variable
		}
		combined = append(combined, registry)
	}
	return combined
}

// IsLoopback reports whether the endpoint is on this machine.
func (e Endpoint) IsLoopback() bool {
	name := (&url.URL{Host: e.Host}).Hostname()
	address, _ := netip.ParseAddr(name)
	return name == "localhost" || address.IsLoopback()
}
