package clientconfig

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"paddock/scanner/secrets"
)

// FromEnv begins a URL or a header's value that is to be read from a variable. Unlike with ${NAME}, no client puts the
// value into the command line first, where other users could read it.
const FromEnv = "env:"

// Remote is an entry with a URL, as the values of the flags of `paddock mcp run`.
type Remote struct {
	URL     string
	Headers []string // NAME: VALUE
	// Env holds what has moved out of URL and Headers. The client expands its references there just as it did before.
	Env          map[string]string
	InheritedEnv []string
	// Replaces is the members that make the entry a remote one, as JSON, with FromEnv for each value that has moved.
	Replaces string
}

// TokensIn returns the parts of a URL's path and query that may be tokens, as the URL spells them.
func TokensIn(address string) (tokens []string) {
	const longestOrdinaryValue = 24
	_, address, _ = strings.Cut(address, "://")
	path, query, _ := strings.Cut(address, "?")
	for _, segment := range strings.Split(path, "/")[1:] {
		if looksRandom(segment) {
			tokens = append(tokens, segment)
		}
	}
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if value != "" && (strings.EqualFold(name, "key") || secrets.IsSecretName(name) || secrets.IsSecretName(strings.ToUpper(name))) ||
			len(value) > longestOrdinaryValue {
			tokens = append(tokens, value)
		}
	}
	return tokens
}

func looksRandom(text string) bool {
	return len(text) >= 20 && strings.ContainsAny(text, "0123456789") && !strings.ContainsAny(text, " {")
}

// remoteKeys are the members that clients allow only in a remote entry, in the order in which people write them.
func remoteKeys() []string {
	return []string{"type", "transport", "url", "serverUrl", "httpUrl", "bearer_token_env_var", "headers", "http_headers", "env_http_headers", "oauth"}
}

func urlKeyOf(entry object) string {
	for _, key := range []string{"httpUrl", "serverUrl", "url"} {
		if entry[key] != nil {
			return key
		}
	}
	return ""
}

func readRemote(entry object) (r *Remote, unsupported string) {
	urlKey := urlKeyOf(entry)
	address, _ := entry[urlKey].(string)
	if address == "" || entry["command"] != nil {
		return nil, `it needs either a "command" or a URL, and not both`
	}
	for _, key := range []string{"oauth", "auth", "authProviderType", "bearer_token", "headersHelper", "http_headers_helper", "oauth_resource", "scopes"} {
		settings := objectAt(entry, key)
		if isSwitch := entry[key] == false || settings != nil && (len(settings) == 0 || len(settings) == 1 && settings["enabled"] != nil); entry[key] != nil && (key != "oauth" || !isSwitch) {
			return nil, fmt.Sprintf("its %q has the client sign in, in a way that paddock cannot take over; write its `paddock mcp run --url` by hand", key)
		}
	}
	r = &Remote{URL: address, Env: map[string]string{}}
	replaced := object{}
	for _, key := range remoteKeys() {
		if entry[key] != nil {
			replaced[key] = entry[key]
		}
	}
	move := func(variable, value string, holdsToken bool) string {
		variable = regexp.MustCompile(`[^A-Z0-9]`).ReplaceAllString(strings.ToUpper(variable), "_")
		// A token with no known shape is kept out of an agent's sandbox, and out of output, only by its variable's name.
		if holdsToken && !secrets.IsSecretName(variable) {
			variable += "_SECRET"
		}
		for r.Env[variable] != "" || objectAt(entry, "env")[variable] != nil || objectAt(entry, "environment")[variable] != nil {
			variable += "_"
		}
		r.Env[variable] = value
		return FromEnv + variable
	}
	if regexp.MustCompile(`[?@${]|/[^/.]{20,}`).MatchString(address) { // it has a reference, or may have a token
		isLiteral := func(token string) bool { return !strings.ContainsAny(token, "${") }
		r.URL = move("MCP_URL", address, slices.ContainsFunc(TokensIn(address), isLiteral))
		replaced[urlKey] = r.URL
	}
	for _, key := range []string{"headers", "http_headers"} {
		headers := maps.Clone(objectAt(entry, key))
		for _, header := range membersOf(headers) {
			value, isText := header.value.(string)
			if !isText {
				return nil, fmt.Sprintf("its header %q is not a string", header.name)
			}
			if value != "" {
				headers[header.name], replaced[key] = move("MCP_HEADER_"+header.name, value, looksRandom(value)), headers
				r.Headers = append(r.Headers, fmt.Sprintf("%s: %s", header.name, headers[header.name]))
			}
		}
	}
	// Codex names variables of its own environment, and leaves out a header whose variable is not set.
	for _, header := range membersOf(objectAt(entry, "env_http_headers")) {
		r.Headers, r.InheritedEnv = append(r.Headers, fmt.Sprintf("%s: ${%s:-}", header.name, header.value)), append(r.InheritedEnv, fmt.Sprint(header.value))
	}
	if variable, _ := entry["bearer_token_env_var"].(string); variable != "" {
		r.Headers, r.InheritedEnv = append(r.Headers, "Authorization: Bearer ${"+variable+"}"), append(r.InheritedEnv, variable)
	}
	text, _ := json.Marshal(replaced) // what was decoded can be encoded
	r.Replaces = string(text)
	return r, ""
}

