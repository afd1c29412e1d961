package main

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"time"

	"paddock/internal/approval"
	"paddock/internal/approval/web"
	"paddock/internal/audit"
	"paddock/internal/config"
	"paddock/internal/ui"
	"paddock/profiles"
)

// waitingQuestion is one question in `allow --waiting --json`.
type waitingQuestion struct {
	ID string `json:"id"`
	approval.Connection
	Expires time.Time `json:"expires"`
}

// withWaiting calls use with the questions about connections that wait in the queue, for any project.
func withWaiting(use func(dir string, log *audit.Log, queue *approval.Queue, waiting []waitingQuestion) error) error {
	return withAudit(func(dir string, log *audit.Log) error {
		queue, err := approval.Open(dir, log)
		if err != nil {
			return err
		}
		defer queue.Close()
		requests, err := queue.ForReview("")
		if err != nil {
			return err
		}
		waiting := []waitingQuestion{}
		for _, request := range requests {
			if connection, ok := request.Connection(); ok {
				waiting = append(waiting, waitingQuestion{request.ID, connection, request.Expires})
			}
		}
		return use(dir, log, queue, waiting)
	})
}

func listWaiting(asJSON bool) error {
	return withWaiting(func(dir string, log *audit.Log, _ *approval.Queue, waiting []waitingQuestion) error {
		var page string
		if len(waiting) > 0 {
			if server, signInURL, err := web.SignIn(dir, log); err != nil {
				ui.PrintError(err)
			} else {
				page = signInURL
				server.Close()
			}
		}
		if asJSON {
			return ui.JSON(os.Stdout, struct {
				Waiting []waitingQuestion `json:"waiting"`
				Page    string            `json:"page,omitempty"`
			}{waiting, page})
		}
		if len(waiting) == 0 {
			printLine("No command is waiting for an answer.")
		}
		for _, question := range waiting {
			printWaiting(question)
		}
		if page != "" {
			printLine("Or answer on the page: %s", page)
		}
		return nil
	})
}

func printWaiting(question waitingQuestion) {
	printLine("%s (%v left)", question.Sentence(), max(0, time.Until(question.Expires).Round(time.Second)))
	if question.Project != "" {
		printLine("  in %s", question.Project)
	}
	for _, warning := range question.Warnings {
		printLine("  %s", warning)
	}
	fix := cmp.Or(question.Allow, "paddock mcp approve "+question.ID)
	if question.Project != "" {
		fix = "cd " + ui.Quote(question.Project) + " && " + fix
	}
	printLine("  to allow it: %s", fix)
}

// answerServers gives a grant for every project and command to the MCP servers that wait for just that, for their
// present run. A server reads no grants, whereas any other run finds a new one by itself.
func answerServers(site *profiles.Site, granted []config.Setting) error {
	if _, err := os.Stat(filepath.Join(site.Dirs.Data, "queue.lock")); err != nil {
		return nil //nolint:nilerr // nothing has ever waited
	}
	return withWaiting(func(_ string, _ *audit.Log, queue *approval.Queue, waiting []waitingQuestion) error {
		for _, question := range waiting {
			names := func(grant config.Setting) bool { return profiles.SpellGrant(grant) == question.Flag }
			if question.Allow != "" || !slices.ContainsFunc(granted, names) {
				continue
			}
			if _, err := queue.AnswerConnection(question.ID, "with paddock allow", approval.ThisRun); err == nil {
				printLine("allowed until it ends: %s", question.Sentence())
			}
		}
		return nil
	})
}
