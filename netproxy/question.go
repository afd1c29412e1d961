package netproxy

import (
	"context"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"
)

// Asker puts questions to the user. Its methods may be called from several goroutines at once.
type Asker interface {
	// Ask returns when the user has answered, when their time is up, or when ctx ends.
	Ask(ctx context.Context, question Question) Answer
	// Granted returns the rules that the user has now, which they may have added to since the run began.
	Granted() []Rule
}

// Answer is what came of a Question.
type Answer int

// The answers.
const (
	No      Answer = iota // the host is refused for the rest of the run
	NoToAll               // so is everything else that has no rule
	Yes
	Unasked // the user cannot be asked at the moment, so only the connections that wait are refused
)

// Question is about a connection that no rule allows or denies.
type Question struct {
	Number int  // counts from 1 to MaxQuestions
	Rule   Rule // what a yes allows
	// Private says that a yes lets the host lead to a private network, so the user must be told that.
	Private bool
	// Resolved is set if the user has already allowed a name as a public one, and it has this private address.
	Resolved netip.Addr
	// Uninspected says that paddock checks the requests to this host at other ports, and would check none at this one.
	Uninspected bool

	target target
}

// Target returns the host, in ASCII, and the port.
func (q Question) Target() string { return q.target.String() }

// Unicode returns an international name as its owner spells it, and "" for any other host.
func (q Question) Unicode() string {
	if name, err := idna.Display.ToUnicode(q.target.host.name); err == nil && name != q.target.host.name {
		return name
	}
	return ""
}

// LocalPort returns the port, if it is one of this machine's localhost, and otherwise 0.
func (q Question) LocalPort() uint16 {
	if q.target.host.isLocalhost() {
		return q.target.port
	}
	return 0
}

// Flag returns the flag that allows what a yes would, as typed into a shell.
func (q Question) Flag() string { return flagFor(q.target) }

// AnsweredBy reports whether rules allow what the question is about.
func (q Question) AnsweredBy(rules []Rule) bool {
	return policy{allow: rules}.decide(attempt{target: q.target, resolved: q.Resolved}).allowed
}

// subject is what an answer is about: a host with all its ports, or one port of localhost.
func (q Question) subject() target {
	return target{q.target.host, q.LocalPort()}
}

// questionFor words the question about an undecided attempt. It returns false for what is never offered. It makes no
// DNS query, since the name itself could carry data out.
func (s *Server) questionFor(a attempt) (q Question, offered bool) {
	if s.policy.isQuiet(a.target.host) {
		return Question{}, false
	}
	t := a.target
	q = Question{target: t, Rule: Rule{host: t.host, port: t.port, source: User}, Resolved: a.resolved}
	q.Uninspected = !t.host.isLoopback() && !s.policy.inspects(t) &&
		slices.ContainsFunc(s.policy.inspected, func(n Inspection) bool { return n.Rule.matches(t.host) })
	switch {
	case !a.lookup && s.config.isApprovalPort(t.port):
		return q, false
	case t.host.isLocalhost() || t.host.addr == loopback4() || t.host.addr == netip.IPv6Loopback():
		q.target.host, q.Rule.host = host{name: "localhost"}, host{name: "localhost"}
		// The user's own proxy leads to every host.
		return q, !a.lookup && !s.config.isUpstreamPort(t.port) && listensOutside(t.port)
	case t.host.addr.IsValid():
		class := classify(t.host.addr)
		q.Private = class == private || isOwnAddress(t.host.addr)
		return q, class != local
	}
	if t.port == httpPort || t.port == httpsPort {
		q.Rule.port = 0
	}
	if q.Private = a.resolved.IsValid() || !looksPublic(t.host.name); !q.Private {
		q.Rule.source = Answered
	}
	return q, true
}

// looksPublic reports whether a name ends in a top-level domain of the internet, as db.internal and nas do not.
func looksPublic(name string) bool {
	suffix, isICANN := publicsuffix.PublicSuffix(name)
	return strings.Contains(name, ".") && (isICANN || strings.Contains(suffix, "."))
}

// LocalRule returns the rule that --forward stands for.
func LocalRule(port uint16) Rule {
	return Rule{host: host{name: "localhost"}, port: port, source: User}
}
