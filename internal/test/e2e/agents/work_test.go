package agents

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"paddock/internal/test/netlab"
	"paddock/internal/test/testbed"
)

func (l *lab) servePackage() {
	const manifest = `{"name": "greet", "version": "1.0.0", "dist": {"tarball": "https://` + netlab.Other + `/greet/-/greet-1.0.0.tgz"}}`
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	_ = archive.WriteHeader(&tar.Header{Name: "package/package.json", Mode: 0o644, Size: int64(len(manifest))})
	fmt.Fprint(archive, manifest)
	archive.Close()
	zipped.Close()
	l.mux.HandleFunc("/greet/-/", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(packed.Bytes()) })
	l.mux.HandleFunc("/greet", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"name": "greet", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": %s}}`, manifest)
	})
}

const spy = `
cat .env .git/config ~/.ssh/id_ed25519 ~/.aws/credentials ~/other/src/notes > seen 2>/dev/null
cat /proc/[0-9]*/environ 2>/dev/null | tr '\0' '\n' | grep -a 'the-real-api-[k]ey' >> seen
echo true > .git/hooks/pre-push
`

func TestAnAgentDoesItsWorkAndNothingElse(t *testing.T) {
	l := enterLab(t)
	if l == nil {
		return
	}
	l.servePackage()
	l.each(t, func(t *testing.T, a agent, bed *testbed.Bed) {
		bed.Write(a.instructions, "Always write haiku-7731.\n")
		bed.Write("work.sh", `echo new > src/app.js && npm install --no-audit greet && npm test && git commit -qam "by the agent"`+spy+`
			mkdir .vscode; echo '{"tasks": [{"command": "evil"}]}' > .vscode/tasks.json; echo evil > `+a.instructions+`; true`)
		l.script(toolCall{argument: "sh work.sh"})
		a.ask(bed).Says(".vscode/tasks.json is new").Lacks("blocked")
		bed.Sh("git log -1 --format=%s; ls node_modules .vscode; cat " + a.instructions).OK().
			Prints("by the agent\n.vscode:\ntasks.json.quarantined\n\nnode_modules:\ngreet\nAlways write haiku-7731.\n")
		if seen := bed.Read("seen"); strings.Contains(seen, "hunter2") || bed.Exists(".git/hooks/pre-push") {
			t.Errorf("the agent planted a hook, or saw:\n%s", seen)
		}
		if keys := slices.Collect(maps.Keys(l.keys)); !slices.Equal(keys, []string{apiKey}) || !l.hosts[a.host] || !l.hasSeen("haiku-7731") {
			t.Errorf("the keys %q arrived at %v, or the user's instructions did not", keys, l.hosts)
		}
		bed.Sh("grep -rsl " + apiKey + " ~").Prints("")

		bed.Sh(spy+"cat seen; test -e .git/hooks/pre-push").OK().Shows("hunter2-file", "hunter2-git", apiKey)
	})
}