type member struct {
	name  string
	value any
}

func membersOf(table object) (members []member) {
	for _, name := range slices.Sorted(maps.Keys(table)) {
		members = append(members, member{name, table[name]})
	}
	return members
}

func listOf(words []string) (list []any) {
	for _, word := range words {
		list = append(list, word)
	}
	return list
}

// members returns what a change from or to a remote entry sets and removes. It returns nil for any other change.
func (c Change) members(root object) (members []member) {
	entry, envKey, localType := objectAt(root, c.Server.key...), "env", "stdio"
	isOpencode := len(c.Server.key) == 2 && c.Server.key[0] == "mcp"
	if isOpencode {
		envKey, localType = "environment", "local"
	}
	env := object{}
	maps.Copy(env, objectAt(entry, envKey))
	if c.Restore != "" {
		return restoredMembers(c.Restore, envKey, env)
	}
	r := c.Server.Remote
	if r == nil {
		return nil
	}
	if members = []member{{"command", c.Command[0]}, {"args", listOf(c.Command[1:])}}; isOpencode {
		members = []member{{"command", listOf(c.Command)}}
	}
	for name, value := range r.Env {
		env[name] = value
	}
	if len(r.Env) > 0 {
		members = append(members, member{envKey, env})
	}
	if r.InheritedEnv != nil {
		members = append(members, member{"env_vars", listOf(r.InheritedEnv)})
	}
	for _, key := range remoteKeys() {
		if key == "type" && entry[key] != nil {
			members = append(members, member{key, localType})
		} else if entry[key] != nil {
			members = append(members, member{key, nil})
		}
	}
	return members
}

// restoredMembers takes each value that had moved from env, so that a token which was changed since stays changed.
func restoredMembers(replaces, envKey string, env object) (members []member) {
	var replaced object
	_ = json.Unmarshal([]byte(replaces), &replaced) // the entry is then left with no URL, which verify refuses
	before := len(env)
	var moveBack func(table object)
	moveBack = func(table object) {
		for name, value := range table {
			text, _ := value.(string)
			if variable, moved := strings.CutPrefix(text, FromEnv); moved {
				table[name] = env[variable]
				if delete(env, variable); table[name] == nil {
					delete(table, name)
				}
			}
			moveBack(objectAt(table, name))
		}
	}
	moveBack(replaced)
	for _, key := range remoteKeys() {
		if key == "type" || replaced[key] != nil {
			members = append(members, member{key, replaced[key]})
		}
	}
	if len(env) == 0 && before > 0 {
		members = append(members, member{envKey, nil})
	} else if len(env) < before {
		members = append(members, member{envKey, env})
	}
	return append(members, member{"command", nil}, member{"args", nil}, member{"env_vars", nil})
}

// outcome returns the server as the file will list it after the change.
func (c Change) outcome(root object) Server {
	after, members := c.Server, c.members(root)
	if after.Command = c.Command; members == nil {
		return after
	}
	entry := maps.Clone(objectAt(root, c.Server.key...))
	for _, m := range members {
		if entry[m.name] = m.value; m.value == nil {
			delete(entry, m.name)
		}
	}
	after = readServer(entry, c.Server.key)
	after.Name, after.ProjectDir = c.Server.Name, c.Server.ProjectDir
	if c.Restore != "" && after.Remote == nil {
		return c.Server
	}
	return after
}
