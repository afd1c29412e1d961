package shim

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"paddock/internal/fspath"
	"paddock/internal/ui"
)

// triedVariable lists the programs that shims have stepped aside for, on the way to this process.
const triedVariable = "PADDOCK_BYPASS_TRIED"

// Bypassed reports whether the user asks shims to step aside.
func Bypassed() bool {
	yes, _ := strconv.ParseBool(strings.TrimSpace(os.Getenv("PADDOCK_BYPASS")))
	return yes
}

// Bypass replaces this process with the real program of the shim at path. If PATH has none, it takes launcher, which
// exists if a global install provides the program. It returns only on failure.
func (s Shim) Bypass(path, launcher string, args []string) error {
	tried := filepath.SplitList(os.Getenv(triedVariable))
	program, err := s.next(tried, launcher)
	if err != nil {
		return err
	}
	if len(tried) == 0 {
		ui.Say("PADDOCK_BYPASS is set: running %s with no sandbox", program)
	}
	err = errors.Join(
		os.Setenv(triedVariable, strings.Join(append(tried, program), ":")),
		os.Setenv("PATH", pathWithout(filepath.Dir(fspath.Real(path)))))
	if err == nil {
		err = unix.Exec(program, append([]string{program}, args...), os.Environ())
	}
	return fmt.Errorf("cannot run %s: %w", program, err)
}

// next picks the real program. One that was tried has led back here, so it may be another tool's launcher; or the
// real one has started itself again, and is all there is.
func (s Shim) next(tried []string, launcher string) (string, error) {
	programs := RealPrograms(s.Name)
	if len(programs) == 0 && fspath.Executable(launcher) {
		programs = []string{launcher}
	}
	if len(programs) == 0 {
		return "", ui.Hint(fmt.Errorf("%s: %w", s.Name, os.ErrNotExist), "install it, or remove its shim: paddock unwrap %s", ui.Quote(s.Name))
	}
	for _, program := range programs {
		if !slices.ContainsFunc(tried, func(other string) bool { return sameFile(other, program) }) {
			return program, nil
		}
	}
	const deepest = 8
	last := programs[len(programs)-1]
	if len(tried) >= deepest {
		return "", ui.Hint(fmt.Errorf("%s keeps leading back to paddock's shim", last), "point it at the real %s", s.Name)
	}
	return last, nil
}
