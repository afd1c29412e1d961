package scanner

import (
	"paddock/internal/fspath"
	"paddock/internal/system/hostinfo"
)

// Diagnose turns what bwrap wrote when it gave up into the likely cause and its fix.
func Diagnose(bwrap Bwrap, message string) error {
	return hostinfo.This().Diagnose(fspath.Real(bwrap.Path), message)
}
