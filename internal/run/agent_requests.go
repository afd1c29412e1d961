package run

import (
	"context"
	"errors"
	"os"

	"paddock/internal/run/outside"
	"paddock/profiles"
)

// ServerStarter runs the MCP server that an agent's entry names, until it ends or ctx does.
type ServerStarter func(ctx context.Context, agent *profiles.Policy, words []string, stdio [3]*os.File) (code int, err error)

// serveAgent listens for what an agent needs done outside its sandbox.
func (s *supervisor) serveAgent() (err error) {
	if s.Plan.Policy.Agent.Name == "" {
		return nil
	}
	s.stopServingAgent, err = outside.Serve(s.sandbox.Pid1().PID(), func(ctx context.Context, request outside.Request, stdio [3]*os.File) (int, error) {
		switch {
		case request.Link == "" && s.request.StartServer != nil:
			return s.request.StartServer(ctx, s.Plan.Policy, request.Server, stdio)
		case s.asker == nil:
			return 0, errors.New("paddock cannot ask in this run")
		}
		return 0, s.asker.OpenLink(ctx, request.Link)
	})
	return err
}
