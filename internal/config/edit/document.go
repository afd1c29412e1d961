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

	decoded     config.Table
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

// at returns the value at a key, or nil.
func (d *document) at(key ...string) any {
	if text := d.String(); text != d.decodedFrom {
		d.decoded, _ = config.File{Text: text}.Parse() // each change has been verified
		d.decodedFrom = text
	}
	var value any = d.decoded
	for _, name := range key {
		table, _ := value.(config.Table)
		value = table[name]
	}
	return value
}

// scopes returns the keys of the tables that hold settings: the top level, and each command's.
func (d *document) scopes() [][]string {
	scopes := [][]string{nil}
	commands, _ := d.at("commands").(config.Table)
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		scopes = append(scopes, []string{"commands", name})
	}
	return scopes
}

// scopeOf finds a command's table, however the file spells its name.
func (d *document) scopeOf(command []string) ([]string, error) {
	if len(command) == 0 {
		return nil, nil
	}
	name, err := config.CommandName(strings.Join(command, " "))
	if err != nil {
		return nil, err
	}
	for _, scope := range d.scopes()[1:] {
		if written, _ := config.CommandName(scope[1]); written == name {
			return scope, nil
		}
	}
	return []string{"commands", name}, nil
}

func keyIn(scope []string, key string) []string { return slices.Concat(scope, strings.Split(key, ".")) }

func (d *document) put(scope []string, s config.Setting) error {
	shape, _ := d.schema.Shape(s.Key)
	key := keyIn(scope, s.Key)
	switch {
	case shape == config.TextTable:
		name, value, _ := strings.Cut(s.Value, "=")
		return d.Set(append(key, name), shape.Value(value))
	case !shape.IsList():
		return d.Set(key, shape.Value(s.Value))
	case s.IsPath():
		if err := d.dropPath(scope, d.absolute(s.Value), s.Key); err != nil {
			return err
		}
		if listed, _ := d.at(key...).([]any); slices.ContainsFunc(listed, d.names(d.absolute(s.Value))) {
			return nil
		}
	case s.Key == config.KeyEnvPass:
		// A value that is set would win over the one passed.
		if set := append(keyIn(scope, config.KeyEnvSet), s.Value); d.Line(set...) > 0 {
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

func (d *document) names(absolute string) func(element any) bool {
	return func(element any) bool { return d.absolute(element.(string)) == absolute }
}

// dropPath takes a path out of a table's lists, but for the one named kept.
func (d *document) dropPath(scope []string, absolute, kept string) error {
	body, _ := d.at(keyIn(scope, "filesystem")...).(config.Table)
	for _, name := range slices.Sorted(maps.Keys(body)) {
		listed, key := body[name].([]any), "filesystem."+name
		if key != kept && slices.ContainsFunc(listed, d.names(absolute)) {
			if err := d.RemoveFunc(keyIn(scope, key), func(i int) bool { return d.names(absolute)(listed[i]) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// notesOn says where a setting will not do what its user probably expects.
func (d *document) notesOn(scope []string, s config.Setting, all []config.Setting) []string {
	name, value, _ := strings.Cut(s.Value, "=")
	if s.Key == config.KeyEnvSet && (secrets.IsSecretName(name) || len(secrets.Find(value)) > 0) {
		return []string{fmt.Sprintf("%s looks like a secret, and is now in a file that is usually committed; --env %[1]s passes it from your shell", name)}
	}
	if s.Key == config.KeyDomains && !slices.ContainsFunc(all, func(s config.Setting) bool { return s.Key == config.KeyMode }) {
		if mode, _ := d.at(keyIn(scope, config.KeyMode)...).(string); strings.EqualFold(mode, string(profiles.NetOff)) {
			return []string{`the file says mode = "off", which overrides its hosts; take that line out with ` + "`paddock edit`"}
		}
	}
	return nil
}
