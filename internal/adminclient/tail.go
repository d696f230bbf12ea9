package adminclient

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/elfbot/elfbot/api"
	"github.com/elfbot/elfbot/audit"
)

// Tail writes the latest f.Limit events that match, or all if that is zero,
// oldest first. If it follows, it then writes new ones, across server restarts.
func (c *Client) Tail(ctx context.Context, f audit.Filter, follow bool, write func(audit.Event) error) error {
	if f.Limit > 0 {
		for event, err := range c.Events(ctx, f) {
			if err != nil {
				return err
			}
			f.After = event.Seq - 1
		}
	}
	if f.Forward = true; follow {
		f.Limit = 0
	}
	for reached, failing := false, false; ; time.Sleep(500 * time.Millisecond) {
		var failure error
		for event, err := range c.Events(ctx, f) {
			if failure = err; err != nil {
				break
			}
			if err := write(event); err != nil {
				return err
			}
			f.After = event.Seq
		}
		problem, refused := errors.AsType[*api.Problem](failure)
		if !follow || failure != nil && (!reached || refused && problem.Status < http.StatusInternalServerError) {
			return failure
		}
		if failure != nil && !failing {
			fmt.Fprintf(os.Stderr, "elfbot: %v; still trying\n", failure)
		}
		reached, failing = true, failure != nil
	}
}
