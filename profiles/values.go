package profiles

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"paddock/internal/system/optional"
	"paddock/internal/ui"
)

const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

func notA(what, value, hint string) error {
	return ui.Hint(fmt.Errorf("%.200q is not %s", value, what), "%s", hint)
}

func fold(value string) string { return strings.ToLower(strings.TrimSpace(value)) }

func parseNetMode(value string) (NetMode, error) {
	switch mode := NetMode(fold(value)); mode {
	case NetOff, NetAllow, NetFull:
		return mode, nil
	}
	return "", notA("a network mode", value, "use off, allow or full")
}

func parseAskMode(value string) (AskMode, error) {
	if mode := AskMode(fold(value)); mode == AskAuto || mode == AskPage || mode == AskNever {
		return mode, nil
	}
	return "", notA("a way to ask", value, "use auto, page or never")
}

func parseAskWait(value string) (time.Duration, error) {
	wait, err := parseTimeout(value)
	if err != nil || wait < time.Second || wait > 15*time.Minute {
		return 0, notA("a time from 1s to 15m", value, "write seconds, or a time such as 90s or 5m; to turn questions off, use --ask never")
	}
	return wait, nil
}

func parsePort(value string) (uint16, error) {
	port, err := strconv.ParseUint(fold(value), 10, 16)
	if err != nil || port == 0 {
		return 0, notA("a port", value, "use one number from 1 to 65535; it is the same inside and outside")
	}
	return uint16(port), nil
}

func parseToggle(value string) (bool, error) { return strconv.ParseBool(value) }

// parseName reads a name that becomes a directory's.
func parseName(value string) (string, error) {
	const longest = 128
	if value == "" || len(value) > longest || value[0] == '.' || strings.Trim(value, nameCharacters+".-") != "" {
		return "", notA("a name", value, "use letters, digits, '.', '_' and '-', and do not start with '.'")
	}
	return value, nil
}

func parseModule(value string) (string, error) {
	name := strings.ReplaceAll(fold(value), "-", "_")
	return name, optional.Check(name)
}

func checkPath(value string) error {
	const longest = 4096
	if value == "" || len(value) > longest || strings.Contains(value, "\x00") {
		return notA("a path", value, "name a file or a directory")
	}
	return nil
}

// checkLiteral refuses what only a shell would expand. Taken literally it would name nothing, and protect nothing.
func checkLiteral(path string) error {
	switch {
	case strings.Contains(path, "*"):
		return notA("a path", path, "there are no wildcards: name each file, or their directory")
	case path[0] == '$' || path[0] == '~' && path != "~" && path[1] != '/':
		return notA("a path", path, "only ~/ is expanded; if the name really starts with $ or ~, put ./ in front")
	}
	return nil
}

func checkVariableName(name string) error {
	if name == "" || strings.ContainsAny(name, "=\x00 \t\r\n$") {
		return notA("a variable's name", name, "write NAME to pass a variable, or NAME=VALUE to set one")
	}
	return nil
}

// parseSize reads bytes. K, M, G and T count in 1024s, whether or not B or iB follows.
func parseSize(value string) (int64, error) {
	digits, unit := strings.TrimSuffix(strings.TrimSuffix(fold(value), "b"), "i"), 1.0
	if digits != "" {
		if power := strings.IndexByte("kmgt", digits[len(digits)-1]); power >= 0 {
			digits, unit = digits[:len(digits)-1], math.Pow(1024, float64(power+1))
		}
	}
	const least = 1 << 20
	amount, ok := parsePositive(digits, math.MaxInt64/2/unit)
	if !ok || amount*unit < least {
		return 0, notA("a size of 1M or more", value, "write it with a unit, such as 512M or 2G")
	}
	return int64(amount * unit), nil
}

func parseCores(value string) (float64, error) {
	const least, most = 0.01, 1e5
	cores, ok := parsePositive(value, most)
	if !ok || cores < least {
		return 0, notA("a number of cores", value, "write 0.5 for half of one core, or 2 for two")
	}
	return cores, nil
}

func parseCount(value string) (int64, error) {
	count, err := strconv.ParseInt(fold(value), 10, 32)
	if err != nil || count < 1 {
		return 0, notA("a count", value, "write a whole number, such as 256")
	}
	return count, nil
}

func parseTimeout(value string) (time.Duration, error) {
	spelled := strings.ReplaceAll(fold(value), " ", "")
	if _, err := strconv.ParseFloat(spelled, 64); !errors.Is(err, strconv.ErrSyntax) {
		spelled += "s"
	}
	timeout, err := time.ParseDuration(spelled)
	if err != nil || timeout < 0 {
		return 0, notA("a time", value, "write seconds, or a time such as 90s, 5m or 1h30m; 0 is no limit")
	}
	return timeout, nil
}

func parsePositive(value string, most float64) (float64, bool) {
	number, err := strconv.ParseFloat(fold(value), 64)
	return number, err == nil && number > 0 && number <= most
}
