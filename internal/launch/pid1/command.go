package pid1

import (
	"errors"
	"slices"
	"syscall"
)

// Mode is how pid 1 starts the command.
type Mode struct {
	Foreground           bool // the command gets the terminal at once
	BlockAbstractSockets bool // block abstract Unix sockets outside the sandbox, if the kernel can
	WaitForAll           bool // the run lasts until its last process has ended
	Listener             Listener
	// WatchLength counts the filter's first instructions, which only tell the listener of calls, and go if it does.
	WatchLength int
}

// Listener says whether the seccomp filter passes calls to the supervisor.
type Listener int8

// A process can have only one seccomp listener, and some containers and WSL have already installed theirs.
// An optional listener is then left out, and the calls that it would have answered fail.
const (
	NoListener Listener = iota
	OptionalListener
	RequiredListener
)

// Instruction is one step of a seccomp filter.
type Instruction = syscall.SockFilter

// Command is what pid 1 starts.
type Command struct {
	Mode
	Args   []string
	Env    []string
	Search []string      // the paths to try, if Args[0] is a bare name
	Filter []Instruction // the seccomp filter, if there is one

	numbers []int32 // for each file descriptor that is sent along, its number in the command
}

// commandHeader holds the lengths of a Command's slices. The environment is all that follows the others.
type commandHeader struct {
	Mode
	args, search, filter, numbers int
}

// encode keeps arguments byte for byte, which JSON would not.
func (c Command) encode() ([]byte, error) {
	header := commandHeader{c.Mode, len(c.Args), len(c.Search), len(c.Filter), len(c.numbers)}
	data := slices.Concat(bytesOf([]commandHeader{header}), bytesOf(c.Filter), bytesOf(c.numbers))
	for _, text := range slices.Concat(c.Args, c.Search, c.Env) {
		if slices.Contains([]byte(text), 0) {
			return nil, errors.New("an argument or a variable holds a NUL byte")
		}
		data = append(append(data, text...), 0)
	}
	return data, nil
}

func decodeCommand(data []byte) Command {
	header := take[commandHeader](&data, 1)[0]
	command := Command{Mode: header.Mode, Filter: take[Instruction](&data, header.filter), numbers: take[int32](&data, header.numbers)}
	var texts []string
	for len(data) > 0 {
		end := slices.Index(data, 0)
		texts, data = append(texts, string(data[:end])), data[end+1:]
	}
	command.Args, texts = texts[:header.args], texts[header.args:]
	command.Search, command.Env = texts[:header.search], texts[header.search:]
	return command
}

// take moves count values off the front of data.
func take[T pointerFree](data *[]byte, count int) []T {
	values := make([]T, count)
	*data = (*data)[copy(bytesOf(values), *data):]
	return values
}
