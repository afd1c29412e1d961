package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/urfave/cli/v2"

	"paddock/internal/approval"
	"paddock/internal/audit"
	"paddock/internal/mcp/standing"
	"paddock/internal/ui"
	"paddock/internal/xdg"
)

func init() { register("mcp", mcpPendingCommand, mcpApproveCommand, mcpRejectCommand) }

const inTerminal = "in a terminal"

func mcpPendingCommand() *cli.Command {
	return &cli.Command{
		Name:        "pending",
		Usage:       "list the calls that wait for approval, or show one in full",
		ArgsUsage:   "[ID]",
		Description: "Example:\n  paddock mcp pending",
		Flags:       []cli.Flag{jsonFlag()},
		Action: withQueue(0, func(c *cli.Context, queue *approval.Queue) error {
			requests, err := queue.ForReview(c.Args().First())
			switch {
			case err != nil:
				return err
			case c.Bool("json"):
				return ui.JSON(os.Stdout, map[string][]approval.Request{"pending": requests})
			case len(requests) == 0:
				fmt.Println("No call is waiting.")
			}
			for _, request := range requests {
				request.Describe(os.Stdout, c.Args().Present())
				if request.State == approval.Pending {
					ui.Line(os.Stdout, "  paddock mcp approve %s, or paddock mcp reject %s\n", request.ID, request.ID)
				}
			}
			return nil
		}),
	}
}

func mcpApproveCommand() *cli.Command {
	return &cli.Command{
		Name:        "approve",
		Usage:       "let a waiting call run, and perhaps later calls to its tool",
		ArgsUsage:   "ID",
		Description: "Example:\n  paddock mcp approve 3f9a61c07e\n  paddock mcp approve 3f9a61c07e --hour",
		Flags: []cli.Flag{
			switchFlag("hour", "also approve this tool of this server for an hour"),
			switchFlag("always", "also approve it always, with a rule in the server's policy"), jsonFlag(),
		},
		Action: withQueue(1, mcpApprove),
	}
}

func mcpApprove(c *cli.Context, queue *approval.Queue) error {
	store, err := standing.Open()
	if err != nil {
		return err
	}
	id, term := c.Args().First(), standing.Once
	switch {
	case c.Bool("hour") && c.Bool("always"):
		return errors.New("give --hour or --always, not both")
	case c.Bool("hour"):
		term = standing.Hour
	case c.Bool("always"):
		if term, err = standing.Always, showRule(store, queue, id); err != nil {
			return err
		}
	}
	request, err := store.Approve(queue, id, term, inTerminal)
	if err = reportDecision(c, request, err); err == nil && term != standing.Once {
		ui.Say("later calls to %s run unasked; `paddock mcp approvals` shows how to end that", request.Tool)
	}
	return err
}

// showRule prints what --always is about to add to a policy.
func showRule(store standing.Store, queue *approval.Queue, id string) error {
	request, err := queue.Get(id)
	if err != nil || request.State != approval.Pending {
		return err
	}
	rule, err := store.Rule(request)
	if err != nil {
		return err
	}
	ui.Say("this goes into %s:", request.Context.Policy)
	for line := range strings.SplitSeq(rule, "\n") {
		ui.Line(os.Stderr, "  %s", line)
	}
	return nil
}

func mcpRejectCommand() *cli.Command {
	return &cli.Command{
		Name:        "reject",
		Usage:       "refuse a waiting call",
		ArgsUsage:   "ID",
		Description: "Example:\n  paddock mcp reject 3f9a61c07e --reason 'use the staging file'",
		Flags:       []cli.Flag{&cli.StringFlag{Name: "reason", Usage: "tell the agent why, in `TEXT`"}, jsonFlag()},
		Action: withQueue(1, func(c *cli.Context, queue *approval.Queue) error {
			request, err := queue.Reject(c.Args().First(), inTerminal, c.String("reason"))
			return reportDecision(c, request, err)
		}),
	}
}

func reportDecision(c *cli.Context, request approval.Request, err error) error {
	switch {
	case errors.Is(err, approval.ErrNotPending):
		return ui.Hint(err, "`paddock mcp pending` lists the calls that still wait")
	case err != nil:
		return err
	case c.Bool("json"):
		return ui.JSON(os.Stdout, request)
	}
	ui.Line(os.Stdout, "%s %s (%s)", request.State, request.ID, request.Title())
	return nil
}

// withQueue makes the action of a command that works on the approval queue, and takes from minIDs to one call id.
func withQueue(minIDs int, action func(*cli.Context, *approval.Queue) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		if err := wantArgs(c, minIDs, 1); err != nil {
			return err
		}
		return withAudit(func(dir string, log *audit.Log) error {
			queue, err := approval.Open(dir, log)
			if err != nil {
				return err
			}
			defer queue.Close()
			return action(c, queue)
		})
	}
}

func withAudit(use func(dir string, log *audit.Log) error) error {
	dirs, err := xdg.Find()
	if err != nil {
		return err
	}
	log, err := audit.Open(dirs.Data)
	if err != nil {
		return err
	}
	defer log.Close()
	return use(dirs.Data, log)
}
