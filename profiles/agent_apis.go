package profiles

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strings"

	"paddock/internal/document"
	"paddock/internal/ui"
	"paddock/netproxy"
)

// api is a model's server, and the variables that may hold a key for it.
type api struct {
	keys []string
	url  string
	from string // the variable or setting in which the user named url; "" for the vendor's own
}

// parseAPI reads `KEY... @ SOURCE... URL`. A source is $NAME or FILE#key, and the first that is set replaces URL.
// Only the user's real files count: the agent can write its own copies, and could have its key sent anywhere.
func (m *merger) parseAPI(text string) api {
	keys, rest, _ := strings.Cut(text, " @ ")
	sources := strings.Split(rest, " | ")
	result := api{keys: strings.Fields(keys), url: sources[len(sources)-1]}
	for _, source := range sources[:len(sources)-1] {
		var value string
		if name, isVariable := strings.CutPrefix(source, "$"); isVariable {
			value = m.Environ[name]
		} else {
			value, _ = m.readSetting(source).(string)
		}
		if value = strings.TrimSpace(value); value != "" {
			return api{result.keys, value, source}
		}
	}
	return result
}

// readSetting returns nil for a file that cannot be read. Copying the settings reports that.
func (m *merger) readSetting(source string) any {
	part := document.ParsePart(source)
	table, _ := document.Read(m.abs(part.File))
	return document.Get(table, part.Key)
}

// addAPITable reads `FILE#table | URL_KEY | VARIABLE_KEY`, a table of the user's that has an entry for each provider.
func (m *merger) addAPITable(text string) {
	words := strings.Split(text, " | ")
	providers, _ := m.readSetting(words[0]).(document.Table)
	for _, name := range slices.Sorted(maps.Keys(providers)) {
		address, _ := document.Get(providers[name], document.SplitKey(words[1])).(string)
		variable, _ := document.Get(providers[name], document.SplitKey(words[2])).(string)
		variable = strings.TrimSuffix(strings.TrimPrefix(variable, "{env:"), "}")
		// An address that the agent puts together itself is left to the question about its host.
		if strings.Contains(address, "://") && !strings.Contains(address, "{") {
			m.apis = append(m.apis, entry(m, api{[]string{variable}, address, words[0] + "." + name}))
		}
	}
}

// addAPIs allows each API's host, and makes a secret of each of its keys that the user has set.
func (m *merger) addAPIs() error {
	for _, known := range m.apis {
		api, source := known.Value, netproxy.Builtin
		if api.from != "" {
			source = netproxy.User
		}
		address, err := url.Parse(api.url)
		if err != nil || address.Host == "" || address.User != nil {
			return ui.Hint(fmt.Errorf("%s is not a URL, or has a password in it", api.from), "write it as in https://llm.example.com/v1")
		}
		rule, err := netproxy.ParseRule(address.Host, source)
		if err != nil {
			return fmt.Errorf("%s: %w", api.from, err)
		}
		m.Network.Allow = append(m.Network.Allow, Entry[netproxy.Rule]{rule, known.Origin})
		if name, isVariable := strings.CutPrefix(api.from, "$"); isVariable {
			m.Env[name] = Entry[string]{api.url, known.Origin}
		}
		for _, name := range api.keys {
			if given := m.Env[name].Origin; m.secretValue(name) == "" || given.IsSet() && !given.Builtin() {
				continue // with --env or --secret, the user has said where it goes
			}
			if m.Network.Mode.Value == NetFull {
				m.inherit.leaveOut = append(m.inherit.leaveOut, name)
				m.Notices = append(m.Notices, name+" is not used, because --net full bypasses the proxy that adds it; to give the agent the key itself, add --env "+name)
				continue
			}
			secret, err := netproxy.ParseSecret(name+"@"+address.Scheme+"://"+address.Host, source)
			if err != nil {
				return ui.Hint(fmt.Errorf("cannot send %s to %s: %w", name, cmp.Or(api.from, api.url), err), "to give the agent the key itself, add --env %s", name)
			}
			m.Network.Secrets = append(m.Network.Secrets, Entry[netproxy.Secret]{secret, known.Origin})
		}
	}
	return nil
}

// lastingPlaceholder is the same in each run of one user on one machine. Agents store their key, or remember that the
// user has accepted it, and would otherwise fail or ask again at each start.
func (m *merger) lastingPlaceholder(name string) string {
	machine, _ := os.ReadFile("/etc/machine-id")
	digest := sha256.Sum256(fmt.Appendf(machine, "\x00%s\x00%s", m.Dirs.Home, name))
	return PlaceholderPrefix + asLetters(digest[:24])
}
