package registry

import (
	"strings"
	"unicode"
)

// pathToken is a token in the path of a registry's URL, as in https://dl.example.com/TOKEN/acme/simple/. Inside the
// sandbox it is a row of asterisks. That is also what the proxy makes of it in a response, so the links there work.
type pathToken struct {
	before string // the path up to the token
	token  Login
}

func (t pathToken) masked() string { return strings.Repeat("*", len(t.token.secret)) }

// HasPathToken reports whether a part of the endpoint's path looks like a token.
func (e Endpoint) HasPathToken() bool { return findPathToken(e.Path).token.IsSet() }

// HidePathTokens makes the host expect asterisks in place of each token in its endpoints' paths.
func (h *Host) HidePathTokens() {
	for i := range h.Endpoints {
		e := &h.Endpoints[i]
		if e.inPath = findPathToken(e.Path); e.inPath.token.IsSet() {
			e.Path = strings.Replace(e.Path, e.inPath.token.secret, e.inPath.masked(), 1)
		}
	}
}

// Mask returns settings as the sandbox is to see them: with asterisks for the tokens that HidePathTokens found.
func (h Host) Mask(settings string) string {
	for _, e := range h.Endpoints {
		if e.inPath.token.IsSet() {
			settings = strings.ReplaceAll(settings, e.inPath.token.secret, e.inPath.masked())
		}
	}
	return settings
}

// MaskPathTokens returns settings as a report may print them: with asterisks for a token in the path of any URL, even
// one that the command gets as it is.
func MaskPathTokens(settings string) string {
	for _, address := range strings.Split(settings, "://")[1:] {
		_, path, _ := strings.Cut(address[:strings.IndexAny(address+" ", " \t\r\n\"',|")], "/")
		if found := findPathToken(path); found.token.IsSet() {
			settings = strings.ReplaceAll(settings, found.token.secret, found.masked())
		}
	}
	return settings
}

// pathTokenFor returns the token that a request's path has asterisks for. Two registries on one host can have the same
// asterisks, so the one that shares most of the path wins.
func (h Host) pathTokenFor(scheme, path string) (found pathToken) {
	longest := 0
	for _, e := range h.Endpoints {
		shared := 0
		for shared < min(len(path), len(e.Path)) && path[shared] == e.Path[shared] {
			shared++
		}
		if e.inPath.token.IsSet() && e.Scheme == scheme && shared > max(longest, len(e.inPath.before+e.inPath.masked())) {
			found, longest = e.inPath, shared
		}
	}
	return found
}

func findPathToken(path string) pathToken {
	before := ""
	for part := range strings.SplitAfterSeq(path, "/") {
		if name := strings.TrimSuffix(part, "/"); looksRandom(name) {
			return pathToken{before, Token("", name)}
		}
		before += part
	}
	return pathToken{}
}

// looksRandom tells a token from the name of a repository, by how often it changes between digits, small letters and
// capitals. A UUID does not count, because Azure names its feeds so.
func looksRandom(name string) bool {
	const shortest, uuidLength, uuidDashes = 16, 36, 4
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"
	if len(name) < shortest || strings.Trim(name, letters) != "" || len(name) == uuidLength && strings.Count(name, "-") == uuidDashes {
		return false
	}
	changes := 0
	for i := 1; i < len(name); i++ {
		a, b := rune(name[i-1]), rune(name[i])
		if !strings.ContainsAny(name[i-1:i+1], "-_") && (unicode.IsDigit(a) != unicode.IsDigit(b) || unicode.IsLower(a) && unicode.IsUpper(b)) {
			changes++
		}
	}
	return 5*changes >= len(name)
}
