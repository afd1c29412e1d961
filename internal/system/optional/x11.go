package optional

import (
	"cmp"
	"encoding/binary"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"paddock/internal/environ"
	"paddock/internal/safefile"
)

// Display is an X server on this machine.
type Display struct {
	Number string
	Port   uint16 // on loopback, as under `ssh -X`; 0 for a Unix socket
}

// addDisplay adds the X server that a DISPLAY value, [HOST]:NUMBER[.SCREEN], names. It ignores one on another machine.
func (g *Grant) addDisplay(name string) {
	const firstPort = 6000
	host, rest, _ := strings.Cut(name, ":")
	digits, _, _ := strings.Cut(rest, ".")
	number, err := strconv.ParseUint(digits, 10, 15)
	socket := "/tmp/.X11-unix/X" + digits
	switch {
	case err != nil:
		return
	case host == "localhost" || host == "127.0.0.1":
		g.Display = Display{digits, firstPort + uint16(number)}
	case (host == "" || host == "unix") && isSocket(socket):
		g.Display, g.Sockets[socket] = Display{Number: digits}, socket
	default:
		return
	}
	g.Env["DISPLAY"], g.Env["XAUTHORITY"] = name, CookiePath
}

// Cookie returns an Xauthority file for this display alone. The user's own file would also let the command into
// other displays, on other machines too.
func (d Display) Cookie(home string, env environ.Map) string {
	file, _ := safefile.Read(cmp.Or(env["XAUTHORITY"], filepath.Join(home, ".Xauthority")), safefile.MaxConfigSize)
	host, _ := os.Hostname()
	return cookiesFor(file, cmp.Or(env["XAUTHLOCALHOSTNAME"], host), d.Number)
}

// cookiesFor returns the records of an Xauthority file that apply to one display. A record is a 16-bit address family
// and four strings, each after its 16-bit length: address, display, scheme and secret.
func cookiesFor(file []byte, host, display string) string {
	const familyLocal, familyWild = 256, 0xffff
	var kept []byte
	for len(file) > 2 {
		var fields [4]string
		end := 2
		for i := range fields {
			if end+2 > len(file) {
				return string(kept)
			}
			start := end + 2
			if end = start + int(binary.BigEndian.Uint16(file[end:])); end > len(file) {
				return string(kept)
			}
			fields[i] = string(file[start:end])
		}
		family := binary.BigEndian.Uint16(file)
		here := family == familyWild || family == familyLocal && fields[0] == host
		if here && (fields[1] == display || fields[1] == "") {
			kept = append(kept, file[:end]...)
		}
		file = file[end:]
	}
	return string(kept)
}
