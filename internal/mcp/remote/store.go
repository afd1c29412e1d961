package remote

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"paddock/internal/mcp/servername"
	"paddock/internal/safefile"
	"paddock/internal/system/keyring"
	"paddock/internal/ui"
)

const formatVersion = 1

// record is the file logins/NAME.DIGEST/login.json in the data directory. There is one for each name and endpoint, so a
// token never goes to another URL than it was issued for, whatever an entry calls itself.
type record struct {
	Version int    `json:"version"`
	URL     string `json:"url"`
	// Scopes are those of the last login, and those that the server has asked for since.
	Scopes    []string `json:"scopes,omitempty"`
	Client    Client   `json:"client,omitzero"`
	InKeyring bool     `json:"in_keyring,omitempty"`
	Grant     *grant   `json:"grant,omitempty"` // only where there is no keyring
}

// grant is what a login has obtained, with all that it takes to renew it.
type grant struct {
	AccessToken  string           `json:"access_token"`
	RefreshToken string           `json:"refresh_token,omitempty"`
	Expiry       time.Time        `json:"expiry,omitzero"`
	TokenURL     string           `json:"token_url"`
	Resource     string           `json:"resource"`
	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret,omitempty"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style"`
}

// Login is the stored login of one server. It need not exist.
type Login struct {
	Name   string
	Server *Server
	dir    string
}

// LoginOf returns the login of a server that is run under a name.
func LoginOf(dataDir, name string, server *Server) Login {
	digest := sha256.Sum256([]byte(server.Endpoint().String()))
	return Login{name, server, filepath.Join(dataDir, "logins", fmt.Sprintf("%s.%.16x", name, digest))}
}

// Logins returns those that are known under a name, with the one that was last used or asked for first.
func Logins(dataDir, name string) (logins []Login, err error) {
	if err := servername.Check(name); err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(filepath.Join(dataDir, "logins"))
	var known []string
	for _, entry := range entries {
		owner, _, _ := strings.Cut(entry.Name(), ".")
		login := Login{Name: name, dir: filepath.Join(dataDir, "logins", entry.Name())}
		if login.changed().IsZero() {
			continue
		}
		if known = append(known, owner); owner != name {
			continue
		}
		stored, err := login.read()
		if err != nil {
			return nil, err
		}
		u, err := parseURL(stored.URL)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", login.path(), err)
		}
		login.Server = &Server{URL: u}
		logins = append(logins, login)
	}
	if logins == nil {
		err = fmt.Errorf("no remote server named %q has asked for a login", name)
		if known != nil {
			err = ui.Hint(err, "these servers have asked for one: %s", strings.Join(slices.Compact(known), ", "))
		}
	}
	slices.SortFunc(logins, func(a, b Login) int { return b.changed().Compare(a.changed()) })
	return logins, err
}

func (l Login) path() string { return filepath.Join(l.dir, "login.json") }

// changed is zero if nothing is stored.
func (l Login) changed() time.Time {
	if info, err := os.Stat(l.path()); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

func (l Login) read() (record, error) {
	stored, err := safefile.Format[record]{Version: formatVersion, MaxSize: safefile.MaxConfigSize, Repair: "delete it, and sign in again"}.Read(l.path())
	if errors.Is(err, fs.ErrNotExist) {
		return stored, nil
	}
	return stored, err
}

// update changes the record under a lock. Clients may run one server twice, and a refresh token works only once.
func (l Login) update(change func(*record) error) error {
	unlock, err := safefile.LockDir(l.dir)
	if err != nil {
		return err
	}
	defer unlock()
	stored, err := l.read()
	if err != nil {
		return err
	}
	if err := change(&stored); err != nil {
		return err
	}
	stored.Version, stored.URL = formatVersion, l.Server.URL.String()
	data, err := json.MarshalIndent(stored, "", " ")
	if err != nil {
		return err
	}
	return safefile.Write(l.path(), data, 0o600)
}

// grantIn returns nil if the user has not signed in.
func (l Login) grantIn(stored record) (found *grant, err error) {
	if !stored.InKeyring {
		return stored.Grant, nil
	}
	data, err := keyring.Get(l.dir)
	if errors.Is(err, keyring.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &found)
	return found, err
}

// keep puts a grant into the keyring or, failing that, into the record. A refresh token that is lost cannot be had again.
func (l Login) keep(stored *record, g *grant) {
	data, _ := json.Marshal(g) // it holds only plain values
	stored.Grant, stored.InKeyring = nil, keyring.Set(l.dir, "paddock: MCP server "+l.Name, data) == nil
	if !stored.InKeyring {
		stored.Grant = g
	}
}

// Forget deletes the tokens, and reports whether there were any. The URL stays, for the next login.
func (l Login) Forget() (had bool, err error) {
	err = l.update(func(stored *record) error {
		had = stored.InKeyring || stored.Grant != nil
		if err := keyring.Delete(l.dir); err != nil && stored.InKeyring && !errors.Is(err, keyring.ErrNotFound) {
			return err
		}
		stored.Grant, stored.InKeyring, stored.Scopes = nil, false, nil
		return nil
	})
	return had, err
}
