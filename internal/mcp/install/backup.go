package install

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"paddock/internal/mcp/clientconfig"
	"paddock/internal/safefile"
)

// backups is the private directory for earlier versions of clients' files. A copy beside the original would hold its
// secrets, and could get committed. Each name is TIME.FILE.DIGEST, with the digest of the text that replaced the copy.
type backups string

func digestOf(text string) string { return fmt.Sprintf(".%.8x", sha256.Sum256([]byte(text))) }

func (b backups) keep(file *clientconfig.File, replacement string) (path string, err error) {
	name := time.Now().UTC().Format("20060102T150405.000000Z") + "." + strings.TrimPrefix(filepath.Base(file.Path), ".") + digestOf(replacement)
	path = filepath.Join(string(b), name)
	return path, safefile.Write(path, []byte(file.Text), 0o600)
}

// replacedBy returns what a file held before paddock made it text, so that undoing can restore each byte.
func (b backups) replacedBy(text string) (before string, found bool) {
	entries, _ := os.ReadDir(string(b))
	digest := digestOf(text)
	for _, entry := range slices.Backward(entries) {
		if strings.HasSuffix(entry.Name(), digest) {
			data, err := os.ReadFile(filepath.Join(string(b), entry.Name()))
			return string(data), err == nil
		}
	}
	return "", false
}
