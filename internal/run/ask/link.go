package ask

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"paddock/internal/approval"
	"paddock/internal/approval/web"
)

const (
	mostLinks   = 10
	longestLink = 4096
)

// OpenLink opens a link in the user's browser, if they say so. The browser has the user's logins and the whole network,
// so a link could act in their name, or carry data to any site.
func (a *Asker) OpenLink(ctx context.Context, link string) error {
	address, err := url.Parse(link)
	isPlain := !strings.ContainsFunc(link, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' })
	if err != nil || !isPlain || len(link) > longestLink || address.Scheme != "https" && address.Scheme != "http" || address.Host == "" || address.User != nil {
		return errors.New("only a plain http or https link can be opened")
	}
	if !web.HasBrowser() {
		return errors.New("this machine has no desktop")
	}
	number := int(a.links.Add(1))
	if number > mostLinks {
		return errors.New("this run has asked about too many links")
	}
	policy := a.plan.Policy
	answer, err := a.put(ctx, nil, approval.Connection{
		Target: address.Host, Link: link, Command: shownCommand(policy.Command), Project: policy.Project,
		Warnings: []string{"Your browser would open: " + link}, Number: number, Limit: mostLinks,
	})
	if answer == approval.NoToAll {
		a.links.Store(mostLinks)
	}
	if err != nil || !answer.Allows() {
		return errors.Join(errors.New("the user has not agreed"), err)
	}
	return web.Open(link)
}
