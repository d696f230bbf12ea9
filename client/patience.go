package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/ctxtime"
)

const (
	defaultPatience = 30 * time.Second
	// quietLimit is how long an attempt may go unanswered before the server is checked. It outlasts a poll.
	quietLimit = pollWait + 5*time.Second
	checkLimit = 5 * time.Second
	// reviewLimit outlasts the longest review that a guardian can be given.
	reviewLimit = 5*time.Minute + quietLimit
)

var (
	errSilent = errors.New("it does not answer")
	errStuck  = errors.New("the connection is stuck")
)

// persist repeats attempt while the server is unreachable.
func (c *Client) persist(ctx context.Context, attempt func() (call.Decision, error)) (call.Decision, error) {
	var patient context.Context // begins with the first failure
	var failure error
	for ctx.Err() == nil {
		decision, err := attempt()
		if !errors.Is(err, ErrUnreachable) {
			return decision, err
		}
		if ctx.Err() != nil {
			break
		}
		failure = err
		if patient == nil {
			patience := cmp.Or(c.Patience, defaultPatience)
			if errors.Is(err, errSilent) {
				patience -= quietLimit + checkLimit
			}
			var stop context.CancelFunc
			patient, stop = withAwakeTimeout(ctx, patience)
			defer stop()
		}
		if !ctxtime.Sleep(patient, pause) && ctx.Err() == nil {
			return call.Decision{}, failure
		}
	}
	if failure != nil {
		return call.Decision{}, fmt.Errorf("%w: %w", context.Cause(ctx), failure)
	}
	return call.Decision{}, context.Cause(ctx)
}

// watch ends an attempt once the server is silent, or once stuck says so even though the server answers others.
func (c *Client) watch(ctx context.Context, stuck func(waited time.Duration) bool, end context.CancelCauseFunc) {
	for waited := quietLimit; sleepAwake(ctx, quietLimit); waited += quietLimit {
		// The idle connections may be as dead as the attempt's.
		(&http.Client{Transport: c.transport()}).CloseIdleConnections()
		check, cancel := withAwakeTimeout(ctx, checkLimit)
		_, err := c.sendOnce(check, http.MethodGet, "/v1/agent", "", nil)
		cancel()
		if err != nil {
			end(errSilent)
		} else if stuck(waited) {
			end(errStuck)
		}
	}
}

// sleepAwake counts short steps and does not read the clock, so the time that this
// process spends stopped, as in a laptop's sleep, is not held against the server.
func sleepAwake(ctx context.Context, d time.Duration) bool {
	for ; d > 0; d -= pause {
		if !ctxtime.Sleep(ctx, min(d, pause)) {
			return false
		}
	}
	return true
}

func withAwakeTimeout(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		sleepAwake(ctx, d)
		cancel()
	}()
	return ctx, cancel
}
