package netproxy

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// recordResolver is the part of net.Resolver that finds records other than addresses.
type recordResolver interface {
	LookupSRV(ctx context.Context, service, protocol, name string) (string, []*net.SRV, error)
	LookupTXT(ctx context.Context, name string) ([]string, error)
	LookupMX(ctx context.Context, name string) ([]*net.MX, error)
}

// isForwarded reports whether only a real name server knows the records of a type.
func isForwarded(kind dnsmessage.Type) bool {
	return kind == dnsmessage.TypeSRV || kind == dnsmessage.TypeTXT || kind == dnsmessage.TypeMX
}

// serviceHost returns the host that offers a service: db.example for _mongodb._tcp.db.example. It knows a fixed list of
// services, because a command could send data to a name server in a label of its own choice. Any other name is returned
// as it is, and so needs a rule of its own.
func serviceHost(h host) host {
	service, rest, _ := strings.Cut(h.name, "._tcp.")
	known := []string{"_mongodb", "_ldap", "_ldaps", "_kerberos", "_xmpp-client", "_imaps", "_submission", "_etcd-client", "_etcd-client-ssl", "_couchbases"}
	if rest != "" && slices.Contains(known, service) {
		return host{name: rest}
	}
	return h
}

// forward answers an SRV, TXT or MX question about h, if a rule allows that host. It makes a new query from the
// canonical name, so nothing else of the command's message leaves. A host that the answer names needs a rule too.
func (s *Server) forward(question dnsmessage.Question, h host) (answers []dnsmessage.Resource, code dnsmessage.RCode) {
	if h.isLocalhost() {
		return nil, dnsmessage.RCodeSuccess
	}
	if d := s.decideAfresh(attempt{target: target{host: serviceHost(h)}, lookup: true}); !d.allowed {
		s.report.failure(d.err())
		return nil, dnsmessage.RCodeNameError
	}
	ctx, cancel := context.WithTimeout(s.closing, dialTimeout)
	defer cancel()
	// The last dot keeps the resolver from adding this machine's search domains.
	bodies, err := s.findRecords(ctx, question.Type, h.name+".")
	if failure, ok := errors.AsType[*net.DNSError](err); err != nil && (!ok || !failure.IsNotFound) {
		return nil, dnsmessage.RCodeServerFailure
	}
	for _, body := range bodies {
		answers = append(answers, answerTo(question, body))
	}
	return answers, dnsmessage.RCodeSuccess
}

// findRecords drops the errors of NewName, because the resolver has already left out each malformed name.
func (s *Server) findRecords(ctx context.Context, kind dnsmessage.Type, name string) (bodies []dnsmessage.ResourceBody, _ error) {
	switch kind {
	case dnsmessage.TypeSRV:
		_, found, err := s.resolver.LookupSRV(ctx, "", "", name)
		for _, record := range found {
			target, _ := dnsmessage.NewName(record.Target)
			bodies = append(bodies, &dnsmessage.SRVResource{Priority: record.Priority, Weight: record.Weight, Port: record.Port, Target: target})
		}
		return bodies, err
	case dnsmessage.TypeMX:
		found, err := s.resolver.LookupMX(ctx, name)
		for _, record := range found {
			target, _ := dnsmessage.NewName(record.Host)
			bodies = append(bodies, &dnsmessage.MXResource{Pref: record.Pref, MX: target})
		}
		return bodies, err
	}
	found, err := s.resolver.LookupTXT(ctx, name)
	for _, text := range found {
		const longestPart = 255
		var parts []string
		for ; len(text) > longestPart; text = text[longestPart:] {
			parts = append(parts, text[:longestPart])
		}
		bodies = append(bodies, &dnsmessage.TXTResource{TXT: append(parts, text)})
	}
	return bodies, err
}
