package secrets

// A class is a set of kinds of character, one bit for each kind.
type class uint16

const (
	lower class = 1 << iota
	upper
	digit
	dash
	underscore
	dot
	slash
	base64Sign // + and =
	space
	quote
	sign // any other printable byte

	letter = lower | upper
	alnum  = letter | digit
)

var classes = func() (table [256]class) {
	for b := range table {
		table[b] = classOf(byte(b))
	}
	return table
}()

func classify(b byte) class { return classes[b] }

func classOf(b byte) class {
	switch {
	case 'a' <= b && b <= 'z':
		return lower
	case 'A' <= b && b <= 'Z':
		return upper
	case '0' <= b && b <= '9':
		return digit
	}
	switch b {
	case '-':
		return dash
	case '_':
		return underscore
	case '.':
		return dot
	case '/':
		return slash
	case '+', '=':
		return base64Sign
	case ' ', '\t', '\r', '\n':
		return space
	case '"', '\'', '`':
		return quote
	}
	if b < ' ' || b == '\\' {
		return 0
	}
	return sign
}

// span returns the length of the run of allowed bytes that text begins with, and the classes in it.
func span(text string, allowed class) (length int, seen class) {
	for ; length < len(text); length++ {
		c := classify(text[length])
		if c&allowed == 0 {
			break
		}
		seen |= c
	}
	return length, seen
}
