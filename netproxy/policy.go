package netproxy

import (
	"fmt"
	"net/netip"
	"slices"
)

// policy makes every decision, for both doors.
type policy struct {
	filtered    bool
	allow, deny []Rule
}

func newPolicy(config Config) policy {
	p := policy{filtered: config.Filtered, deny: config.Deny}
	if config.Filtered {
		p.allow = slices.Clone(config.Allow)
	}
	for _, port := range config.Forward {
		p.allow = append(p.allow, Rule{host: host{name: "localhost"}, port: port, source: User})
	}
	return p
}

// judge decides on a target before any lookup, and returns the nearest class of address that it may resolve to.
func (p policy) judge(t target) (class, error) {
	if err := p.denial(t, t.host); err != nil {
		return public, err
	}
	reach, allowed := p.reach(t)
	switch {
	case !allowed && !p.filtered:
		return public, refuse(t, "the network is off", flagFor(t))
	case !allowed && len(p.ports(t.host)) > 0:
		return public, refuse(t, "the host is allowed, but not this port", flagFor(t))
	case !allowed:
		return public, refuse(t, "not an allowed host", flagFor(t))
	case t.host.addr.IsValid():
		return reach, p.judgeAddress(t, reach, t.host.addr)
	}
	return reach, nil
}

// judgeAddress decides on one address that an allowed target resolved to.
func (p policy) judgeAddress(t target, reach class, addr netip.Addr) error {
	for _, form := range []netip.Addr{addr, unwrap(addr)} {
		if err := p.denial(t, host{addr: form}); err != nil {
			return err
		}
	}
	resolved := target{host{addr: addr}, t.port}
	addressReach, _ := p.reach(resolved)
	subject := "it"
	if t != resolved {
		subject = fmt.Sprintf("its address %s", addr)
	}
	reach = max(reach, addressReach)
	switch class := classify(addr); {
	case reach == public && class == public && isOwn(unwrap(addr)):
		return refuse(t, subject+" is this machine's own, which needs an exact rule", flagFor(t))
	case class <= reach:
		return nil
	case class == private:
		return refuse(t, subject+" is private, which needs an exact rule", flagFor(t))
	}
	return refuse(t, subject+" is local to this machine, which needs an address rule", flagFor(resolved))
}

// judgeName decides on the name that a client asks of a server, by TLS or in a Host header, once it is connected.
// One address may serve many sites, so another name there would be a way to a site that no rule allows.
func (p policy) judgeName(t target, kind string, name host) error {
	if name == t.host {
		return nil
	}
	named, fix := target{name, t.port}, ""
	if t.host.addr.IsValid() {
		if _, err := p.judge(named); err == nil {
			return nil
		}
		if p.denial(named, name) == nil {
			fix = flagFor(named)
		}
	}
	return refuse(t, fmt.Sprintf("the %s %s is not the host that was connected to", kind, name), fix)
}

func (p policy) denial(t target, h host) error {
	for _, rule := range p.deny {
		if rule.matches(h) && (rule.port == 0 || rule.port == t.port) {
			return refuse(t, "network.deny has "+rule.String(), "")
		}
	}
	return nil
}

func (p policy) reach(t target) (reach class, allowed bool) {
	for _, rule := range p.allow {
		if rule.matches(t.host) && slices.Contains(rule.allowedPorts(), t.port) {
			reach, allowed = max(reach, rule.reach()), true
		}
	}
	return reach, allowed
}

// ports lists the ports on which a host is allowed.
func (p policy) ports(h host) (ports []uint16) {
	for _, rule := range p.allow {
		if !rule.matches(h) {
			continue
		}
		for _, port := range rule.allowedPorts() {
			if !slices.Contains(ports, port) && p.denial(target{h, port}, h) == nil {
				ports = append(ports, port)
			}
		}
	}
	return ports
}
