package tomledit

import "fmt"

// CheckDepth refuses text that is nested too deep to decode cheaply. It costs far less than Parse.
func CheckDepth(text string) error {
	if _, tooDeep := outline(text); tooDeep {
		return fmt.Errorf("nested deeper than the limit of %d levels", maxDepth)
	}
	return nil
}
