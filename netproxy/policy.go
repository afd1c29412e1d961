package netproxy

import (
	"fmt"
	"net/netip"
	"slices"
	"sync/atomic"
)

// policy holds the host rules, which are the network's part of a profiles.Policy. The rest of the package learns what
// they allow only by calling decide.
type policy struct {
	filtered    bool
	allow, deny []Rule
	quiet       []Rule
	inspected   []Inspection
	// learned takes the place of allow once the user has allowed more during the run.
	learned *atomic.Pointer[[]Rule]
}

func (p policy) allowRules() []Rule {
	if p.learned != nil {
		if rules := p.learned.Load(); rules != nil {
			return *rules
		}
	}
	return p.allow
}

// newPolicy turns each forwarded port into a rule for localhost, so that one decision covers both.
func newPolicy(config Config) policy {
	p := policy{filtered: config.Filtered, deny: config.Deny, quiet: config.Quiet, inspected: config.Inspect, learned: new(atomic.Pointer[[]Rule])}
	if config.Filtered {
		p.allow = slices.Clone(config.Allow)
	}
	for _, port := range config.Forward {
		p.allow = append(p.allow, LocalRule(port))
	}
	return p
}

// attempt is what is known so far about something that the command tries to reach. One connection is decided on
// several times, as more becomes known: before DNS, for each address that DNS gives, and for each site that the client
// then asks the server for.
type attempt struct {
	target    target
	lookup    bool       // this is a DNS query from the sandbox, so target has no port
	resolved  netip.Addr // if valid, an address that the target resolved to
	site      host       // the site that the client asks the server for, if siteField is set
	siteField string     // where the client named that site: "TLS name" or "Host header"
}

// decision is the policy's answer to an attempt. The zero decision refuses.
type decision struct {
	target  target
	allowed bool
	reason  string   // why the attempt is refused, in words for the user
	fix     string   // the flag that would allow it; "" if none would
	ports   []uint16 // for an allowed lookup, the ports on which the host is allowed
	// undecided is the attempt, if it is refused only because no rule speaks of it. The user may then be asked.
	undecided *attempt
	quiet     bool // the refusal is not reported
}

// err returns nil if the attempt is allowed, and otherwise a refusedError with the reason.
func (d decision) err() error {
	if d.allowed {
		return nil
	}
	return refusedError{refusalOf(d.target, d.reason, d.fix), d.undecided, d.quiet}
}

func allowed(t target) decision { return decision{target: t, allowed: true} }

func refused(t target, reason, fix string) decision {
	return decision{target: t, reason: reason, fix: fix}
}

// decide applies the rules to an attempt. The host is always checked, so a further fact can only take permission away.
func (p policy) decide(a attempt) decision {
	t := a.target
	if a.lookup {
		if ports := p.allowedPorts(t.host); len(ports) > 0 {
			return decision{target: t, allowed: true, ports: ports}
		}
	}
	d := p.checkHost(t)
	d.quiet = !d.allowed && p.isQuiet(t.host)
	if _, denied := p.denyRule(t); !d.allowed && !denied {
		d.undecided = &attempt{target: t, lookup: a.lookup}
	}
	if d.allowed && t.host.addr.IsValid() {
		d = p.checkAddress(t, t.host.addr)
	}
	if d.allowed && a.resolved.IsValid() && a.resolved != t.host.addr {
		// An answer about a name that looked public says nothing of a private address.
		if d = p.checkAddress(t, a.resolved); d.fix != "" && classify(a.resolved) != local && p.wasAnswered(t) {
			d.undecided = &attempt{target: t, resolved: a.resolved}
		}
	}
	if d.allowed && a.siteField != "" {
		d = p.checkSite(t, a.siteField, a.site)
	}
	return d
}

// checkHost applies the deny rules and then the allow rules to a host and port. It needs no DNS, so a name that is
// refused never reaches a name server, where the name itself could carry data out.
func (p policy) checkHost(t target) decision {
	if rule, denied := p.denyRule(t); denied {
		return refused(t, "network.deny has "+rule.String(), "")
	}
	switch _, matched := p.maxClass(t); {
	case matched:
		return allowed(t)
	case !p.filtered:
		return refused(t, "the network is off", flagFor(t))
	case len(p.allowedPorts(t.host)) > 0:
		return refused(t, "the host is allowed, but not this port", flagFor(t))
	}
	return refused(t, "not an allowed host", flagFor(t))
}

