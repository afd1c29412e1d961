package scanner

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"strings"
)

// What Maven and Gradle have in common: Java's properties, as options in a variable and as a file.

// javaPaths are the properties that name something which Java must find in the sandbox.
func javaPaths() []string { return []string{"truststore", "java-home"} }

// javaDropped are credentials with harmless names, and places that the sandbox has its own of.
func javaDropped() []string {
	return []string{"key", "login", "user", "pass", "pwd", "-pw", "keystore", "repo-local", "user-home"}
}

// filterJavaOptions gives the sandbox those variables, less each -Dname=value that filterProperty leaves out.
func (f *filter) filterJavaOptions(variables ...string) {
	word := regexp.MustCompile(`("[^"]*"|'[^']*'|\S)+`)
	for _, variable := range variables {
		var kept []string
		for _, option := range word.FindAllString(f.env[variable], -1) {
			name, value, hasValue := strings.Cut(option, "=")
			if safe, keep := f.filterProperty(strings.TrimPrefix(strings.TrimLeft(name, `"'`), "-D"), value); keep && hasValue {
				kept = append(kept, name+"="+safe)
			} else if !hasValue {
				kept = append(kept, option)
			}
		}
		if len(kept) > 0 {
			f.Env[variable] = strings.Join(kept, " ")
		}
	}
	for _, scheme := range []string{"http", "https"} {
		setting := func(name string) string { return f.javaProxy[scheme+".proxy"+name] }
		port := cmp.Or(setting("Port"), map[string]string{"http": "80", "https": "443"}[scheme])
		f.addJavaProxy(setting("Host"), port, setting("User"), setting("Password"), f.javaProxy["http.nonProxyHosts"])
	}
}

// filterProperty is filterValue for one of Java's properties. It keeps those that name a proxy for paddock's own use.
func (f *filter) filterProperty(name, value string) (safe string, keep bool) {
	name = strings.TrimPrefix(name, "systemProp.")
	if scheme, rest, _ := strings.Cut(name, "."); strings.HasPrefix(scheme, "http") && strings.Contains(strings.ToLower(rest), "proxy") {
		if f.javaProxy == nil {
			f.javaProxy = map[string]string{}
		}
		f.javaProxy[name] = strings.Trim(value, `"'`)
		return "", false
	}
	if strings.HasSuffix(name, "trustStorePassword") && value == "changeit" { // the default, without which some stores do not open
		return value, true
	}
	return f.filterValue([]string{name}, value)
}

// addJavaProxy has paddock go through a proxy. bypass has the hosts that do not, separated by "|".
func (f *filter) addJavaProxy(host, port, name, password, bypass string) {
	proxy := url.URL{Scheme: "http", Host: net.JoinHostPort(host, port)}
	if name != "" {
		proxy.User = url.UserPassword(name, password)
	}
	if host != "" && hostsOf(proxy.String()) != nil {
		f.Upstream = append(f.Upstream, "HTTPS_PROXY="+proxy.String(), "HTTP_PROXY="+proxy.String(), "NO_PROXY="+strings.ReplaceAll(bypass, "|", ","))
	}
}

// propertiesFormat reads a file such as gradle.properties, in which a backslash continues a line.
func propertiesFormat(f *filter, texts []string) (string, error) {
	var out strings.Builder
	for line := range strings.Lines(regexp.MustCompile(`\\\r?\n\s*`).ReplaceAllString(texts[0], "")) {
		line = strings.TrimSpace(line)
		if at := strings.IndexAny(line, "=: \t"); at > 0 && line[0] != '#' && line[0] != '!' {
			if safe, keep := f.filterProperty(line[:at], strings.TrimLeft(line[at:], "=: \t")); keep {
				out.WriteString(line[:at] + "=" + safe + "\n")
			}
		}
	}
	return out.String(), nil
}
