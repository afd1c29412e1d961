package secrets

import "strings"

// findKnown finds the secrets that the table describes.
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
			// Also after a miss: reading a long body again from each prefix inside it would be quadratic.
			at = max(at, match.End-1)
			break
		}
	}
	return matches
}

// nextPrefix skips to where a prefix could begin, or to the end. As a function of its own, the loop stays in registers.
//
//go:noinline
func (index *prefixIndex) nextPrefix(text string, at int) int {
	for ; at < len(text)-1; at++ {
		if index.group[pair(text, at)] != 0 {
			return at
		}
	}
	return len(text)
}

// beginsWord is false in the middle of a word or of base64. An escape such as \n or %3D ends a word.
func beginsWord(text string, at int) bool {
	return at == 0 || classify(text[at-1])&alnum == 0 || classify(text[at])&alnum == 0 ||
		at >= 2 && text[at-2] == '\\' || at >= 3 && text[at-3] == '%' || at >= 6 && text[at-6:at-4] == `\u`
}

func (c candidate) match(text string, at int) (Match, bool) {
	shape, bodyAt := c.shape, at+len(c.prefix)
	if shape.locate != nil {
		start, end, found := shape.locate(text[bodyAt:])
		return Match{Kind: shape.kind, Start: bodyAt + start, End: bodyAt + end}, found
	}
	length, seen := span(text[bodyAt:], shape.body)
	body := strings.TrimRight(text[bodyAt:bodyAt+length], ".")
	found := len(body) >= shape.least && (shape.most == 0 || len(body) <= shape.most) &&
		seen&shape.needs == shape.needs && !isPlaceholder(body)
	return Match{shape.kind, at, bodyAt + len(body), len(c.prefix)}, found
}

func locateBearer(rest string) (start, end int, found bool) {
	end, seen := span(rest, alnum|dash|underscore|dot|slash|base64Sign)
	if end < 16 || seen&digit == 0 || isPlaceholder(rest[:end]) {
		return 0, 0, false
	}
	// A token of a known issuer is reported as that.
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
