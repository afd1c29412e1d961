package same

import "testing"

// fetched runs a command, and then the mv commands that paddock printed for it.
const fetched = `fetched() { run "$@" 2>/dev/stdout | grep '^  mv ' | sh; }` + "\n"

func TestWorkOutsideTheProject(t *testing.T) {
	compare(t, `printf 'import os\nopen(os.path.expanduser("~/report.csv"), "w").write("a,b")' >report.py`, []row{
		{name: "a report in home", needs: []string{"python3"}, command: "run python3 report.py", fails: "mv -nT"},
		{name: "a report, fetched", rootToo: true, needs: []string{"python3"}, command: fetched + "fetched python3 report.py"},
		{name: "a virtualenv, fetched", needs: []string{"python3"}, command: fetched + "fetched python3 -m venv --without-pip ~/venvs/x"},
		{name: "a repository from home, fetched", command: fetched + "cd; fetched git init -q new"},
		{name: "a global setting", command: "run git config --global core.editor vi", fails: "your settings are kept in your home"},
	})
}
