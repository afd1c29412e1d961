package netproxy

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
)

// admissions holds the URLs that hooks have admitted and that the command has not yet fetched.
type admissions struct {
	mu      sync.Mutex
	origins map[target]target         // for each host of an admitted URL, the inspected host that named it
	urls    map[[sha256.Size]byte]int // how many fetches are left
}

// AdmitOnce lets the command GET or HEAD one exact URL, once, even if no rule allows its host. It is for the target of
// a redirect. No hook sees that request, so nothing is added to it. If it is redirected again, the next URL is
// admitted in the same way.
//
// Deny rules still apply. The host must have a public address, unless the inspected host has none itself.
func (e *Exchange) AdmitOnce(u *url.URL) {
	i := e.inspector
	t, canonical, err := canonicalURL(u)
	if err != nil {
		return
	}
	isAllowed := i.server.policy.decide(attempt{target: t}).allowed
	if isAllowed && !i.server.policy.inspects(t) {
		return
	}
	if t.host.isLoopback() && !e.target.host.isLoopback() || !t.host.isLoopback() && t.host.addr.IsValid() && classify(t.host.addr) == local {
		return
	}
	if isNewHost := i.admitted.add(t, e.target, canonical); isNewHost && !isAllowed && (t.host.addr.IsValid() || t.host.isLocalhost()) {
		// A client that ignores the proxy makes no lookup for these. If this fails, the proxy still serves them.
		_ = i.server.openAddress(t, map[netip.AddrPort]bool{})
	}
}

// admitRedirect admits the URL to which a response redirects, if it does.
func (e *Exchange) admitRedirect(response *http.Response) error {
	if next, err := response.Location(); err == nil && response.StatusCode/100 == 3 {
		e.AdmitOnce(next)
	}
	return nil
}

func (a *admissions) add(t, origin target, u *url.URL) (isNewHost bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	_, known := a.origins[t]
	if !known && len(a.origins) == maxNames {
		return false
	}
	if len(a.urls) == maxAdmittedURLs {
		clear(a.urls) // the command is not following its redirects
	}
	a.origins[t] = origin
	a.urls[admissionKey(u)]++
	return !known
}

// take uses up one admission of u, if it has any.
func (a *admissions) take(u *url.URL) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	key := admissionKey(u)
	left := a.urls[key]
	if a.urls[key] = left - 1; left <= 1 {
		delete(a.urls, key)
	}
	return left > 0
}

// admissionKey ignores which characters are escaped, because clients escape a Location in their own ways. It is a hash,
// because signed URLs are long.
func admissionKey(u *url.URL) [sha256.Size]byte {
	query, err := url.PathUnescape(u.RawQuery)
	if err != nil {
		query = u.RawQuery
	}
	return sha256.Sum256(fmt.Appendf(nil, "%s %s %q %q", u.Scheme, u.Host, u.Path, query))
}

func (a *admissions) originOf(t target) (origin target, known bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	origin, known = a.origins[t]
	return origin, known
}

// widenLookup makes the host of an admitted URL exist for the DNS stub.
func (i *inspector) widenLookup(d decision) decision {
	if i == nil {
		return d
	}
	i.admitted.mu.Lock()
	defer i.admitted.mu.Unlock()
	for t := range i.admitted.origins {
		if _, denied := i.server.policy.denyRule(t); t.host == d.target.host && !denied {
			d.allowed, d.ports = true, append(d.ports, t.port)
		}
	}
	return d
}

// connectAdmitted connects to the host of an admitted URL. A public server must not be able to point the command at a
// private network, but a company's own registry may keep its files on one.
func (i *inspector) connectAdmitted(t target, plainHTTP bool) (serverConn, error) {
	s := i.server
	if s.policy.decide(attempt{target: t}).allowed {
		return s.connect(t, plainHTTP)
	}
	conn, err := s.connectByRules(s.policy.only(t, Builtin), t, plainHTTP)
	if origin, _ := i.admitted.originOf(t); isRefusal(err) && s.isPrivate(origin) {
		return s.connectByRules(s.policy.only(t, Tool), t, plainHTTP)
	}
	return conn, err
}

// isPrivate reports whether the rules let t be private, and it has no public address.
func (s *Server) isPrivate(t target) bool {
	if class, _ := s.policy.maxClass(t); class == public {
		return false
	}
	ctx, cancel := context.WithTimeout(s.ctx, dialTimeout)
	defer cancel()
	_, err := s.resolve(ctx, s.policy.only(t, Builtin), t)
	return isRefusal(err)
}

// only returns a policy that allows nothing but t, as a rule from source would.
func (p policy) only(t target, source Source) policy {
	return policy{filtered: true, deny: p.deny, allow: []Rule{{host: t.host, port: t.port, source: source}}}
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[refusedError](err)
	return refused
}
