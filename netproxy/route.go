package netproxy

import (
	"errors"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Route is what a request asks a server to do.
type Route struct {
	Method string
	// Path begins with a slash. It has no %-escapes, no doubled slashes, and no "." or ".." between slashes.
	Path string

	segments []string // the parts of Path; a slash that was sent as %2F is inside a part
}

// Route returns the method and the path as the server will read them. It refuses a request that servers read in
// different ways, such as one with ".." in its path or with a header that overrides its method.
func (e *Exchange) Route() (Route, error) {
	method := e.request.Method
	if method != strings.ToUpper(method) {
		return Route{}, e.Refuse("the request's method is not in capitals", "")
	}
	for name := range e.Header {
		// CGI and its heirs read "_" in a header's name as "-".
		switch strings.ReplaceAll(strings.ToLower(name), "_", "-") {
		case "x-http-method-override", "x-http-method", "x-method-override", "x-original-url", "x-rewrite-url":
			return Route{}, e.Refuse("the header "+name+" could change the request's method or path after it was checked", "")
		}
	}
	for parameter := range strings.FieldsFuncSeq(e.URL.RawQuery, func(r rune) bool { return r == '&' || r == ';' }) {
		name, _, _ := strings.Cut(parameter, "=")
		if name, _ = url.QueryUnescape(name); strings.EqualFold(name, "_method") {
			return Route{}, e.Refuse("the parameter _method could change the request's method after it was checked", "")
		}
	}
	escaped := collapseSlashes(e.URL.EscapedPath())
	route, err := newRoute(method, escaped)
	if err != nil {
		return Route{}, e.Refuse("servers differ on how they read this path: "+err.Error(), "")
	}
	// The server gets the path that was judged.
	e.URL.Path, _ = url.PathUnescape(escaped)
	e.URL.RawPath = escaped
	return route, nil
}

func collapseSlashes(path string) string {
	for strings.Contains(path, "//") {
		path = strings.ReplaceAll(path, "//", "/")
	}
	return path
}

func newRoute(method, escapedPath string) (Route, error) {
	route := Route{Method: method}
	for escaped := range strings.SplitSeq(strings.TrimPrefix(escapedPath, "/"), "/") {
		segment, err := decodeSegment(escaped)
		if err != nil {
			return Route{}, err
		}
		route.segments = append(route.segments, segment)
	}
	route.Path = collapseSlashes("/" + strings.Join(route.segments, "/"))
	return route, nil
}

// decodeSegment removes the %-escapes from the text between two slashes. It fails if some server would take the result
// for a step to another directory, or would cut it short.
func decodeSegment(escaped string) (string, error) {
	segment, err := url.PathUnescape(escaped)
	switch {
	case err != nil || !utf8.ValidString(segment):
		return "", errors.New("it has a malformed %-escape")
	case strings.ContainsFunc(segment, func(r rune) bool { return r == '\\' || unicode.IsControl(r) }):
		return "", errors.New("it has a backslash or a control character")
	}
	for _, escape := range []string{"%2e", "%2f", "%5c", "%25", "%00"} {
		if strings.Contains(strings.ToLower(segment), escape) {
			return "", errors.New("it is escaped twice")
		}
	}
	for part := range strings.SplitSeq(segment, "/") {
		// Java's servers drop what follows a semicolon.
		if name, _, _ := strings.Cut(part, ";"); strings.TrimSpace(name) == "." || strings.TrimSpace(name) == ".." {
			return "", errors.New(`it has "." or ".." between slashes`)
		}
	}
	return segment, nil
}
