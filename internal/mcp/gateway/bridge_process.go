package gateway

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"time"

	"paddock/internal/mcp/bridge"
	"paddock/internal/mcp/clientconfig"
	"paddock/internal/mcp/remote"
	"paddock/internal/run"
	"paddock/internal/ui"
	"paddock/internal/xdg"
	"paddock/netproxy"
	"paddock/profiles"
	"paddock/sandbox"
)

// urlVariable keeps the endpoint out of the bridge's command line, since its path may hold a token.
const urlVariable = "MCP_SECRET_URL"

// prepareBridge plans the sandbox that takes the place of a remote server's. It has no files, and reaches one host.
func prepareBridge(config Config, dryRun bool) (*run.Run, error) {
	dirs, err := xdg.Find()
	if err != nil {
		return nil, err
	}
	inspection, err := remote.LoginOf(dirs.Data, config.name(), config.Remote).Inspection()
	if err != nil {
		return nil, err
	}
	return run.Prepare(run.Request{Background: true, DryRun: dryRun, Policy: profiles.Request{
		Command: []string{sandbox.SelfPath, "mcp", "bridge", config.name(), config.RemoteWait.String()},
		Flags:   []profiles.FlagValue{{Name: "profile", Value: "mcp-relay"}, {Name: "env", Value: urlVariable}},
		Environ: append(os.Environ(), urlVariable+"="+config.Remote.Endpoint().String()),
		Inspect: []netproxy.Inspection{inspection}, Dir: "/", NoProject: true, BuiltinOnly: true, Bare: true,
	}})
}

// Bridge is the main function of the process in the bridge's sandbox.
func Bridge(ctx context.Context, name, wait string) (err error) {
	config := bridge.Config{Name: name, Warn: ui.Say, Tokens: clientconfig.TokensIn(os.Getenv(urlVariable))}
	if config.Wait, err = time.ParseDuration(wait); err == nil {
		config.URL, err = url.ParseRequestURI(os.Getenv(urlVariable))
	}
	if err != nil {
		return ui.Hint(fmt.Errorf("the bridge has no server: %w", err), "`paddock mcp run --url URL` starts it")
	}
	bridge.Run(ctx, config, &growingPipe{File: os.Stdin}, &growingPipe{File: os.Stdout})
	return nil
}
