package safefile

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"paddock/internal/ui"
)

// MaxConfigSize bounds a configuration or policy file.
const MaxConfigSize = 1 << 20

// Open opens a regular file for reading. It does not block, so a FIFO that was planted at path cannot hang paddock.
func Open(path string) (*os.File, error) {
	file, _, err := openWithSize(path)
	return file, err
}

func openWithSize(path string) (*os.File, int64, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = ui.Hint(fmt.Errorf("%s is not a regular file", path), "put a plain file there")
	}
	if err != nil {
		file.Close()
		return nil, 0, err
	}
	return file, info.Size(), nil
}

// Read returns the bytes of a regular file of at most limit bytes.
func Read(path string, limit int64) ([]byte, error) {
	file, size, err := openWithSize(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readAll(file, path, min(size, limit), limit)
}

func readAll(source io.Reader, name string, expected, limit int64) ([]byte, error) {
	data := bytes.NewBuffer(make([]byte, 0, expected+bytes.MinRead))
	size, err := data.ReadFrom(io.LimitReader(source, limit+1))
	if size > limit {
		return nil, ui.Hint(fmt.Errorf("%s is over the limit of %d MiB", name, limit>>20), "make the file smaller")
	}
	return data.Bytes(), err
}

// ReadText returns a configuration file as UTF-8, whichever byte order mark it was saved with.
func ReadText(path string) (string, error) {
	return asText(Read(path, MaxConfigSize))
}

// ReadTextFrom is ReadText for a stream. Its errors refer to the stream as name.
func ReadTextFrom(source io.Reader, name string) (string, error) {
	return asText(readAll(source, name, 0, MaxConfigSize))
}

func asText(data []byte, err error) (string, error) {
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(text), err
}
