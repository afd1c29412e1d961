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
	Listen               bool // the last filter notifies the supervisor
}

// Instruction is one step of a seccomp filter.
type Instruction = syscall.SockFilter

// Command is what pid 1 starts.
type Command struct {
	Mode
	Args    []string
	Env     []string
	Search  []string // the paths to try, if Args[0] is a bare name
	Filters [][]Instruction
}

type commandHeader struct {
	Mode
	args, search, filters int
}

// encode keeps arguments byte for byte, which JSON would not.
func (c Command) encode() ([]byte, error) {
	data := bytesOf([]commandHeader{{c.Mode, len(c.Args), len(c.Search), len(c.Filters)}})
	for _, filter := range c.Filters {
		data = slices.Concat(data, bytesOf([]int32{int32(len(filter))}), bytesOf(filter))
	}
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
	command := Command{Mode: header.Mode}
	for range header.filters {
		length := take[int32](&data, 1)[0]
		command.Filters = append(command.Filters, take[Instruction](&data, int(length)))
	}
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
