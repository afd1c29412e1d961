package clientconfig

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// Server is one entry of a client's file. Its text may hold references, such as ${HOME}, that the client expands.
type Server struct {
	Name         string
	Command      []string // the program and its arguments; nil if it is Remote or Unsupported
	Remote       *Remote
	Env          map[string]string // set for the server by the client
	InheritedEnv []string          // names of variables that are passed on from the client's own environment
	EnvFile      string
	Dir          string // where the client starts it, if the entry says
	ProjectDir   string // set if the user's own file lists it for one project only
	// Unsupported says why paddock cannot stand in front of the entry.
	Unsupported string
	Disabled    bool

	key                 []string // of the entry
	commandKey, argsKey []string // commandKey is nil if the program is the first element at argsKey
}

// Equal reports whether both are the same entry with the same settings.
func (s Server) Equal(other Server) bool { return reflect.DeepEqual(s, other) }

// object is a decoded JSON object or TOML table.
type object = map[string]any

func objectAt(root object, key ...string) object {
	for _, name := range key {
		root, _ = root[name].(object)
	}
	return root
}

func serversIn(root object) []Server {
	var servers []Server
	add := func(projectDir string, key ...string) {
		list := objectAt(root, key...)
		for _, name := range slices.Sorted(maps.Keys(list)) {
			// opencode lists its servers directly under "mcp", where other clients have settings.
			if _, typed := objectAt(list, name)["type"].(string); slices.Equal(key, []string{"mcp"}) && !typed {
				continue
			}
			server := readServer(objectAt(list, name), append(slices.Clip(key), name))
			server.Name, server.ProjectDir = name, projectDir
			servers = append(servers, server)
		}
	}
	for _, key := range [][]string{{"mcpServers"}, {"servers"}, {"mcp", "servers"}, {"mcp"}, {"context_servers"}, {"mcp_servers"}} {
		add("", key...)
	}
	for _, project := range slices.Sorted(maps.Keys(objectAt(root, "projects"))) {
		add(project, "projects", project, "mcpServers")
	}
	return servers
}

func readServer(entry object, key []string) Server {
	s := Server{key: slices.Clone(key), Disabled: entry["disabled"] == true || entry["enabled"] == false, Env: map[string]string{}}
	s.Dir, _ = entry["cwd"].(string)
	s.EnvFile, _ = entry["envFile"].(string)
	commandName := "command"
	if nested := objectAt(entry, "command"); nested != nil { // as older versions of Zed write it
		entry, key, commandName = nested, append(key, "command"), "path"
	}
	s.commandKey, s.argsKey = append(slices.Clip(key), commandName), append(slices.Clip(key), "args")
	for _, table := range []string{"env", "environment"} {
		for name, value := range objectAt(entry, table) {
			if value != nil {
				s.Env[name] = fmt.Sprint(value)
			}
		}
	}
	passed, _ := entry["env_vars"].([]any)
	for _, name := range passed {
		if table, ok := name.(object); ok {
			name = table["name"]
		}
		s.InheritedEnv = append(s.InheritedEnv, fmt.Sprint(name))
	}
	program, _ := entry[commandName].(string)
	args, valid := stringList(entry["args"])
	if words, isList := stringList(entry[commandName]); isList && len(words) > 0 { // as opencode writes it
		program, args, valid, s.commandKey, s.argsKey = words[0], words[1:], true, nil, s.commandKey
	}
	transport, _ := entry["type"].(string)
	switch {
	case urlKeyOf(entry) != "" || program == "" && !slices.Contains([]string{"", "stdio", "local"}, transport):
		s.Remote, s.Unsupported = readRemote(entry)
	case program == "" && (entry["settings"] != nil || entry["source"] == "extension"):
		s.Unsupported = "an extension of the client starts it"
	case program == "":
		s.Unsupported = `it has no "command"`
	case !valid:
		s.Unsupported = `its "args" is not a list of strings`
	default:
		s.Command = append([]string{program}, args...)
	}
	return s
}

func stringList(value any) (list []string, valid bool) {
	elements, isList := value.([]any)
	for _, element := range elements {
		text, isText := element.(string)
		if !isText {
			return nil, false
		}
		list = append(list, text)
	}
	return list, isList || value == nil
}
