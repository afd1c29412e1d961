package netproxy

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// request is the head of an HTTP/1 request.
type request struct {
	*http.Request
	target target // with port 0 where the request names none
	raw    []byte // the head as it was read
}

// readRequest reads a request line and its headers. Whatever follows them stays in c.peeked.
func (c *client) readRequest() (request, error) {
	for searched := 0; ; {
		if searched == 0 {
			c.consume(len(c.peeked) - len(bytes.TrimLeft(c.peeked, "\r\n")))
		}
		for line := range bytes.Lines(c.peeked[searched:]) {
			if line[len(line)-1] != '\n' {
				break
			}
			if searched += len(line); string(line) == "\r\n" || string(line) == "\n" {
				return parseRequest(c.consume(searched))
			}
		}
		if err := c.readMore(); err != nil {
			return request{}, err
		}
	}
}

var errMalformed = errors.New("malformed request")

func parseRequest(head []byte) (request, error) {
	parsed, err := http.ReadRequest(bufio.NewReaderSize(bytes.NewReader(head), len(head)))
	if err != nil || parsed.ProtoMajor != 1 {
		return request{}, errMalformed
	}
	for name := range parsed.Header {
		// net/http lets "Host : other" through, and some servers would obey it.
		if strings.Contains(name, " ") {
			return request{}, fmt.Errorf("%w: a header's name has a space", errMalformed)
		}
	}
	r := request{Request: parsed, raw: head}
	if r.Host != "" {
		if r.target, err = parseTarget(r.Host, 0); err != nil {
			return request{}, fmt.Errorf("%w: bad host: %w", errMalformed, err)
		}
	}
	if r.Method != http.MethodConnect && !strings.HasPrefix(r.path(), "/") && r.RequestURI != "*" {
		return request{}, errMalformed
	}
	return r, nil
}

// path returns the path and query as the client spelled them: a signed URL breaks if they are encoded again.
func (r request) path() string {
	if !r.URL.IsAbs() || r.URL.Host == "" {
		return r.RequestURI
	}
	_, rest, _ := strings.Cut(r.RequestURI, "://")
	if start := strings.IndexAny(rest, "/?"); start >= 0 {
		return "/" + strings.TrimPrefix(rest[start:], "/")
	}
	return "/"
}

func (r request) chunked() bool { return len(r.TransferEncoding) > 0 }

// upgrades reports whether the request asks for an upgrade that the proxy passes on, such as WebSocket. An upgrade to
// HTTP/2 or TLS is dropped, because the proxy could not check the requests that follow it.
func (r request) upgrades() bool {
	to := strings.ToLower(strings.Join(r.Header.Values("Upgrade"), ","))
	return to != "" && !strings.Contains(to, "h2") && !strings.Contains(to, "http") && !strings.Contains(to, "tls")
}

// head encodes the request line and headers anew. Forwarding the client's own bytes would let a server that parses them
// differently read another host or body length than the proxy checked.
func (r request) head(to serverConn) []byte {
	var out bytes.Buffer
	authority := to.target.String()
	if r.Host != "" {
		authority = r.target.String()
	}
	if to.proxy != nil {
		origin := strings.TrimSuffix(to.target.String(), ":80")
		fmt.Fprintf(&out, "%s http://%s%s %s\r\n%s", r.Method, origin, strings.TrimPrefix(r.path(), "*"), r.Proto, to.proxy.authorization())
	} else {
		fmt.Fprintf(&out, "%s %s %s\r\n", r.Method, r.path(), r.Proto)
	}
	fmt.Fprintf(&out, "Host: %s\r\n", authority)
	if r.chunked() {
		out.WriteString("Transfer-Encoding: chunked\r\n")
	}
	_ = r.Header.WriteSubset(&out, map[string]bool{
		"Host": true, "Proxy-Authorization": true, "Proxy-Connection": true, "Upgrade": !r.upgrades(),
	})
	out.WriteString("\r\n")
	return out.Bytes()
}
