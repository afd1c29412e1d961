package tools

import (
	"archive/zip"
	"bytes"
	"fmt"
	"testing"

	"paddock/internal/test/testbed"
)

// pythonIndex serves the packages greet and wave2, each with a program of its name, and returns the index's URL.
func pythonIndex(t *testing.T) string {
	files := map[string]string{}
	for _, name := range []string{"greet", "wave2"} {
		var wheel bytes.Buffer
		archive := zip.NewWriter(&wheel)
		for path, content := range map[string]string{
			".py":                             "def main():\n    print('hello')\n",
			"-1.0.dist-info/METADATA":         "Metadata-Version: 2.1\nName: " + name + "\nVersion: 1.0\n",
			"-1.0.dist-info/WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
			"-1.0.dist-info/entry_points.txt": "[console_scripts]\n" + name + " = " + name + ":main\n",
			"-1.0.dist-info/RECORD":           "",
		} {
			file, err := archive.Create(name + path)
			if err != nil {
				t.Fatal(err)
			}
			fmt.Fprint(file, content)
		}
		archive.Close()
		file := name + "-1.0-py3-none-any.whl"
		files["/simple/"+name+"/"], files["/"+file] = `<a href="/`+file+`">`+file+`</a>`, wheel.String()
	}
	return serve(t, files) + "/simple/"
}

const greets = "import greet; greet.main()"

func TestPipWithNoVirtualenvInstallsForThisProjectOnly(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		needs(bed, "pip3 --version", "python3-pip")
		index := pythonIndex(t)
		bed.Write("~/.config/pip/pip.conf", "[global]\nindex-url = "+withPassword(index)+"\n")
		keepsOut(bed, "--profile", "python")

		run(bed, "pip3 install greet").OK().Lacks("paddock:", "WARNING")
		run(bed, "python3 -c", greets).OK().Prints("hello\n")
		bed.Paddock("run", "--profile", "python", "--", "greet").OK().Prints("hello\n")
		bed.Sh("python3 -c '" + greets + "'").Fails()

		fetch := "import urllib.request as r; r.urlopen('" + index + "greet/')"
		run(bed, "python3 -c", fetch).Fails()
		bed.Paddock("run", "--profile", "python", "--", "python3", "-c", fetch).OK()

		bed.Dir = bed.Mkdir("~/other")
		run(bed, "python3 -c", greets).Fails()
		run(bed, "python3 -m pip install greet").OK()
		bed.Paddock("clean").OK().Shows("removed")
		run(bed, "python3 -c", greets).Fails()
		bed.Dir = bed.Project
		run(bed, "python3 -c", greets).OK()
	})
}

func TestPipInAVirtualenv(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		needs(bed, "pip3 --version", "python3-pip")
		bed.Setenv("PIP_INDEX_URL", pythonIndex(t))
		const venv = "python3 -m venv --without-pip --system-site-packages "
		run(bed, venv+".venv").OK()
		run(bed, ".venv/bin/python -m pip install greet").OK()
		bed.Sh(".venv/bin/greet").Prints("hello\n")

		bed.Sh(venv + "~/outside").OK()
		const activate = ". ~/outside/bin/activate; "
		bed.Sh(activate + "paddock run -- python -m pip install greet").Says("paddock allow --rw " + bed.Path("~/outside") + " -- python")
		bed.Sh(activate + "paddock clean && paddock run --rw ~/outside -- python -m pip install greet && greet").OK().Shows("hello\n").Silent()
	})
}

func TestUvFromRegistry(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		testbed.Need(t, "python3")
		bed.Sh("mkdir -p ~/.local/bin && cp " + fromConda(t, "uv") + "/uv ~/.local/bin").OK()
		prependPath(bed, bed.Path("~/.local/bin"))
		bed.Write("~/.config/uv/uv.toml", fmt.Sprintf("[[index]]\nurl = %q\ndefault = true\n", withPassword(pythonIndex(t))))
		bed.Setenv("UV_INDEX_WORK_PASSWORD", token)
		keepsOut(bed, "--profile", "python")

		run(bed, "uv init --bare").OK()
		run(bed, "uv add greet").OK().Lacks("paddock:", "warning")
		run(bed, "uv run greet").OK().Prints("hello\n")
	})
}

func TestPoetryFromRegistry(t *testing.T) {
	t.Parallel()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		prependPath(bed, fromConda(t, "poetry"))
		index := pythonIndex(t)
		bed.Write("pyproject.toml", fmt.Sprintf("[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = '^3.9'\ngreet = '1.0'\n"+
			"[[tool.poetry.source]]\nname = 'local'\nurl = %q\n", index))
		bed.Write("~/.config/pypoetry/auth.toml", "[http-basic.local]\nusername = 'me'\npassword = '"+token+"'\n")
		keepsOut(bed, "--profile", "python")

		// The project names its source, and has no say in what is allowed.
		run(bed, "poetry install").Fails()
		bed.Paddock("run", "--domain", index, "--", "poetry", "install").OK()
		run(bed, "poetry run greet").OK().Prints("hello\n")
		bed.Sh("poetry run greet").OK().Prints("hello\n")
	})
}
