package web

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"

	"paddock/internal/config"
	"paddock/internal/config/grants"
	"paddock/internal/mcp/standing"
	"paddock/profiles"
)

var errNoGrant = errors.New("there is no such grant; it may have been revoked already")

// shownGrant is a personal grant or a standing approval.
type shownGrant struct {
	ID      string `json:"id"`
	Server  string `json:"server,omitempty"` // the command line of a standing approval's server
	Project string `json:"project"`          // "" for every project
	Text    string `json:"text"`
}

type grantList struct {
	Grants  []shownGrant `json:"grants"`
	Problem string       `json:"problem,omitempty"`
}

// grantID names a grant by its content, so that a list which is out of date cannot revoke another.
func grantID(place grants.Place, grant config.Setting) string {
	return fmt.Sprintf("%.10x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", place.Path, grant.Key, profiles.SpellGrant(grant))))
}

func (a *api) grants(*http.Request) (grantList, error) {
	list := grantList{Grants: []shownGrant{}}
	stores, err := grants.All(a.dir)
	if err != nil {
		list.Problem = err.Error()
	}
	for _, store := range stores {
		for _, grant := range store.Settings {
			list.Grants = append(list.Grants, shownGrant{ID: grantID(store.Place, grant), Project: store.Base, Text: profiles.SpellGrant(grant)})
		}
	}
	approvals, err := a.standing().List()
	if err != nil {
		list.Problem = err.Error()
	}
	for _, approval := range approvals {
		list.Grants = append(list.Grants, shownGrant{ID: approval.ID, Server: approval.Command, Text: approval.Describe()})
	}
	return list, nil
}

func (a *api) revoke(r *http.Request) (grantList, error) {
	stores, _ := grants.All(a.dir)
	for _, store := range stores {
		named := func(grant config.Setting) bool { return grantID(store.Place, grant) == r.PathValue("id") }
		if len(store.Remove(named)) == 0 {
			continue
		}
		if err := store.Change(func(now *grants.Store) { now.Remove(named) }); err != nil {
			return grantList{}, err
		}
		return a.grants(r)
	}
	if _, err := a.standing().Revoke(r.PathValue("id")); errors.Is(err, standing.ErrUnknown) {
		return grantList{}, errNoGrant
	} else if err != nil {
		return grantList{}, err
	}
	return a.grants(r)
}
