package netproxy

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"paddock/internal/ui"
)

// RequestRule allows some methods on some paths of a host.
type RequestRule struct {
	Rule Rule // the host

	methods  []string // sorted; "*" stands for all
	scheme   string
	path     string   // as it was written
	segments []string // "**", or a pattern for path.Match
}

// ParseRequestRule reads a rule such as "GET,HEAD https://example.com/v1/*/files/**".
func ParseRequestRule(text string, source Source) (RequestRule, error) {
	rule, err := parseRequestRule(text, source)
	if err != nil {
		// The text is not quoted, because a pasted URL may hold a password or a token.
		return RequestRule{}, ui.Hint(fmt.Errorf("malformed request rule: %w", err),
			"give methods and a URL, as in 'GET,HEAD https://example.com/v1/**'; * is one part of a path, and ** is any number of parts")
	}
	return rule, nil
}

func parseRequestRule(text string, source Source) (r RequestRule, err error) {
	words := strings.Fields(text)
	if len(words) < 2 {
		return r, errors.New("it needs methods, a space, and a URL")
	}
	methods := strings.ToUpper(strings.Join(words[:len(words)-1], ","))
	r.methods = slices.Compact(slices.Sorted(strings.FieldsFuncSeq(methods, func(c rune) bool { return c == ',' })))
	if len(r.methods) == 0 || slices.ContainsFunc(r.methods, func(method string) bool { return method != "*" && !isMethod(method) }) {
		return r, errors.New("what comes before the URL is not a list of HTTP methods, or *")
	}
	var authority string
	switch r.scheme, authority, r.path = splitURL(words[len(words)-1]); {
	case r.scheme != "https" && r.scheme != "http":
		return r, errors.New("the URL must begin with https:// or http://")
	case strings.Contains(authority, "@") || strings.ContainsAny(r.path, "?#"):
		return r, errors.New("the URL cannot have a user, a query or a fragment")
	case r.path == "":
		return r, errors.New("the URL has no path; /** stands for all")
	}
	if r.Rule, err = ParseRule(authority, source); err != nil {
		return r, err
	}
	if r.Rule.port == defaultPortOf(r.scheme) {
		r.Rule.port = 0
	}
	r.path = collapseSlashes(r.path)
	for written := range strings.SplitSeq(r.path[1:], "/") {
		pattern, err := parseSegmentPattern(written)
		if err != nil {
			return r, fmt.Errorf("in the path: %w", err)
		}
		r.segments = append(r.segments, pattern)
	}
	return r, nil
}

// isMethod knows the methods of HTTP and WebDAV, so that a misspelt one is an error and not a rule that never matches.
func isMethod(word string) bool {
	const known = "GET HEAD POST PUT PATCH DELETE OPTIONS QUERY PROPFIND PROPPATCH MKCOL COPY MOVE LOCK UNLOCK REPORT SEARCH PURGE LIST"
	return slices.Contains(strings.Fields(known), word)
}

func parseSegmentPattern(written string) (string, error) {
	if written == "**" {
		return written, nil
	}
	if strings.Contains(written, "**") {
		return "", errors.New("** must stand alone between slashes")
	}
	if _, err := decodeSegment(written); err != nil {
		return "", err
	}
	literals := strings.Split(written, "*")
	for n, literal := range literals {
		literal, _ = url.PathUnescape(literal)
		literals[n] = strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`).Replace(literal)
	}
	return strings.Join(literals, "*"), nil
}

// String returns the canonical spelling, which parses to the same rule.
func (r RequestRule) String() string {
	return strings.Join(r.methods, ",") + " " + r.scheme + "://" + r.Rule.String() + r.path
}

func (r RequestRule) allows(scheme string, t target, route Route) bool {
	return scheme == r.scheme && r.Rule.covers(t) && (r.methods[0] == "*" || slices.Contains(r.methods, route.Method)) &&
		matchSegments(r.segments, route.segments)
}

// matchSegments takes time in proportion to the product of its arguments' lengths, whatever a hostile path holds.
func matchSegments(patterns, segments []string) bool {
	// matched[n] says that the patterns so far match the first n segments.
	matched := make([]bool, len(segments)+1)
	matched[0] = true
	for _, pattern := range patterns {
		if pattern == "**" {
			for n := range segments {
				matched[n+1] = matched[n+1] || matched[n]
			}
			continue
		}
		for n, segment := range slices.Backward(segments) {
			matched[n+1] = matched[n] && matchSegment(pattern, segment)
		}
		matched[0] = false
	}
	return matched[len(segments)]
}

// matchSegment lets * match no slash, since a server may read %2F as one. Nor does it match a semicolon, at which
// Java's servers end the segment, so that "/secret;.png" cannot pass for "/*.png".
func matchSegment(pattern, segment string) bool {
	matches, _ := path.Match(pattern, segment)
	return matches && (segment != "" || pattern == "") && strings.Count(segment, ";") == strings.Count(pattern, ";")
}

// LimitRequests returns the Inspection that refuses each request to host which none of the rules allows.
func LimitRequests(host Rule, rules []RequestRule) Inspection {
	wayOut := "use --domain " + ui.Quote(host.String()) + " in place of --request"
	return Inspection{Rule: host, Purpose: "listed requests only", WayOut: wayOut, Hook: func(e *Exchange) error {
		route, err := e.Route()
		if err != nil || slices.ContainsFunc(rules, func(r RequestRule) bool { return r.allows(e.URL.Scheme, e.target, route) }) {
			return err
		}
		const longest = 300
		escaped, fix := strings.ReplaceAll(e.URL.EscapedPath(), "*", "%2A"), ""
		if isMethod(route.Method) && len(escaped) <= longest {
			fix = "--request " + ui.Quote(route.Method+" "+e.URL.Scheme+"://"+e.URL.Host+escaped)
		}
		return e.Refuse(fmt.Sprintf("no request rule allows %.20s %.*s", route.Method, longest, escaped), fix)
	}}
}
