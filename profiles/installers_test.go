package profiles

import "testing"

func TestPathIn(t *testing.T) {
	for word, want := range map[string]string{
		"../lib": "../lib", "..": "..", "/srv/a=b@c": "/srv/a=b@c", "~/lib": "~/lib", "../lib[test]": "../lib",
		"file:../lib": "../lib", "file:///srv/lib": "/srv/lib", "@scope/lib@link:../lib": "../lib", "lib@../lib": "../lib",
		"--editable=../lib": "../lib", "example.test/lib=../lib": "../lib", "-replace=example.test/lib=../lib": "../lib",
		"lodash": "", "user/repo": "", "@scope/lib": "", "lib==1.0": "", "https://example.test/lib.tgz": "",
	} {
		if got := pathIn(word); got != want {
			t.Errorf("%s: got %q, want %q", word, got, want)
		}
	}
}
