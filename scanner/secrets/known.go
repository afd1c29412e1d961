package secrets

import "strings"

// findKnown finds the secrets that have one of the known formats.
func findKnown(text string) []Match {
	var matches []Match
	index := index()
	for at := index.nextPrefix(text, 0); at < len(text); at = index.nextPrefix(text, at+1) {
		if !beginsWord(text, at) {
			continue
		}
		for _, c := range index.groups[index.group[pair(text, at)]] {
			if !strings.HasPrefix(text[at:], c.prefix) {
				continue
			}
			match, found := c.match(text, at)
			if found {
				matches = append(matches, match)
			}
			// Skip the body even if it did not match. Reading it again from each prefix inside it would take quadratic
			// time.
			at = max(at, match.End-1)
			break
		}
	}
	return matches
}

// beginsWord is false in the middle of a word or of base64. An escape such as \n or %3D ends a word.
func beginsWord(text string, at int) bool {
	return at == 0 || classify(text[at-1])&alnum == 0 || classify(text[at])&alnum == 0 ||
		at >= 2 && text[at-2] == '\\' || at >= 3 && text[at-3] == '%' || at >= 6 && text[at-6:at-4] == `\u`
}

func (c candidate) match(text string, at int) (Match, bool) {
	format, bodyAt := c.format, at+len(c.prefix)
	if format.locate != nil {
		start, end, found := format.locate(text[bodyAt:])
		return Match{Kind: format.kind, Start: bodyAt + start, End: bodyAt + end}, found
	}
	length, seen := span(text[bodyAt:], format.body)
	body := strings.TrimRight(text[bodyAt:bodyAt+length], ".")
	found := len(body) >= format.minLength && (format.maxLength == 0 || len(body) <= format.maxLength) &&
		seen&format.needs == format.needs && !isPlaceholder(body)
	return Match{format.kind, at, bodyAt + len(body), len(c.prefix)}, found
}

func locateBearer(rest string) (start, end int, found bool) {
	end, seen := span(rest, alnum|dash|underscore|dot|slash|base64Sign)
	if end < 16 || seen&digit == 0 || isPlaceholder(rest[:end]) {
		return 0, 0, false
	}
	// A bearer token that has a known format is reported as that format instead.
	if len(findKnown(rest[:end])) > 0 {
		return 0, 0, false
	}
	return 0, end, true
}

// locatePrivateKey finds the body of a PEM block, also where JSON spells its line breaks \n, and also when it is cut short.
func locatePrivateKey(rest string) (start, end int, found bool) {
	label, _ := span(rest, upper|digit|space)
	if !strings.Contains(rest[:label], "PRIVATE KEY") || !strings.HasPrefix(rest[label:], "-----") {
		return 0, 0, false
	}
	const shortestKeyLine = 40
	start = label + len("-----")
	for at := start; at < len(rest) && !strings.HasPrefix(rest[at:], "--"); {
		word, _ := span(rest[at:], alnum|slash|base64Sign)
		switch {
		case word > 0:
			found = found || word >= shortestKeyLine
			at += word
			end = at
		case rest[at] == '\\':
			escape := len(rest[at:]) - len(strings.TrimLeft(rest[at:], `\`))
			if at += escape + 1; at > len(rest) || !strings.Contains("nr/", rest[at-1:at]) {
				return start, end, found
			}
		case strings.Contains(" \t\r\n:,-.", rest[at:at+1]): // the headers of an encrypted key
			at++
		default:
			return start, end, found
		}
	}
	return start, end, found
}

func locateURLPassword(rest string) (start, end int, found bool) {
	length, _ := span(rest, alnum|dash|underscore|dot|base64Sign|sign)
	authority, _, _ := strings.Cut(rest[:length], "?")
	end = strings.LastIndexByte(authority, '@')
	start = strings.IndexByte(authority, ':') + 1
	if start == 0 || end <= start || isPlaceholder(authority[start:end]) {
		return 0, 0, false
	}
	return start, end, true
}
