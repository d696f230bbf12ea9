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
		end, err := c.lastSeq(ctx)
		if err != nil {
			return err
		}
		latest := f
		f.After = end
		for event, err := range c.Events(ctx, latest) {
			if err != nil {
				return err
			}
			f.After = min(f.After, event.Seq-1)
		}
	}
	f.Forward = true
	if follow {
		f.Limit = 0
	}
	for reached, failing := false, false; ; time.Sleep(500 * time.Millisecond) {
		end, failure := c.lastSeq(ctx)
		if failure == nil {
			for event, err := range c.Events(ctx, f) {
				if failure = err; err != nil {
					break
				}
				if err := write(event); err != nil {
					return err
				}
				f.After = event.Seq
			}
		}
		if failure == nil {
			f.After = max(f.After, end) // what did not match is not searched again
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

func (c *Client) lastSeq(ctx context.Context) (int64, error) {
	page, err := Get[api.Page](ctx, c, "/v1/audit?limit=1")
	if len(page.Events) == 0 {
		return 0, err
	}
	return page.Events[0].Seq, err
}
