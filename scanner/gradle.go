package scanner

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"paddock/internal/safefile"
	"paddock/internal/ui"
	"paddock/scanner/secrets"
)

func (s *System) gradleHome() string {
	return cmp.Or(s.absolutePathIn("GRADLE_USER_HOME"), s.dirs.Home+"/.gradle")
}

// completeGradle reads Gradle's variables, and the init scripts in which users name their mirrors.
func (s *System) completeGradle(f *filter) {
	f.filterJavaOptions("GRADLE_OPTS", "JAVA_OPTS")
	names := []string{"init.gradle", "init.gradle.kts"}
	entries, _ := os.ReadDir(s.gradleHome() + "/init.d")
	for _, entry := range entries {
		names = append(names, "init.d/"+entry.Name())
	}
	for _, name := range names {
		path := filepath.Join(s.gradleHome(), name)
		if text, err := safefile.ReadText(path); err == nil && hasSuffixIn(name, []string{".gradle", ".gradle.kts"}) {
			f.Files[filepath.Join(f.home, ".gradle", name)] = f.filterInitScript(path, text)
		}
	}
}

// filterInitScript allows the hosts that an init script names, and returns it without its comments.
//
// A script is a program, from which a login cannot be cut. One that may hold a login is replaced by one that stops the
// build, because Gradle would otherwise look for the user's private packages in the public repositories.
func (f *filter) filterInitScript(path, text string) string {
	text = regexp.MustCompile(`(?ms)^\s*/\*.*?\*/|(^|\s)//[^\n]*`).ReplaceAllString(text, "")
	f.Hosts = append(f.Hosts, hostsOf(wordsOf(withoutUserinfo(text))...)...)
	mayHoldLogin := regexp.MustCompile(`(?i)credential|passw|token|secret|accesskey`)
	if !mayHoldLogin.MatchString(text) && withoutUserinfo(text) == text && len(secrets.Find(text)) == 0 {
		return text
	}
	message := fmt.Sprintf("paddock: %s may hold a login, so it is hidden from the sandbox; to show it to the build: paddock allow --ro %s", path, ui.Quote(path))
	throw := "throw new"
	if strings.HasSuffix(path, ".kts") {
		throw = "throw"
	}
	return fmt.Sprintf("%s GradleException(%s)\n", throw, strings.ReplaceAll(fmt.Sprintf("%q", message), "$", `\$`))
}
