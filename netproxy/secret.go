package netproxy

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"paddock/internal/ui"
)

// Secret names a variable whose real value only one host gets. It does not hold the value.
type Secret struct {
	Name string
	Rule Rule

	plainHTTP bool
}

// ParseSecret reads NAME@HOST. Its errors do not quote the text, in which a user may have put the value by mistake.
func ParseSecret(text string, source Source) (Secret, error) {
	name, site, _ := strings.Cut(strings.TrimSpace(text), "@")
	name, site = strings.TrimSpace(name), strings.TrimSpace(site)
	if site == "" || !isVariableName(name) {
		return Secret{}, ui.Hint(errors.New("a secret is the name of a variable, then @, then a host"),
			"export the variable, and name it without $ or its value, as in GITHUB_TOKEN@api.github.com")
	}
	scheme, authority, path := splitURL(site)
	if strings.Trim(path, "/") != "" || strings.Contains(authority, "@") {
		return Secret{}, ui.Hint(errors.New("a secret is for a whole host, with no path and no user"), "--request limits a host's paths")
	}
	rule, err := ParseRule(authority, source)
	switch {
	case err != nil:
		return Secret{}, err
	case rule.wildcard && rule.host.name == "":
		return Secret{}, ui.Hint(errors.New("a secret cannot be for every host"), "name the host that needs it")
	case scheme != "" && scheme != "https" && (scheme != "http" || !rule.host.isLoopback()):
		return Secret{}, errors.New("a secret is sent only over https, or over http to this machine")
	}
	return Secret{Name: name, Rule: rule, plainHTTP: scheme == "http"}, nil
}

// splitURL cuts a URL or a bare host into its parts. The scheme is in lower case, and rest begins with the path.
func splitURL(text string) (scheme, authority, rest string) {
	if before, after, isURL := strings.Cut(text, "://"); isURL {
		scheme, text = strings.ToLower(before), after
	}
	if end := strings.IndexAny(text, "/?#"); end >= 0 {
		return scheme, text[:end], text[end:]
	}
	return scheme, text, ""
}

func isVariableName(name string) bool {
	const letters = "_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	return name != "" && strings.Contains(letters, name[:1]) && strings.Trim(name, letters+"0123456789") == ""
}

// String returns the canonical spelling, which parses to the same Secret.
func (s Secret) String() string {
	if s.plainHTTP {
		return s.Name + "@http://" + s.Rule.String()
	}
	return s.Name + "@" + s.Rule.String()
}

// Inspection puts value in the place of placeholder, in the headers of requests to the secret's host.
func (s Secret) Inspection(placeholder, value string) Inspection {
	wayOut := fmt.Sprintf("use --env %s --domain %s in place of --secret", s.Name, ui.Quote(s.Rule.String()))
	instead := "to give the program the real value, " + wayOut
	return Inspection{Rule: s.Rule, PlainHTTP: s.plainHTTP, Purpose: "gets " + s.Name, WayOut: wayOut, Hook: func(e *Exchange) error {
		e.Hide(value)
		if strings.Contains(e.URL.RequestURI(), placeholder) {
			return e.Refuse(fmt.Sprintf("%s is in the URL, which a server may store and show; %s", s.Name, instead), "")
		}
		for name, values := range e.Header {
			for n, sent := range values {
				swapped := swap(sent, placeholder, value)
				if swapped == sent {
					continue
				}
				if isShownHeader(name) {
					return e.Refuse(fmt.Sprintf("%s is in the header %s, which a server may store and show; %s", s.Name, name, instead), "")
				}
				if err := e.checkCanCarryCredentials(); err != nil {
					return err
				}
				values[n] = swapped
			}
		}
		return nil
	}}
}

// swap replaces the placeholder in a header's value, also inside the base64 of Basic authentication.
func swap(header, placeholder, value string) string {
	if scheme, encoded, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "Basic") {
		if login, err := base64.StdEncoding.DecodeString(strings.TrimSpace(encoded)); err == nil && strings.Contains(string(login), placeholder) {
			return scheme + " " + base64.StdEncoding.EncodeToString([]byte(strings.ReplaceAll(string(login), placeholder, value)))
		}
	}
	return strings.ReplaceAll(header, placeholder, value)
}

// isShownHeader reports whether servers commonly keep a header's value, in a log or with an upload. The command could
// log in to an account of its own, send the secret in such a header, and read it there.
func isShownHeader(name string) bool {
	name = strings.ToLower(name)
	for start := range strings.FieldsSeq("user-agent referer origin from via content- accept cache- expires link slug idempotency- x-request- x-correlation-") {
		if strings.HasPrefix(name, start) {
			return true
		}
	}
	return strings.Contains(name, "-meta")
}
