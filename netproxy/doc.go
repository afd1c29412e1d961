// Package netproxy is a sandbox's only way to the network. The sandbox has a network namespace with nothing but
// loopback in it. A [Server] runs outside, listens on sockets that were created inside, and makes the connections that
// its rules allow. docs/reference.md describes the behaviour.
//
// # From --domain to the dial
//
//  1. rule.go: [ParseRule] turns the text of a --domain flag into a [Rule]. host.go gives each host one spelling. The
//     flag is a row of the table in profiles/keys.go, and allowHost in profiles/merge.go adds its rule to the Policy.
//  2. config.go: a [Config] holds the rules. sandbox/env.go makes it from the Policy (Plan.ProxyConfig), and adds
//     [Config.Env] to the command's environment.
//  3. server.go: [Serve] opens the listeners inside the sandbox (namespace.go) and accepts clients (accept.go). The
//     supervisor calls it before it lets the command start (internal/run/supervise.go).
//  4. A client names its target in one of three ways. It sends a request or a CONNECT to the HTTP proxy (http.go). Or
//     it asks the DNS stub (dns.go), which gives each allowed name a loopback address of its own (dns_names.go), and
//     connects there. Or it connects to an address that a rule or --forward names (ports.go).
//  5. dial.go: all three ways lead to Server.connect. It asks the policy about the host, resolves the name, asks again
//     about each address (address_class.go), and dials one that passed. If the user has a proxy of their own, connect
//     hands it the allowed name instead (upstream.go).
//  6. policy.go: policy.decide answers each of those questions, and its decision carries the reason for a refusal.
//     refusal.go passes that to [Config.OnRefusal].
//  7. tunnel.go: the client's first bytes show its protocol (sniff.go), and the policy is asked about the site in the
//     TLS SNI (sni.go) or in each Host header (http.go). conn_pair.go and splice.go then move the bytes.
//
// If no rule decides, connect waits while [Config.Asker] asks the user (asking.go, question.go), and a yes adds a rule.
// held_ports.go listens for such a connection where the kernel would otherwise refuse it.
//
// Connections into the sandbox, for --publish, are in ports.go and publish_auto.go. No rule applies to them.
// listeners.go finds the ports that listen inside.
//
// The kernel itself refuses a connection to a port where paddock does not listen. handshakes.go sees those refusals, and
// refused_ports.go decides which of them the user should hear of.
//
// When the command has ended, flush.go delivers what is still on its way out.
//
// # Inspected hosts
//
// For a host in [Config.Inspect], steps 5 to 7 differ. paddock ends the client's TLS itself, with a certificate from the
// run's [CA] (ca.go), and net/http reads the requests (inspect.go). Each one becomes an [Exchange] for the host's
// [Hook] (exchange.go), which can:
//
//   - judge it by [Exchange.Route] (route.go), its headers or [Exchange.Body], and return [Exchange.Refuse];
//   - add a token with [Exchange.SetCredential], which is then hidden in that host's responses (scrub.go). The value
//     may differ from one request to the next;
//   - see the response with [Exchange.OnResponse], and let the command follow a redirect to a host that is not allowed,
//     with [Exchange.AdmitOnce] (admit.go).
//
// httputil.ReverseProxy then forwards the request, over a connection from Server.connect (inspect_forward.go).
//
// A run gets a hook by an entry in profiles.Network.Inspect, and one in Allow for the same host. sandbox/ca_trust.go
// then makes the CA, and has the command trust it.
package netproxy
