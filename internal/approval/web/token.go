package web

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"path/filepath"
	"strings"

	"paddock/internal/safefile"
	"paddock/internal/ui"
)

const tokenFormat = "paddock-token-1 "

// tokenFile is the path of the page's secret. It is in the data directory, which no sandbox sees.
type tokenFile string

func tokenIn(dir string, port uint16) tokenFile {
	return tokenFile(filepath.Join(dir, "page", fmt.Sprintf("%d.token", port)))
}

func (f tokenFile) renew() error {
	return safefile.Write(string(f), []byte(tokenFormat+rand.Text()+"\n"), 0o600)
}

func (f tokenFile) read() (string, error) {
	text, err := safefile.ReadText(string(f))
	token, known := strings.CutPrefix(strings.TrimSpace(text), tokenFormat)
	if err == nil && !known {
		err = ui.Hint(fmt.Errorf("%s is damaged, or from a newer paddock", f), "restart your MCP clients")
	}
	return token, err
}

func (f tokenFile) matches(offered string) bool {
	token, err := f.read()
	return err == nil && subtle.ConstantTimeCompare([]byte(token), []byte(offered)) == 1
}
