package registry

import (
	"net/http"
	"slices"
	"strings"
)

// Host is one registry's host, and what a run may do there.
type Host struct {
	Name      string // HOST or HOST:PORT
	Endpoints []Endpoint
	// Publishes names the npm packages that the command may upload. Identifies lets it ask who the user is.
	Publishes  []string
	Identifies bool
	// Open refuses nothing. It is for a host that the user allowed, and to which the project's own file has a login.
	Open bool
}

// decision is what becomes of a request. The zero decision lets it through, with no login.
type decision struct {
	refusal string // why it is refused
	login   Login
	inPath  pathToken
}

// decide judges a request by its method, and its path without escapes.
func (h Host) decide(scheme, method, path string) decision {
	reads := method == http.MethodGet || method == http.MethodHead
	fits := func(patterns func(protocol) []string) func(Endpoint) bool {
		return func(e Endpoint) bool { return e.matches(patterns(protocols()[e.Protocol]), path) }
	}
	isIdentity := fits(func(p protocol) []string { return p.Identity })
	var serves func(Endpoint) bool
	switch {
	case reads && h.Identifies && slices.ContainsFunc(h.Endpoints, isIdentity):
		serves = isIdentity
	case reads && slices.ContainsFunc(h.Endpoints, fits(func(p protocol) []string { return p.Account })):
		return decision{refusal: "asks about your account, and the registry is download-only"}
	case reads:
		serves = fits(func(p protocol) []string { return p.Downloads })
	case method == http.MethodPost:
		serves = fits(func(p protocol) []string { return p.Queries })
	case method == http.MethodPut:
		serves = func(e Endpoint) bool {
			name, isBelow := strings.CutPrefix(path, e.Path)
			return e.Protocol == "npm" && isBelow && slices.Contains(h.Publishes, name)
		}
	}
	// A server may end the path at one of these characters, and then reads another path than the one that matched.
	if serves != nil && !strings.ContainsAny(path, ";?#") && slices.ContainsFunc(h.Endpoints, serves) {
		return decision{login: h.loginFor(scheme, path, serves), inPath: h.pathTokenFor(scheme, path)}
	}
	switch {
	case reads:
		return decision{}
	case len(h.Publishes) > 0:
		return decision{refusal: "is an upload, and this command may publish only " + strings.Join(h.Publishes, ", ")}
	}
	return decision{refusal: "is an upload, and the registry is download-only"}
}

// loginFor prefers a login for the package's scope, and then the one with the longest path above the request's.
func (h Host) loginFor(scheme, path string, serves func(Endpoint) bool) (login Login) {
	best := 0
	for _, e := range h.Endpoints {
		if !e.Login.IsSet() || e.Scheme != scheme || !serves(e) {
			continue
		}
		rank := 1
		if strings.HasPrefix(path, e.Path) {
			rank += len(e.Path)
		}
		switch {
		case e.Scope == "":
			rank *= 2
		case strings.Contains(path, "/"+e.Scope+"/"):
			rank += 2 * (len(path) + 1)
		case strings.Contains(path, "/@"):
			continue
		default: // such as an audit, for which any login will do
			rank = 1
		}
		if rank >= best {
			login, best = e.Login, rank
		}
	}
	return login
}

// HasLogin reports whether paddock holds a login to the host.
func (h Host) HasLogin() bool {
	return slices.ContainsFunc(h.Endpoints, func(e Endpoint) bool { return e.Login.IsSet() || e.inPath.token.IsSet() })
}
