package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"

	"github.com/urfave/cli/v2"

	"paddock/internal/approval/web"
	"paddock/internal/mcp/install"
	"paddock/internal/mcp/remote"
	"paddock/internal/mcp/servername"
	"paddock/internal/ui"
	"paddock/internal/xdg"
)

func init() { register("mcp", mcpLoginCommand, mcpLogoutCommand) }

const clientSecretVariable = "PADDOCK_CLIENT_SECRET"

func mcpLoginCommand() *cli.Command {
	return &cli.Command{
		Name:      "login",
		Usage:     "sign in to a remote server, in your browser",
		ArgsUsage: "NAME",
		Description: "The tokens are kept in the desktop's keyring, or else in a private file. No sandbox sees them.\n\n" +
			"Example:\n  paddock mcp login linear",
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "url", Usage: "the server is at `URL`", DefaultText: "where NAME last asked for a login"},
			&cli.StringFlag{Name: "client-id", Usage: "sign in as the OAuth app with this `ID`, whose secret is in $" + clientSecretVariable},
			&cli.UintFlag{Name: "callback-port", Usage: "that app redirects to http://127.0.0.1:`PORT`/callback", DefaultText: "any"},
		},
		Action: mcpLogin,
	}
}

func mcpLogin(c *cli.Context) error {
	if err := wantArgs(c, 1, 1); err != nil {
		return err
	}
	if c.Uint("callback-port") > math.MaxUint16 {
		return errors.New("--callback-port must be from 1 to 65535")
	}
	dirs, err := xdg.Find()
	if err != nil {
		return err
	}
	login, err := findLogin(dirs, c.Args().First(), c.String("url"))
	if err != nil {
		return err
	}
	ui.Say("signing in to %s", login.Server)
	client := remote.Client{ID: c.String("client-id"), Port: uint16(c.Uint("callback-port")), Secret: os.Getenv(clientSecretVariable)}
	place, err := login.SignIn(c.Context, client, usersBrowser())
	if err != nil {
		return fmt.Errorf("not signed in to %s: %w", login.Name, err)
	}
	ui.Say("signed in to %s; the tokens are in %s", login.Name, place)
	if summary := install.CompleteDraft(c.Context, dirs, login); summary != "" {
		ui.Say("%s", summary)
	}
	return nil
}

func findLogin(dirs xdg.Dirs, name, address string) (remote.Login, error) {
	if address != "" {
		server, err := remote.Parse(address, nil, os.Getenv)
		if err = cmp.Or(err, servername.Check(name)); err != nil {
			return remote.Login{}, err
		}
		return remote.LoginOf(dirs.Data, name, server), nil
	}
	logins, err := remote.Logins(dirs.Data, name)
	if err != nil {
		return remote.Login{}, ui.Hint(err, "start it once in its client, or add --url URL")
	}
	return logins[0], nil
}

func usersBrowser() remote.Browser {
	pasted := make(chan string)
	return remote.Browser{Pasted: pasted, Open: func(link string) {
		ui.Say("open this link, if your browser does not:")
		ui.Line(os.Stdout, "%s", link)
		if web.HasBrowser() && web.Open(link) == nil || !ui.Interactive() {
			return
		}
		ui.Say("if your browser is on another machine, the login ends at a page that does not load; paste that page's address here")
		go func() {
			for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
				pasted <- lines.Text()
			}
		}()
	}}
}

func mcpLogoutCommand() *cli.Command {
	return &cli.Command{
		Name:        "logout",
		Usage:       "delete the tokens of a remote server",
		ArgsUsage:   "NAME",
		Description: "Example:\n  paddock mcp logout linear",
		Action: func(c *cli.Context) error {
			dirs, err := xdg.Find()
			if err = cmp.Or(wantArgs(c, 1, 1), err); err != nil {
				return err
			}
			logins, err := remote.Logins(dirs.Data, c.Args().First())
			for _, login := range logins {
				had, err := login.Forget()
				if err != nil {
					return err
				}
				ui.Say("%s %s", map[bool]string{true: "signed out of", false: "was not signed in to"}[had], login.Server)
			}
			return err
		},
	}
}
