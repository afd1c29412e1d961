// Package tools tests the built-in profiles and the shims with real package managers and toolchains.
package tools
