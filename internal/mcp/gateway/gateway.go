package gateway

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"time"

	"paddock/internal/audit"
	"paddock/internal/mcp/policy"
	"paddock/internal/mcp/relay"
	"paddock/internal/mcp/remote"
	"paddock/internal/mcp/servername"
	"paddock/internal/progress"
	"paddock/internal/ui"
	"paddock/profiles"
	"paddock/sandbox"
	"paddock/scanner/secrets"
)

// DefaultConfirmWait is how long a call is held for approval. Most clients give up on a call after 60 s.
const DefaultConfirmWait = 45 * time.Second

// Config describes one server behind one relay.
type Config struct {
	Command      []string
	Remote       *remote.Server       // in place of Command
	RemoteWait   time.Duration        // how long a remote server may say nothing about a request
	Name         string               // "" for the default
	Settings     []profiles.FlagValue // the flags for the server's sandbox
	Data         []string             // files, and directories with a final slash, in which the server keeps its data
	Project      bool                 // grant the project of the current directory
	Policy       *policy.Policy
	ConfirmWait  time.Duration
	GatewayTools bool
	NoPins       bool
	Trace        bool
}

func (c Config) name() string {
	if c.Remote != nil {
		return cmp.Or(c.Name, c.Remote.DefaultName())
	}
	return cmp.Or(c.Name, servername.Default(c.Command))
}

// key names the server's private home and its pins.
func (c Config) key() string {
	if c.Remote != nil && c.Name == "" {
		return fmt.Sprintf("%s.%.8x", c.name(), sha256.Sum256([]byte(c.Remote.Endpoint().String())))
	}
	return servername.Key(c.Name, c.Command)
}

// commandLine is the server's command with its secrets masked, and the policy's root. A person sees it beside a waiting
// call. It is also part of what an approval covers, so that one does not carry over to the same server on other files.
func (c Config) commandLine() string {
	if c.Remote != nil {
		return c.Remote.String()
	}
	words := secrets.MaskCommand(c.Command)
	if c.Command[0] == sandbox.SelfPath { // show what the user typed, not the internal `mcp file-server`
		words = []string{"paddock", "mcp", "serve", "--root", c.Policy.RealRoot}
	}
	line := ui.Quote(words...)
	if root := c.Policy.Root; root != "" && !slices.Contains(words, root) && !slices.Contains(words, c.Policy.RealRoot) {
		line += " in " + ui.Quote(root)
	}
	return line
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

	settings := serviceConfig{
		DataDir: dataDir, Name: config.name(), Command: config.commandLine(),
		Policy: config.Policy, ConfirmWait: config.ConfirmWait, Log: log, ServesPage: true,
	}
	if config.Remote == nil {
		settings.RealFile = realFileIn(planned.server.Plan)
	}
	if !config.NoPins {
		settings.PinsKey = config.key()
	}
	service := newService(settings)
	defer service.Close()
	if err := service.servePageFor(config.Policy); err != nil {
		return 0, err
	}
	stopSharing, err := share(planned.dataFiles)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, stopSharing()) }()
	return supervise(ctx, config, planned, service)
}

func supervise(ctx context.Context, config Config, planned runs, service *service) (code int, err error) {
	relayConfig := relay.Config{
		Name: config.name(), Policy: config.Policy, ConfirmWait: config.ConfirmWait, Grace: grace, StallLimit: progress.StallLimit,
	}
	if relayConfig.Withheld, err = service.CheckPins(nil); err != nil {
		return 0, err
	}
	if config.GatewayTools {
		relayConfig.GatewayTools = toolDefinitions()
	}
	channel, err := openChannel()
	if err != nil {
		return 0, err
	}
	defer channel.Close()

	s := session{config, planned, channel, service}
	recorded := make(chan struct{})
	go func() {
		defer close(recorded)
		channel.serve(relayConfig, service, service.Write)
	}()
	defer func() { <-recorded }()
	return s.run(ctx)
}
