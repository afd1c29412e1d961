package profiles

import (
	"strconv"
	"strings"

	"paddock/internal/config"
	"paddock/netproxy"
)

// GrantedHosts reads the personal grants again, and returns the hosts and localhost ports that they give this command
// now. A file that cannot be read gives none.
func (p *Policy) GrantedHosts() (rules []netproxy.Rule) {
	for _, place := range p.grantPlaces {
		store, err := place.Load()
		if err != nil {
			continue
		}
		for _, s := range store.Settings {
			if rule, ok := HostRule(s); ok && s.AppliesTo(p.spellings...) {
				rules = append(rules, rule)
			}
		}
	}
	return rules
}

// HostRule returns the rule of a setting that allows a host or forwards a port.
func HostRule(s config.Setting) (rule netproxy.Rule, ok bool) {
	switch s.Key {
	case config.KeyDomains:
		rule, err := netproxy.ParseRule(s.Value, sourceOf(s))
		return rule, err == nil
	case config.KeyForward:
		port, err := parsePort(s.Value)
		return netproxy.LocalRule(port), err == nil
	}
	return rule, false
}

func sourceOf(s config.Setting) netproxy.Source {
	if s.PublicOnly {
		return netproxy.Answered
	}
	return netproxy.User
}

// RememberAnswer stores "always" or "never" as a personal grant, for this command in this project. It may be called
// only if the run TakesGrants.
func (p *Policy) RememberAnswer(question netproxy.Question, allow bool) error {
	grant := config.Setting{Command: strings.Join(p.CommandName, " "), Key: config.KeyDomains, Value: question.Rule.String()}
	switch port := question.LocalPort(); {
	case !allow:
		grant.Key = config.KeyDeny
	case port != 0:
		grant.Key, grant.Value = config.KeyForward, strconv.Itoa(int(port))
	default:
		grant.PublicOnly = !question.Private
	}
	return StoreGrants(p.grantPlaces[len(p.grantPlaces)-1], []config.Setting{grant})
}

// isNeverOf reports whether stored is the answer "never" to what named allows.
func isNeverOf(stored, named config.Setting) bool {
	rule, ok := HostRule(named)
	return ok && stored.Key == config.KeyDeny && stored.Value == rule.String() && (named.Command == "" || stored.Command == named.Command)
}
