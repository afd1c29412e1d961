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

	"paddock/internal/textedit/tomledit"
)

// maxNodes stops YAML aliases from multiplying a small file.
const maxNodes = 200_000

// node is a TOML or YAML value with its line number, so that one decoder serves both formats.
type node struct {
	kind     kind
	line     func() int // called only when needed, since in TOML it is a search
	key      string     // set on the children of a table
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

// policyError is a mistake in a policy's text, with its fix.
type policyError struct {
	line         int
	problem, fix string
}

func (m *policyError) Error() string { return m.problem }

func (n node) errorf(fix, format string, args ...any) error {
	return &policyError{max(n.line(), 1), fmt.Sprintf(format, args...), fix}
}

func parseTOML(text string) (node, error) {
	document, err := tomledit.Parse(text)
	if syntax, ok := errors.AsType[toml.ParseError](err); ok {
		return node{}, &policyError{syntax.Position.Line, syntax.Message,
			`TOML is written key = "text", with each rule under [[rules]]; a YAML policy's name must end in .yaml`}
	}
	var values map[string]any
	if err == nil {
		_, err = toml.Decode(text, &values)
	}
	if err != nil {
		return node{}, &policyError{1, err.Error(), "a policy needs only a few levels of tables and lists"}
	}
	return fromTOML(values, document, nil), nil
}

func fromTOML(value any, document *tomledit.Document, path []string) node {
	n := node{kind: list, line: func() int { return document.Line(path...) }}
	add := func(key string, item any) {
		child := fromTOML(item, document, append(slices.Clip(path), key))
		child.key = key
		n.children = append(n.children, child)
	}
	switch value := value.(type) {
	case map[string]any:
		n.kind = table
		for _, key := range slices.Sorted(maps.Keys(value)) {
			add(key, value[key])
		}
	case []map[string]any:
		for i, item := range value {
			add(strconv.Itoa(i), item)
		}
	case []any:
		for i, item := range value {
			add(strconv.Itoa(i), item)
		}
	default:
		n.kind, n.text = scalar, fmt.Sprint(value)
	}
	return n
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
		return node{}, yamlError(err, text)
	}
	if err == nil && second.Content[0].Tag != "!!null" {
		return node{}, &policyError{second.Line, "a second YAML document starts here", "remove the --- line"}
	}
	budget := maxNodes
	return fromYAML(document.Content[0], &budget)
}

func yamlError(err error, text string) error {
	bad := &policyError{1, strings.TrimPrefix(err.Error(), "yaml: "), `indent with spaces, and put quotes around globs, as in tool: "*"`}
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
	n := node{line: lineOf(source)}
	if *budget--; *budget < 0 {
		return n, n.errorf("write the rules without YAML aliases", "aliases expand to over %d values", maxNodes)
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
			child.key, child.line = item[0].Value, lineOf(item[0])
		}
		n.children = append(n.children, child)
	}
	return n, nil
}

func lineOf(source *yaml.Node) func() int { return func() int { return source.Line } }
