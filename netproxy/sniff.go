package netproxy

import (
	"bytes"
	"errors"
	"io"
	"strings"
)

type protocol int

const (
	undecided protocol = iota
	speaksOther
	speaksTLS
	speaksHTTP
)

// sniff peeks at a client's first bytes until they show its protocol.
func (c *client) sniff(port uint16) (protocol, error) {
	for {
		if spoken := recognise(c.peeked, port); spoken != undecided {
			return spoken, nil
		}
		if err := c.readMore(); errors.Is(err, io.EOF) {
			return speaksOther, nil
		} else if err != nil {
			return undecided, err
		}
	}
}

// recognise tells a protocol from a client's first bytes. It asks for more only while they could begin TLS or a
// common HTTP request, since a client of another protocol may be waiting for an answer.
func recognise(first []byte, port uint16) protocol {
	const changeCipherSpec, applicationData, majorVersion = 20, 23, 3
	switch {
	case port == httpPort:
		return speaksHTTP
	// Servers skip some records before the ClientHello, so every type of record counts.
	case first[0] < changeCipherSpec || first[0] > applicationData:
		return recogniseHTTP(first)
	case port == httpsPort:
		return speaksTLS
	case len(first) == 1:
		return undecided
	case first[1] == majorVersion:
		return speaksTLS
	}
	return speaksOther
}

func recogniseHTTP(first []byte) protocol {
	line, _, whole := bytes.Cut(bytes.TrimLeft(first, "\r\n"), []byte("\n"))
	if bytes.Contains(line, []byte(" HTTP/1.")) {
		return speaksHTTP
	}
	if !whole {
		for method := range strings.SplitSeq("GET ,HEAD ,POST ,PUT ,PATCH ,DELETE ,OPTIONS ", ",") {
			if n := min(len(line), len(method)); string(line[:n]) == method[:n] {
				return undecided
			}
		}
	}
	return speaksOther
}
