package scanner

import (
	"cmp"
	"encoding/xml"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
)

const mavenReference = "${env."

// completeMaven reads the settings of Maven's installation, where a company often names its mirror, and Maven's variables.
func (s *System) completeMaven(f *filter) {
	if program, found := s.search.Find("mvn"); found {
		global := filepath.Join(filepath.Dir(fspath.Real(program)), "../conf/settings.xml")
		f.readFile("maven", settingsFile{global, []string{global}, mavenFormat})
	}
	f.filterJavaOptions("MAVEN_OPTS", "MAVEN_ARGS", "JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS")
}

// element is a part of a settings.xml, without its attributes and comments.
type element struct {
	XMLName  xml.Name
	Text     string    `xml:",chardata"`
	Children []element `xml:",any"`
}

func (e element) child(name string) element {
	if at := slices.IndexFunc(e.Children, func(child element) bool { return child.XMLName.Local == name }); at >= 0 {
		return e.Children[at]
	}
	return element{}
}

func (e element) value(name string) string { return strings.TrimSpace(e.child(name).Text) }

// mavenFormat keeps the mirrors, profiles and switches of a settings.xml.
func mavenFormat(f *filter, texts []string) (string, error) {
	var settings element
	decoder := xml.NewDecoder(strings.NewReader(texts[0]))
	decoder.Entity = xml.HTMLEntity
	// ReadText has already decoded the file, whatever encoding it declares.
	decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	if err := decoder.Decode(&settings); err != nil {
		return "", err
	}
	for _, proxy := range slices.Backward(settings.child("proxies").Children) { // Maven takes the first
		value := func(name string) string {
			expanded, _ := loginReader{env: f.env}.expand(strings.ReplaceAll(proxy.value(name), mavenReference, "${"))
			return expanded
		}
		if value("active") != "false" {
			f.addJavaProxy(value("host"), cmp.Or(value("port"), "8080"), value("username"), value("password"), value("nonProxyHosts"))
		}
	}
	var properties []string
	for _, profile := range settings.child("profiles").Children {
		for _, property := range profile.child("properties").Children {
			properties = append(properties, "${"+property.XMLName.Local+"}", strings.TrimSpace(property.Text))
		}
	}
	safe, _ := mavenFilter{f, strings.NewReplacer(properties...)}.filter("", settings)
	text, err := xml.MarshalIndent(safe, "", "  ")
	return string(text), err
}

type mavenFilter struct {
	values     *filter
	properties *strings.Replacer // a repository's URL may refer to a property of a profile
}

func (m mavenFilter) filter(parent string, e element) (safe element, keep bool) {
	name, text := e.XMLName.Local, strings.TrimSpace(e.Text)
	safe.XMLName.Local = name
	switch {
	case parent == "settings" && (name == "proxies" || name == "localRepository"):
		return safe, false
	case parent == "servers":
		// A login stays only if its password is a variable that the user passes.
		variable, isReference := m.values.referenceIn(e.value("password"))
		for _, key := range []string{"id", "username", "password"} {
			safe.Children = append(safe.Children, element{XMLName: xml.Name{Local: key}, Text: e.value(key)})
		}
		return safe, isReference && m.values.passed(variable)
	case parent == "mirrors" && e.value("blocked") == "true":
		name = "blocker" // Maven never connects to its URL, so that is not a registry
	case len(e.Children) == 0:
		if name == "url" {
			text = m.properties.Replace(text)
		}
		safe.Text, keep = m.values.filterValue([]string{parent, name}, text)
		return safe, keep
	}
	for _, child := range e.Children {
		if child, keep := m.filter(name, child); keep {
			safe.Children = append(safe.Children, child)
		}
	}
	return safe, true
}
