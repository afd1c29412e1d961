package secrets

import (
	"strings"
	"sync"
)

// A shape is one kind of secret that can be told by how it begins.
type shape struct {
	kind     string
	prefixes []string
	body     class // what follows the prefix
	least    int   // the shortest body
	most     int   // the longest body, or 0 for any length
	needs    class // classes that must each occur in the body, where the prefix alone is common in prose
	// locate replaces the four fields above: it returns where the secret is in what follows the prefix.
	locate func(rest string) (start, end int, found bool)
}

// shapes is the table. Of two prefixes that begin alike, the longer comes first.
func shapes() []shape {
	const word = alnum | dash | underscore
	return []shape{
		{kind: "aws-access-key", prefixes: []string{"AKIA", "ASIA"}, body: upper | digit, least: 16, most: 16},
		{kind: "github-token", prefixes: []string{"ghp_", "gho_", "ghu_", "ghr_"}, body: alnum, least: 30},
		{kind: "github-token", prefixes: []string{"ghs_"}, body: word | dot, least: 30},
		{kind: "github-token", prefixes: []string{"github_pat_"}, body: alnum | underscore, least: 30, needs: upper},
		{kind: "gitlab-token", prefixes: []string{"glpat-"}, body: word | dot, least: 20},
		{kind: "slack-token", prefixes: slackPrefixes(), body: alnum | dash | dot, least: 16, needs: digit},
		{kind: "slack-webhook", prefixes: slackWebhooks(), body: alnum | slash, least: 30},
		{kind: "anthropic-key", prefixes: []string{"sk-ant-"}, body: word, least: 24},
		{kind: "openai-key", prefixes: []string{"sk-proj-", "sk-svcacct-", "sk-admin-"}, body: word, least: 24},
		{kind: "openai-key", prefixes: []string{"sk-"}, body: alnum, least: 20, needs: digit},
		{kind: "google-api-key", prefixes: []string{"AIza"}, body: word, least: 35, most: 35},
		{kind: "stripe-key", prefixes: []string{"sk_live_", "rk_live_"}, body: alnum, least: 16},
		{kind: "npm-token", prefixes: []string{"npm_"}, body: alnum, least: 36},
		{kind: "pypi-token", prefixes: []string{"pypi-"}, body: word, least: 50, needs: upper},
		{kind: "huggingface-token", prefixes: []string{"hf_"}, body: alnum, least: 30, needs: upper},
		{kind: "bearer-token", prefixes: []string{"Bearer ", "bearer "}, locate: locateBearer},
		{kind: "private-key", prefixes: []string{"-----BEGIN "}, locate: locatePrivateKey},
		{kind: "url-password", prefixes: []string{"://", `:\/\/`}, locate: locateURLPassword},
	}
}

func slackPrefixes() []string {
	prefixes := []string{"xapp-", "xoxe.xoxb-", "xoxe.xoxp-"}
	for letter := 'a'; letter <= 'z'; letter++ {
		prefixes = append(prefixes, "xox"+string(letter)+"-")
	}
	return prefixes
}

func slackWebhooks() []string {
	const host = "hooks.slack.com/"
	return []string{host + "services/", host + "workflows/", host + "triggers/"}
}

// A class is a set of kinds of byte.
type class uint16

const (
	lower class = 1 << iota
	upper
	digit
	dash
	underscore
	dot
	slash
	base64Sign // + and =
	space
	quote
	sign // any other printable byte

	letter = lower | upper
	alnum  = letter | digit
)

var classes = func() (table [256]class) {
	for b := range table {
		table[b] = classOf(byte(b))
	}
	return table
}()

func classify(b byte) class { return classes[b] }

func classOf(b byte) class {
	switch {
	case 'a' <= b && b <= 'z':
		return lower
	case 'A' <= b && b <= 'Z':
		return upper
	case '0' <= b && b <= '9':
		return digit
	}
	switch b {
	case '-':
		return dash
	case '_':
		return underscore
	case '.':
		return dot
	case '/':
		return slash
	case '+', '=':
		return base64Sign
	case ' ', '\t', '\r', '\n':
		return space
	case '"', '\'', '`':
		return quote
	}
	if b < ' ' || b == '\\' {
		return 0
	}
	return sign
}

// span returns the length of the run of allowed bytes that text begins with, and the classes in it.
func span(text string, allowed class) (length int, seen class) {
	for ; length < len(text); length++ {
		c := classify(text[length])
		if c&allowed == 0 {
			break
		}
		seen |= c
	}
	return length, seen
}

type candidate struct {
	prefix string
	shape  *shape
}

// prefixIndex leads from the next two bytes of a text to the few shapes that could begin there.
type prefixIndex struct {
	group  [1 << 16]uint8
	groups [][]candidate
	// thirdLetter has the letterBit of each letter that would make two lower-case bytes one of the stems.
	thirdLetter [1 << 16]uint32
}

func pair(text string, at int) uint16 { return uint16(text[at]) | uint16(text[at+1])<<8 }

var (
	indexOnce  sync.Once
	builtIndex prefixIndex
)

func index() *prefixIndex {
	indexOnce.Do(func() {
		for stem := range strings.FieldsSeq(stems) {
			builtIndex.thirdLetter[pair(stem, 0)] |= letterBit(stem[2])
		}
		builtIndex.groups = make([][]candidate, 1)
		for _, shape := range shapes() {
			for _, prefix := range shape.prefixes {
				group := &builtIndex.group[pair(prefix, 0)]
				if *group == 0 {
					*group = uint8(len(builtIndex.groups))
					builtIndex.groups = append(builtIndex.groups, nil)
				}
				builtIndex.groups[*group] = append(builtIndex.groups[*group], candidate{prefix, &shape})
			}
		}
	})
	return &builtIndex
}
