// Package gateway runs an MCP server and its relay, each in a sandbox, and serves the relay from outside them.
package gateway

import (
	"cmp"
	"context"
	"slices"
	"time"

	"paddock/internal/approval/web"
	"paddock/internal/audit"
	"paddock/internal/mcp/pins"
	"paddock/internal/mcp/policy"
	"paddock/internal/mcp/relay"
	"paddock/internal/mcp/servername"
	"paddock/internal/ui"
	"paddock/profiles"
	"paddock/sandbox"
	"paddock/scanner/secrets"
)

// DefaultConfirmWait ends before clients give up, which most do at 60 s.
const DefaultConfirmWait = 45 * time.Second

// Config describes one server behind one relay.
type Config struct {
	Command      []string
	Name         string // "" for the default
	Settings     []profiles.FlagValue
	Policy       *policy.Policy
	ConfirmWait  time.Duration
	GatewayTools bool
	NoPins       bool
	Trace        bool
}

func (c Config) name() string { return cmp.Or(c.Name, servername.Default(c.Command)) }

func (c Config) key() string { return servername.Key(c.Name, c.Command) }

// scope is shown with a held call, and keeps one approval from covering the same server over other files.
func (c Config) scope() string {
	words := secrets.MaskCommand(c.Command)
	if c.Command[0] == sandbox.SelfPath { // the file server, whose own command is hidden
		words = []string{"paddock", "mcp", "serve", "--root", c.Policy.RealRoot}
	}
	scope := ui.Quote(words...)
	if root := c.Policy.Root; root != "" && !slices.Contains(words, root) && !slices.Contains(words, c.Policy.RealRoot) {
		scope += " in " + ui.Quote(root)
	}
	return scope
}

// Run returns when the client, the server or ctx has ended, and nothing is left running. An error says why the
// server failed, if code is its exit code, or why it could not be started, if code is 0.
func Run(ctx context.Context, config Config) (code int, err error) {
	planned, err := prepareRuns(config, false)
	if err != nil {
		return 0, err
	}
	dataDir := planned.server.Plan.Policy.Dirs.Data
	log, err := audit.Open(dataDir)
	if err != nil {
		return 0, err
	}
	defer log.Close()

	deskConfig := DeskConfig{
		DataDir: dataDir, Name: config.name(), Scope: config.scope(),
		Policy: config.Policy, ConfirmWait: config.ConfirmWait, Log: log,
	}
	if !config.NoPins {
		deskConfig.Pins = new(pins.Of(dataDir, config.key()))
	}
	if config.Policy.Confirms() {
		host, err := web.Start(dataDir, log)
		if err != nil {
			return 0, err
		}
		defer host.Close()
		deskConfig.PageURL = host.URL()
	}
	host := NewDesk(deskConfig)
	defer host.Close()
	return supervise(ctx, config, planned, host)
}

func supervise(ctx context.Context, config Config, planned runs, host *Desk) (code int, err error) {
	relayConfig := relay.Config{Name: config.name(), Policy: config.Policy, ConfirmWait: config.ConfirmWait, Grace: grace}
	if relayConfig.Withheld, err = host.Pin(nil); err != nil {
		return 0, err
	}
	if config.GatewayTools {
		relayConfig.GatewayTools = GatewayTools()
	}
	outside, err := Open()
	if err != nil {
		return 0, err
	}
	defer outside.Close()

	s := session{config, planned, outside, host}
	recorded := make(chan struct{})
	go func() {
		defer close(recorded)
		outside.Serve(relayConfig, host, host.Write)
	}()
	defer func() { <-recorded }()
	return s.run(ctx)
}
