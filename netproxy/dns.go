package netproxy

import (
	"errors"
	"net"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"
)

const dnsPort = 53

// openDNS starts the DNS stub inside the sandbox. It gives out addresses from the rules alone, and asks a real name
// server only about allowed hosts (dns_forward.go), so a command cannot send data out in the names that it looks up.
func (s *Server) openDNS() {
	conn, err := s.inside.listenUDP(netip.AddrPortFrom(loopback4(), dnsPort))
	if err != nil {
		if s.config.Filtered {
			s.report.notice("only programs that honour HTTPS_PROXY have the network: paddock cannot serve DNS in the sandbox: %s", explainSocketError(err))
		}
		return
	}
	s.tasks.Go(func() {
		defer closeWith(s.ctx, conn)()
		// A query that waits for a real name server must not hold up the others.
		slots := make(chan struct{}, maxQueries)
		for {
			query := make([]byte, 512)
			n, asker, err := conn.ReadFrom(query)
			if errors.Is(err, net.ErrClosed) {
				return
			}
			slots <- struct{}{}
			s.tasks.Go(func() {
				defer func() { <-slots }()
				if answer, ok := s.answer(query[:n]); ok {
					_, _ = conn.WriteTo(answer, asker)
				}
			})
		}
	})
}

// explainSocketError gives the likely cause of a failure to set up a socket inside the sandbox.
func explainSocketError(err error) string {
	if errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM) {
		return "paddock has no privileges over the sandbox's network, as with a setuid bwrap"
	}
	return err.Error()
}

// answer returns the reply to a DNS message, or false if it should get none.
func (s *Server) answer(query []byte) ([]byte, bool) {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil || header.Response {
		return nil, false
	}
	reply := dnsmessage.Message{Header: dnsmessage.Header{
		ID: header.ID, OpCode: header.OpCode, RecursionDesired: header.RecursionDesired,
		Response: true, Authoritative: true, RecursionAvailable: true,
	}}
	switch question, err := parser.Question(); {
	case err != nil:
		reply.RCode = dnsmessage.RCodeFormatError
	case header.OpCode != 0 || question.Class != dnsmessage.ClassINET:
		reply.Questions, reply.RCode = []dnsmessage.Question{question}, dnsmessage.RCodeNotImplemented
	default:
		reply.Questions = []dnsmessage.Question{question}
		reply.Answers, reply.RCode = s.records(question)
	}
	packed, err := reply.Pack()
	return packed, err == nil
}

// records answers one question. An allowed name gets a loopback address. So does one about which the user can be
// asked, since the question needs the port and waits for the connection. Any other name gets "no such host".
func (s *Server) records(question dnsmessage.Question) ([]dnsmessage.Resource, dnsmessage.RCode) {
	h, err := parseHost(question.Name.String())
	// ssh and others make reverse lookups by habit. Those are no attempt to reach a host, so they are not reported.
	if err != nil || h.name == "" || strings.HasSuffix(h.name, ".in-addr.arpa") || strings.HasSuffix(h.name, ".ip6.arpa") {
		return nil, dnsmessage.RCodeNameError
	}
	if isForwarded(question.Type) {
		return s.forward(question, h)
	}
	d := s.inspector.widenLookup(s.decideAfresh(attempt{target: target{host: h}, lookup: true}))
	if !d.allowed && !h.isLocalhost() && !s.wouldAsk(d) {
		s.report.failure(d.err())
		return nil, dnsmessage.RCodeNameError
	}
	if question.Type != dnsmessage.TypeA {
		return nil, dnsmessage.RCodeSuccess
	}
	addr := loopback4()
	if !h.isLocalhost() {
		if addr, err = s.addressFor(h, d.ports, time.Now()); err != nil {
			s.report.notice("%v", err)
			return nil, dnsmessage.RCodeServerFailure
		}
	}
	return []dnsmessage.Resource{answerTo(question, &dnsmessage.AResource{A: addr.As4()})}, dnsmessage.RCodeSuccess
}

func answerTo(question dnsmessage.Question, body dnsmessage.ResourceBody) dnsmessage.Resource {
	return dnsmessage.Resource{
		Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class, TTL: uint32(nameLifetime / time.Second)}, Body: body,
	}
}
