package audit

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxParts  = 10 // a word with more parts is a hash or base64, and is indexed only whole
	maxJoined = 3  // how many neighbouring parts of a word are also indexed together
)

// appendWords appends the words by which text is found, in lower case, each after a space.
func appendWords(words []byte, text string) []byte {
	for run, unspaced := range runs(text) {
		if unspaced {
			words = appendJoined(words, run, letterBounds(run), 2)
			continue
		}
		words = appendWord(words, run)
		var buffer [maxParts + 2]int
		if bounds := partBounds(buffer[:0], run); len(bounds) > 2 && len(bounds) <= maxParts+1 {
			words = appendJoined(words, run, bounds, min(maxJoined, len(bounds)-2))
		}
	}
	return words
}

// searchWords returns the words that a record must have to match a search.
func searchWords(search string) []string {
	var words []string
	for run, unspaced := range runs(search) {
		bounds := letterBounds(run)
		if !unspaced || len(bounds) == 2 {
			words = append(words, strings.ToLower(run))
			continue
		}
		for i := range len(bounds) - 2 {
			words = append(words, run[bounds[i]:bounds[i+2]])
		}
	}
	return words
}

func appendWord(words []byte, word string) []byte {
	return append(append(words, ' '), strings.ToLower(word)...)
}

// appendJoined cuts run at bounds, and appends every sequence of up to most neighbouring pieces.
func appendJoined(words []byte, run string, bounds []int, most int) []byte {
	for i, start := range bounds {
		for _, end := range bounds[i+1 : min(len(bounds), i+1+most)] {
			words = appendWord(words, run[start:end])
		}
	}
	return words
}

// runs yields each run of letters and digits, and whether its script puts no spaces between words. A run of such a
// script may be a whole sentence, so it is indexed by its letters and their pairs.
func runs(text string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		start, unspaced := -1, false
		for i, r := range text {
			inWord := unicode.IsLetter(r) || unicode.IsNumber(r)
			if start >= 0 && (!inWord || isUnspaced(r) != unspaced) {
				if !yield(text[start:i], unspaced) {
					return
				}
				start = -1
			}
			if start < 0 && inWord {
				start, unspaced = i, isUnspaced(r)
			}
		}
		if start >= 0 {
			yield(text[start:], unspaced)
		}
	}
}

// isUnspaced counts Korean too, since it attaches particles to its nouns. Unicode gives the Japanese long vowel mark no
// script.
func isUnspaced(r rune) bool {
	return r > unicode.MaxLatin1 && (r == 'ー' ||
		unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

func letterBounds(run string) (bounds []int) {
	for i := range run {
		bounds = append(bounds, i)
	}
	return append(bounds, len(run))
}

// partBounds appends the offsets that divide a word such as oldHTTPServer2 into old, HTTP, Server and 2, with 0 and its
// length. It stops early if there are more than maxParts.
func partBounds(bounds []int, word string) []int {
	var previous rune
	for i, r := range word {
		next, _ := utf8.DecodeRuneInString(word[i+utf8.RuneLen(r):])
		hump := unicode.IsUpper(r) && (unicode.IsLower(previous) || unicode.IsLower(next))
		if i == 0 || hump || unicode.IsNumber(r) != unicode.IsNumber(previous) {
			if bounds = append(bounds, i); len(bounds) > maxParts {
				break
			}
		}
		previous = r
	}
	return append(bounds, len(word))
}
