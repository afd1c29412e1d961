package run

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"paddock/internal/fspath"
	"paddock/internal/safefile"
)

// seedGoCache copies the compiled standard library from the user's build cache into the project's private one, once for
// each Go and each way of building. Every project would otherwise compile it again.
//
// The real cache cannot be mounted, even read-only, because it also holds the code of the user's other projects. Hard
// links would let the command change it. A failure is not reported, since go then compiles what is missing.
func (r *Run) seedGoCache() {
	policy := r.Plan.Policy
	command := policy.PlainCommand()
	compiles := command[0] != "go" || len(command) > 1 && slices.Contains([]string{"build", "generate", "install", "run", "test", "tool", "vet"}, command[1])
	if !slices.Contains(policy.Profiles, "go") || policy.Project == "" || !compiles || command[0] == "gofmt" {
		return
	}
	private := r.Plan.At(fspath.Real(policy.Dirs.Home) + "/.cache/go-build")
	program, _ := policy.Search().Find("go")
	info, err := os.Stat(program)
	if err != nil || !fspath.Within(private.Source, fspath.Real(policy.CacheDir())) {
		return
	}
	flags := slices.DeleteFunc(slices.Clone(command), func(word string) bool { return word != "-race" && word != "-trimpath" })
	env := policy.Environ
	variant := sha256.Sum256(fmt.Appendln(nil, program, info.ModTime().UnixNano(), flags, env["GOOS"], env["GOARCH"], env["GOFLAGS"], env["CGO_ENABLED"]))
	marker := filepath.Join(policy.CacheDir(), ".go-seeded", fmt.Sprintf("%.16x", variant))
	if _, err := os.Lstat(marker); err == nil {
		return
	}
	if cache, actions, err := policy.System.GoStandardLibrary(flags); err == nil && cache != "" {
		_ = copyGoResults(cache, private.Source, actions)
	}
	_ = safefile.Write(marker, nil, 0o600)
}

// copyGoResults copies entries of a build cache to the directory go-build in another directory. An entry is a file
// ACTION-a, which reads "v1 ACTION OUTPUT SIZE TIME", and the file OUTPUT-d.
func copyGoResults(cache, privateCaches string, actions []string) error {
	if err := os.MkdirAll(privateCaches, 0o700); err != nil {
		return err
	}
	to, err := os.OpenRoot(privateCaches) // an earlier run can have left symlinks in it
	if err != nil {
		return err
	}
	defer to.Close()
	from, err := os.OpenRoot(cache)
	if err != nil {
		return err
	}
	defer from.Close()
	for _, action := range actions {
		index := action[:2] + "/" + action + "-a"
		text, _ := from.ReadFile(index)
		fields := strings.Fields(string(text))
		if len(fields) != 5 || fields[1] != action || len(fields[2]) != len(action) {
			continue
		}
		if copyCacheFile(from, to, fields[2][:2]+"/"+fields[2]+"-d") == nil {
			_ = copyCacheFile(from, to, index)
		}
	}
	return nil
}

// copyCacheFile gives the copy its name only when it is whole, because another run may be using the cache.
func copyCacheFile(from, to *os.Root, name string) error {
	target := "go-build/" + name
	if _, err := to.Lstat(target); err == nil {
		return nil
	}
	source, err := from.Open(name)
	if err != nil {
		return err
	}
	defer source.Close()
	draft := target + "." + rand.Text()
	_ = to.MkdirAll(filepath.Dir(target), 0o700) // if that fails, so does the next call
	file, err := to.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source) // a file system that can share the blocks does so
	if err = cmp.Or(err, file.Close()); err != nil {
		_ = to.Remove(draft)
		return err
	}
	return to.Rename(draft, target)
}
