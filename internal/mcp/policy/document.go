package policy

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"
	"go.yaml.in/yaml/v3"
)

// maxNodes stops YAML aliases from multiplying a small file.
const maxNodes = 200_000

// node is a value of either format, with its line.
type node struct {
	kind     kind
	line     int
	key      string // set on the children of a table
	text     string
	children []node
}

type kind int

const (
	empty kind = iota
	scalar
	list
	table
)

// mistake is an error in a policy's text.
type mistake struct {
	line         int
	problem, fix string
}

func (m *mistake) Error() string { return m.problem }

func (n node) mistake(fix, format string, args ...any) error {
	return &mistake{max(n.line, 1), fmt.Sprintf(format, args...), fix}
}

func parseTOML(text string) (node, error) {
	if line := tooDeep(text); line > 0 {
		return node{}, &mistake{line, "this line is nested too deeply", "a policy needs only a few levels of tables and lists"}
	}
	var values map[string]any
	if _, err := toml.Decode(text, &values); err != nil {
		if syntax, ok := errors.AsType[toml.ParseError](err); ok {
			return node{}, &mistake{syntax.Position.Line, syntax.Message,
				`TOML is written key = "text", with each rule under [[rules]]; a YAML policy's name must end in .yaml`}
		}
		return node{}, err
	}
	document := fromTOML(values)
	locate(&document, strings.Split(text, "\n"))
	return document, nil
}

// tooDeep finds a line that would cost the TOML library time quadratic in its nesting.
func tooDeep(text string) (line int) {
	const maxDepth = 100
	skipped := regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'[^']*'|#.*`)
	depth := 0
	for code := range strings.Lines(text) {
		line++
		code = skipped.ReplaceAllString(code, "")
		dots := 0
		for _, c := range []byte(code) {
			switch c {
			case '[', '{':
				depth++
			case ']', '}':
				depth = max(depth-1, 0)
			case '.':
				dots++
			}
			if depth+dots > maxDepth {
				return line
			}
		}
	}
	return 0
}

func fromTOML(value any) node {
	n := node{kind: list}
	switch value := value.(type) {
	case map[string]any:
		n.kind = table
		for _, key := range slices.Sorted(maps.Keys(value)) {
			child := fromTOML(value[key])
			child.key = key
			n.children = append(n.children, child)
		}
	case []map[string]any:
		for _, item := range value {
			n.children = append(n.children, fromTOML(item))
		}
	case []any:
		for _, item := range value {
			n.children = append(n.children, fromTOML(item))
		}
	default:
		n.kind, n.text = scalar, fmt.Sprint(value)
	}
	return n
}

// locate gives lines to a TOML document, whose library keeps none.
func locate(document *node, lines []string) {
	ruleStart := regexp.MustCompile(`(?i)^\s*(\[\[\s*["']?rules["']?\s*\]\]|\{)`)
	var starts []int
	for i, line := range lines {
		if ruleStart.MatchString(line) {
			starts = append(starts, i)
		}
	}
	starts = append(starts, len(lines))
	locateKeys(document, lines, 0)
	for _, rules := range document.children {
		if strings.EqualFold(rules.key, "rules") && len(rules.children) == len(starts)-1 {
			for i := range rules.children {
				locateKeys(&rules.children[i], lines[starts[i]:starts[i+1]], starts[i])
			}
		}
	}
}

// locateKeys places a table at the start of lines, and each of its keys at the first line that begins with it.
func locateKeys(n *node, lines []string, skipped int) {
	first := map[string]int{}
	for i, line := range slices.Backward(lines) {
		line = strings.TrimLeft(line, " \t[\"'")
		if end := strings.IndexAny(line, " \t.=]\"'"); end > 0 {
			first[line[:end]] = i
		}
	}
	n.line = skipped + 1
	for i := range n.children {
		n.children[i].place(n.line + first[n.children[i].key])
	}
}

func (n *node) place(line int) {
	n.line = line
	for i := range n.children {
		n.children[i].place(line)
	}
}

func parseYAML(text string) (node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var document, second yaml.Node
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return node{}, nil
	}
	if err == nil {
		err = decoder.Decode(&second)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return node{}, yamlMistake(err, text)
	}
	if err == nil && second.Content[0].Tag != "!!null" {
		return node{}, &mistake{second.Line, "a second YAML document starts here", "remove the --- line"}
	}
	budget := maxNodes
	return fromYAML(document.Content[0], &budget)
}

func yamlMistake(err error, text string) error {
	bad := &mistake{1, strings.TrimPrefix(err.Error(), "yaml: "), `indent with spaces, and put quotes around globs, as in tool: "*"`}
	if found := regexp.MustCompile(`^line (\d+): (.*)`).FindStringSubmatch(bad.problem); found != nil {
		bad.line, _ = strconv.Atoi(found[1])
		bad.problem = found[2]
	} else if found := regexp.MustCompile(`^unknown anchor '(.*)'`).FindStringSubmatch(bad.problem); found != nil {
		before, _, _ := strings.Cut(text, "*"+found[1])
		bad.line += strings.Count(before, "\n")
	}
	return bad
}

func fromYAML(source *yaml.Node, budget *int) (node, error) {
	n := node{line: source.Line}
	if *budget--; *budget < 0 {
		return n, n.mistake("write the rules out", "aliases expand to over %d values", maxNodes)
	}
	step := 1
	switch source.Kind {
	case yaml.AliasNode:
		return fromYAML(source.Alias, budget)
	case yaml.MappingNode:
		n.kind, step = table, 2
	case yaml.SequenceNode:
		n.kind = list
	default:
		if source.Tag != "!!null" {
			n.kind, n.text = scalar, source.Value
		}
		if source.Tag == "!!bool" {
			n.text = strings.ToLower(n.text)
		}
	}
	for item := range slices.Chunk(source.Content, step) {
		child, err := fromYAML(item[step-1], budget)
		if err != nil {
			return n, err
		}
		if n.kind == table {
			child.key, child.line = item[0].Value, item[0].Line
		}
		n.children = append(n.children, child)
	}
	return n, nil
}
