package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"paddock/sandbox"
)

// startReview stages the plan's writes if --review was given. finish returns the run's error, or its own.
func startReview(c *cli.Context, _ *sandbox.Plan) (finish func(sandbox.Outcome, error) error, err error) {
	if c.Bool("review") {
		return nil, errors.New("this build cannot stage writes")
	}
	return func(_ sandbox.Outcome, err error) error { return err }, nil
}
