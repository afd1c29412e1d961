package secrets

import (
	"fmt"
	"strings"
	"testing"
)

func TestCredentialsInHeadersAndScriptsAreMasked(t *testing.T) {
	for _, pattern := range []string{
		"curl|-H|X-Api-Key: %s|example.test",
		"curl|-H|Authorization: Bearer %s",
		"curl|-H|authorization: token %s",
		"curl|-u|bob:%s|example.test",
		`sh|-c|curl -H "Authorization: Basic %s" --user 'bob:%[1]s'`,
		"sh|-c|login --password  %s; echo done",
	} {
		got := MaskCommand(strings.Split(fmt.Sprintf(pattern, "hunter22"), "|"))
		if want := fmt.Sprintf(pattern, "[masked]"); strings.Join(got, "|") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	const plain = "python3|-u|app.py|--auth|--port|80|-H|Accept: text/html|git commit -m 'fix: token refresh'"
	if got := MaskCommand(strings.Split(plain, "|")); strings.Join(got, "|") != plain {
		t.Errorf("got %q, want it unchanged", got)
	}
}