// checkAddress decides whether an allowed target may be dialled at addr. Whoever controls an allowed name's DNS could
// point it at this machine, a private network or a cloud's metadata service (SSRF), so the class of the address must
// be one that the matching rules permit.
func (p policy) checkAddress(t target, addr netip.Addr) decision {
	for _, form := range []netip.Addr{addr, embeddedIPv4(addr)} {
		if rule, denied := p.denyRule(target{host{addr: form}, t.port}); denied {
			return refused(t, "network.deny has "+rule.String(), "")
		}
	}
	resolved := target{host{addr: addr}, t.port}
	byName, _ := p.maxClass(t)
	byAddress, _ := p.maxClass(resolved)
	permitted := max(byName, byAddress)
	subject := "it"
	if t != resolved {
		subject = fmt.Sprintf("its address %s", addr)
	}
	switch class := classify(addr); {
	case permitted == public && class == public && isOwnAddress(embeddedIPv4(addr)):
		return refused(t, subject+" is this machine's own, so a wildcard or built-in rule does not allow it", flagFor(t))
	case class <= permitted:
		return allowed(t)
	case class == private:
		return refused(t, subject+" is private, so a wildcard or built-in rule does not allow it", flagFor(t))
	}
	return refused(t, subject+" is local to this machine, so only a rule for that address allows it", flagFor(resolved))
}

// checkSite decides on the site that a connected client asks the server for, by SNI or in a Host header. One address
// may serve many sites, as a CDN's does, so naming another site would reach a host that no rule allows. A client that
// connected to a bare address may name any site that has a rule of its own, and is not inspected.
func (p policy) checkSite(t target, field string, site host) decision {
	if site == t.host {
		return allowed(t)
	}
	named, fix := target{site, t.port}, ""
	if t.host.addr.IsValid() && !p.inspects(named) {
		if p.decide(attempt{target: named}).allowed {
			return allowed(t)
		}
		if _, denied := p.denyRule(named); !denied {
			fix = flagFor(named)
		}
	}
	return refused(t, fmt.Sprintf("the %s %s is not the host that was connected to", field, site), fix)
}

func (p policy) isQuiet(h host) bool {
	return slices.ContainsFunc(p.quiet, func(rule Rule) bool { return rule.matches(h) })
}

// denyRule returns the first deny rule that matches t.
func (p policy) denyRule(t target) (Rule, bool) {
	for _, rule := range p.deny {
		if rule.matches(t.host) && (rule.port == 0 || rule.port == t.port) {
			return rule, true
		}
	}
	return Rule{}, false
}

// maxClass returns the most sensitive class of address that the allow rules matching t permit, and whether any match.
func (p policy) maxClass(t target) (class addressClass, matched bool) {
	for _, rule := range p.allowRules() {
		if rule.covers(t) {
			class, matched = max(class, rule.maxClass()), true
		}
	}
	return class, matched
}

func (p policy) wasAnswered(t target) bool {
	return slices.ContainsFunc(p.allowRules(), func(rule Rule) bool { return rule.source == Answered && rule.matches(t.host) })
}

// allowedPorts lists the ports on which a host is allowed and not denied.
func (p policy) allowedPorts(h host) (ports []uint16) {
	for _, rule := range p.allowRules() {
		if !rule.matches(h) {
			continue
		}
		for _, port := range rule.allowedPorts() {
			if _, denied := p.denyRule(target{h, port}); !denied && !slices.Contains(ports, port) {
				ports = append(ports, port)
			}
		}
	}
	return ports
}

// addressTargets lists the addresses and localhost ports that allow rules name, with forwarded ports last. It only
// says where to listen inside the sandbox: each connection that arrives there still goes through decide.
func (p policy) addressTargets() (targets []target) {
	for _, rule := range p.allowRules() {
		if rule.maxClass() == local {
			for _, port := range rule.allowedPorts() {
				targets = append(targets, target{rule.host, port})
			}
		}
	}
	return targets
}
