package tomledit

import "fmt"

// maxDepth bounds the nesting of keys and brackets together. The TOML decoder's time grows with the square of the
// depth, so a small hostile file could otherwise stall paddock.
const maxDepth = 100

var errTooDeep = fmt.Errorf("nested deeper than the limit of %d levels", maxDepth)

// CheckDepth refuses text that is nested too deeply to decode safely. Parse makes this check itself.
func CheckDepth(text string) error {
	if _, tooDeep := outline(text); tooDeep {
		return errTooDeep
	}
	return nil
}
