package trace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/scanner/secrets"
	"paddock/seccomp"
)

// process is the caller of a traced system call.
type process struct{ seccomp.Thread }

// name is the program, and the script if it is running one: "node install.js".
func (p process) name() string {
	const longest = 80
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", p.Thread))
	words := strings.Split(string(line[:min(len(line), unix.PathMax)]), "\x00")
	name := filepath.Base(words[0])
	if strings.Contains(words[0], " ") { // a title that the program gave itself
		name = words[0]
	}
	switch strings.TrimRight(name, "0123456789.") {
	case "node", "python", "sh", "bash", "dash", "perl", "ruby", "bun", "deno":
		if len(words) > 1 && words[1] != "" && words[1][0] != '-' {
			name += " " + filepath.Base(words[1])
		}
	}
	name = secrets.Mask(name)
	return name[:min(len(name), longest)]
}
