package edit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"paddock/internal/config"
	"paddock/internal/fspath"
	"paddock/internal/textedit/tomledit"
	"paddock/profiles"
	"paddock/scanner/secrets"
)

// document is the project's file while it is being changed.
type document struct {
	*tomledit.Document
	site   *profiles.Site
	schema config.Schema

	decoded     config.Table // the values of the text decodedFrom
	decodedFrom string
}

func (e *edit) open() (*document, error) {
	schema, err := e.Schema()
	if err != nil {
		return nil, err
	}
	if _, err := e.file.Settings(schema); err != nil {
		return nil, err
	}
	parsed, err := tomledit.Parse(cmp.Or(e.file.Text, Header))
	return &document{Document: parsed, site: e.Site, schema: schema}, err
}

// valueAt returns the value at a key, or nil.
func (d *document) valueAt(key ...string) any {
	if text := d.String(); text != d.decodedFrom {
		d.decoded, _ = config.File{Text: text}.Parse() // tomledit has checked that each change still parses
		d.decodedFrom = text
	}
	var value any = d.decoded
	for _, name := range key {
		table, _ := value.(config.Table)
		value = table[name]
	}
	return value
}

// tables returns the key path of each table that holds settings: the top level, and each command's.
func (d *document) tables() [][]string {
	tables := [][]string{nil}
	commands, _ := d.valueAt("commands").(config.Table)
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		tables = append(tables, []string{"commands", name})
	}
	return tables
}

// tableOf finds a command's table, however the file spells its name.
func (d *document) tableOf(command []string) ([]string, error) {
	if len(command) == 0 {
		return nil, nil
	}
	name, err := config.CommandName(strings.Join(command, " "))
	if err != nil {
		return nil, err
	}
	for _, table := range d.tables()[1:] {
		if written, _ := config.CommandName(table[1]); written == name {
			return table, nil
		}
	}
	return []string{"commands", name}, nil
}

func keyIn(table []string, key string) []string { return slices.Concat(table, strings.Split(key, ".")) }

// put writes one setting into a table. It replaces a single value, and adds to a list.
func (d *document) put(table []string, s config.Setting) error {
	shape, _ := d.schema.Shape(s.Key)
	key := keyIn(table, s.Key)
	switch {
	case shape == config.TextTable:
		name, value, _ := strings.Cut(s.Value, "=")
		return d.Set(append(key, name), shape.Value(value))
	case !shape.IsList():
		return d.Set(key, shape.Value(s.Value))
	case s.IsPath():
		if err := d.dropPath(table, d.absolute(s.Value), s.Key); err != nil {
			return err
		}
		if listed, _ := d.valueAt(key...).([]any); slices.ContainsFunc(listed, d.isPath(d.absolute(s.Value))) {
			return nil
		}
	case s.Key == config.KeyEnvPass:
		// env.set overrides env.pass, so an earlier env.set of this variable has to go.
		if set := append(keyIn(table, config.KeyEnvSet), s.Value); d.Line(set...) > 0 {
			if err := d.Delete(set); err != nil {
				return err
			}
		}
	}
	return d.Append(key, shape.Value(s.Value))
}

func (d *document) absolute(path string) string {
	return fspath.Abs(path, d.site.Project, d.site.Dirs.Home)
}

// isPath returns a test for the list elements that mean the path absolute.
func (d *document) isPath(absolute string) func(element any) bool {
	return func(element any) bool { return d.absolute(element.(string)) == absolute }
}

// dropPath removes a path from a table's ro, rw and hide lists, except from the list whose key is kept.
func (d *document) dropPath(table []string, absolute, kept string) error {
	body, _ := d.valueAt(keyIn(table, "filesystem")...).(config.Table)
	for _, name := range slices.Sorted(maps.Keys(body)) {
		listed, key := body[name].([]any), "filesystem."+name
		if key != kept && slices.ContainsFunc(listed, d.isPath(absolute)) {
			if err := d.RemoveFunc(keyIn(table, key), func(i int) bool { return d.isPath(absolute)(listed[i]) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// notesOn says where a setting will not do what its user probably expects.
func (d *document) notesOn(table []string, s config.Setting, all []config.Setting) []string {
	name, value, _ := strings.Cut(s.Value, "=")
	if s.Key == config.KeyEnvSet && (secrets.IsSecretName(name) || len(secrets.Find(value)) > 0) {
		return []string{fmt.Sprintf("%s looks like a secret, and is now in a file that is usually committed; --env %[1]s passes it from your shell", name)}
	}
	if s.Key == config.KeyDomains && !slices.ContainsFunc(all, func(s config.Setting) bool { return s.Key == config.KeyMode }) {
		if mode, _ := d.valueAt(keyIn(table, config.KeyMode)...).(string); strings.EqualFold(mode, string(profiles.NetOff)) {
			return []string{`the file says mode = "off", which overrides its hosts; take that line out with ` + "`paddock edit`"}
		}
	}
	return nil
}
