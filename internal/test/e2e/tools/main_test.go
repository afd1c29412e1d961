package tools

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"paddock/internal/test/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const token = "hunter2-for-tests"

// fromNpm returns the directory with a package's programs.
func fromNpm(t *testing.T, name string) string {
	t.Helper()
	testbed.Need(t, "npm")
	return testbed.Installed(t, "npm install --global --prefix . --no-audit --no-fund --allow-scripts=bun "+name) + "/bin"
}

// fromConda returns the directory with a conda-forge package's programs.
func fromConda(t *testing.T, name string) string {
	t.Helper()
	testbed.Need(t, "micromamba")
	return testbed.Installed(t, `micromamba create -y -q -p "$PWD/env" -c conda-forge `+name) + "/env/bin"
}

func prependPath(bed *testbed.Bed, dirs ...string) {
	for i, variable := range bed.Env {
		if path, found := strings.CutPrefix(variable, "PATH="); found {
			bed.Env[i] = "PATH=" + strings.Join(append(dirs, path), ":")
		}
	}
}

// needs is testbed.Need for the bed's own PATH, which lacks what is under root's home.
func needs(bed *testbed.Bed, script, what string) {
	bed.T.Helper()
	if bed.Sh(script).Code != 0 {
		testbed.Missing(bed.T, what)
	}
}

// run runs a command line, split at spaces, under `paddock run` with no flags.
func run(bed *testbed.Bed, line string, more ...string) testbed.Result {
	bed.T.Helper()
	return bed.Paddock(append(strings.Fields("run -- "+line), more...)...)
}

func wrap(bed *testbed.Bed, args ...string) {
	bed.T.Helper()
	bed.Paddock(append([]string{"wrap"}, args...)...).OK()
	prependPath(bed, bed.Path("~/.local/share/paddock/shims"))
}

// serve starts a local index that answers with files, and returns its URL.
func serve(t *testing.T, files map[string]string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, found := files[r.URL.Path]
		if !found {
			http.NotFound(w, r)
			return
		}
		if strings.HasPrefix(content, "<") {
			w.Header().Set("Content-Type", "text/html")
		}
		fmt.Fprint(w, strings.ReplaceAll(content, "{{url}}", "http://"+r.Host))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func withPassword(url string) string { return strings.Replace(url, "://", "://me:"+token+"@", 1) }

func tarball(t *testing.T, dir string, files map[string]string) string {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for name, content := range files {
		if err := archive.WriteHeader(&tar.Header{Name: filepath.Join(dir, name), Mode: 0o644, Size: int64(len(content))}); err != nil {
			t.Fatal(err)
		}
		fmt.Fprint(archive, content)
	}
	archive.Close()
	zipped.Close()
	return out.String()
}

// keepsOut checks that the token is in the user's home or environment, and in neither under the flags.
func keepsOut(bed *testbed.Bed, flags ...string) {
	bed.T.Helper()
	const search = `env | grep ` + token + `; find "$HOME" -type f -size -64k -not -path '*/.python-user/*' -exec grep -hs ` + token + ` {} +; true`
	bed.Sh(search).Shows(token)
	bed.Write("~/project/search.sh", strings.ReplaceAll(search, token, "hunter2-[f]or"))
	bed.Sandboxed(". ./search.sh", flags...).OK().Prints("")
}
