package netproxy

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"sync"

	"paddock/internal/ui"
)

// Refusal is a connection or a lookup that was not let through.
type Refusal struct {
	Host   string // canonical; an IPv6 address is in brackets
	Port   uint16 // 0 for a lookup, which names no port
	Reason string
	Fix    string // the flag that would allow it, as typed into a shell; "" if none would
	// Command is Fix as Config.AllowCommand spells it. It is what the user is shown.
	Command string
}

// String says in one line what was refused, why, and how to allow it.
func (r Refusal) String() string {
	text := "blocked " + r.Host
	if r.Port != 0 {
		text += fmt.Sprintf(":%d", r.Port)
	}
	text += ": " + r.Reason
	if r.Fix != "" {
		text += "; allow it with " + cmp.Or(r.Command, r.Fix)
	}
	return text
}

type refusedError struct {
	Refusal
	undecided *attempt // as in decision
	quiet     bool
}

func (e refusedError) Error() string { return e.String() }

func refuse(t target, reason, fix string) error {
	return refusedError{Refusal: refusalOf(t, reason, fix)}
}

func refusalOf(t target, reason, fix string) Refusal {
	return Refusal{Host: t.host.String(), Port: t.port, Reason: reason, Fix: fix}
}

// flagFor returns the flag that would allow t, or "" if none would.
func flagFor(t target) string {
	switch addr := t.host.addr; {
	case addr.IsUnspecified():
		return ""
	case t.host.isLocalhost() || addr == loopback4() || addr == netip.IPv6Loopback():
		return fmt.Sprintf("--forward %d", t.port)
	case t.host.name != "" && (t.port == httpPort || t.port == httpsPort):
		t.port = 0
	}
	return "--domain " + ui.Quote(t.String())
}

// reporter calls the Config's callbacks: once for each distinct refusal or notice, one call at a time, and at most
// maxReports times each.
type reporter struct {
	onRefusal    func(Refusal)
	onNotice     func(string)
	allowCommand func(flags string) string

	mu       sync.Mutex
	refusals map[Refusal]bool
	notices  map[string]bool
}

func newReporter(config Config) *reporter {
	return &reporter{
		onRefusal: config.OnRefusal, refusals: map[Refusal]bool{},
		onNotice: config.OnNotice, notices: map[string]bool{},
		allowCommand: config.allowCommand,
	}
}

// withCommand completes a refusal with the command that would allow it. It returns any other error as it is.
func (r *reporter) withCommand(err error) error {
	refused, ok := errors.AsType[refusedError](err)
	if !ok || refused.Fix == "" {
		return err
	}
	refused.Command = r.allowCommand(refused.Fix)
	return refused
}

// failure reports err if it is a refusal. Other errors come from the network, and the client reports those itself.
func (r *reporter) failure(err error) {
	refused, ok := errors.AsType[refusedError](r.withCommand(err))
	if !ok || refused.quiet || r.onRefusal == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refusals[refused.Refusal] || len(r.refusals) > maxReports {
		return
	}
	r.refusals[refused.Refusal] = true
	if len(r.refusals) <= maxReports {
		r.onRefusal(refused.Refusal)
	} else if r.onNotice != nil {
		r.onNotice(fmt.Sprintf("more than %d hosts were blocked; the rest are blocked without being listed", maxReports))
	}
}

func (r *reporter) notice(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.onNotice != nil && !r.notices[text] && len(r.notices) < maxReports {
		r.notices[text] = true
		r.onNotice(text)
	}
}
