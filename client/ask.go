package client

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/ctxtime"
)

const (
	// pollWait stays under the minute after which proxies drop a quiet connection.
	pollWait = 20 * time.Second
	// maxQueueing bounds the wait for room in a full channel or a busy server.
	maxQueueing = 5 * time.Minute
	// grace is what each step of withdrawing may take once the context has ended.
	grace = 2 * time.Second
	pause = 250 * time.Millisecond
)

// Ask submits a call and waits for its decision, which is never pending.
//
// It rides out a server restart, a rate limit, a busy server and a full channel, and
// never makes a second prompt. If ctx ends first, Ask withdraws the request, which
// can take a few seconds more, and returns ctx's cause. A deadline on ctx also
// shortens the prompt's. Every error means that the tool must not run.
func (c *Client) Ask(ctx context.Context, request call.Request) (call.Decision, error) {
	decision, err := c.Submit(ctx, request)
	if err != nil || decision.Decision != call.Pending {
		return decision, err
	}
	if c.OnPending != nil {
		c.OnPending(decision)
	}
	return c.WaitOrWithdraw(ctx, decision.ID)
}

// Submit is the first half of [Client.Ask]. It does not wait for a person, so the decision may be pending.
func (c *Client) Submit(ctx context.Context, request call.Request) (call.Decision, error) {
	decision, err := c.queue(ctx, request)
	return unlessEnded(ctx, decision, err)
}

// Wait waits for a pending request's decision, however far its deadline moves. After an error the request stays open.
func (c *Client) Wait(ctx context.Context, id string) (call.Decision, error) {
	for {
		decision, err := c.poll(ctx, id)
		if err != nil || decision.Decision != call.Pending {
			return unlessEnded(ctx, decision, err)
		}
	}
}

// WaitOrWithdraw is the second half of [Client.Ask]: it waits, and after an error withdraws the request.
func (c *Client) WaitOrWithdraw(ctx context.Context, id string) (call.Decision, error) {
	decision, err := c.Wait(ctx, id)
	if err != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
		defer cancel()
		_ = c.Withdraw(ctx, id) // a request that stays open lapses at its deadline
	}
	return decision, err
}

// Withdraw closes a request that is no longer wanted.
func (c *Client) Withdraw(ctx context.Context, id string) error {
	return c.do(ctx, http.MethodDelete, requestPath(id), nil, nil)
}

// unlessEnded drops an allow if ctx was cancelled.
func unlessEnded(ctx context.Context, decision call.Decision, err error) (call.Decision, error) {
	if err == nil && decision.Allowed() {
		err = context.Cause(ctx)
	}
	if err != nil {
		return call.Decision{}, err
	}
	return decision, nil
}

// queue submits the request until the server has room for it.
func (c *Client) queue(ctx context.Context, request call.Request) (call.Decision, error) {
	key := rand.Text()
	giveUp := time.Now().Add(maxQueueing)
	deadline, bounded := ctx.Deadline()
	if bounded && deadline.Before(giveUp) {
		giveUp = deadline
	}
	for {
		// The body may change here, because a 429 does not use the key up.
		left := max(1, int(time.Until(deadline).Seconds()))
		if bounded && (request.Timeout == 0 || left < request.Timeout) {
			request.Timeout = left
		}
		attempts := 0
		decision, err := c.persist(ctx, func() (call.Decision, error) {
			attempts++
			return c.submit(ctx, key, request, attempts == 1)
		})
		// A full channel frees up when someone answers, which may be long before Retry-After.
		delay := decision.RetryAfter
		if decision.By == call.ByCapacity {
			delay = min(delay, 2*time.Second)
		}
		if err != nil || delay == 0 || time.Until(giveUp) < delay+time.Second {
			return decision, err
		}
		ctxtime.Sleep(ctx, delay)
	}
}

// submit does not wait for a person, and outlives ctx a little: only a request whose id is known can be withdrawn.
func (c *Client) submit(ctx context.Context, key string, request call.Request, first bool) (call.Decision, error) {
	detached, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	// Over HTTP/1.1 a slow review looks just like an old connection that has died, so a quiet one is left, once.
	var suspect atomic.Bool
	detached = httptrace.WithClientTrace(detached, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		secure, ok := got.Conn.(*tls.Conn)
		pinged := ok && secure.ConnectionState().NegotiatedProtocol == "h2"
		if first && got.Reused && !pinged {
			suspect.Store(true)
		}
	}})
	stuck := func(waited time.Duration) bool { return suspect.Load() || waited >= reviewLimit }
	return c.exchange(detached, stuck, http.MethodPost, "/v1/requests?wait=0", key, request)
}

func (c *Client) poll(ctx context.Context, id string) (call.Decision, error) {
	decision, err := c.persist(ctx, func() (call.Decision, error) {
		overdue := func(time.Duration) bool { return true }
		decision, err := c.exchange(ctx, overdue, http.MethodGet, fmt.Sprintf("%s?wait=%.0f", requestPath(id), pollWait.Seconds()), "", nil)
		if problem, ok := errors.AsType[*Problem](err); ok && problem.Status == http.StatusServiceUnavailable && !errors.Is(err, ErrUnreachable) {
			err = c.networkError(err) // the request is still open, and the store may come back
		}
		return decision, err
	})
	if decision.RetryAfter > 0 {
		decision = call.Decision{ID: id, Decision: call.Pending, RetryAfter: decision.RetryAfter} // the poll was refused, not the call
	}
	if err == nil && decision.ID != id {
		return call.Decision{}, errNotElfbot
	}
	if decision.Decision == call.Pending {
		ctxtime.Sleep(ctx, max(pause, decision.RetryAfter)) // a draining server answers at once
	}
	return decision, err
}

func (c *Client) exchange(ctx context.Context, stuck func(time.Duration) bool, method, path, key string, in any) (call.Decision, error) {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	go c.watch(ctx, stuck, end)
	r, err := c.send(ctx, method, path, key, in)
	if cause := context.Cause(ctx); err != nil && (errors.Is(cause, errSilent) || errors.Is(cause, errStuck)) {
		err = c.networkError(cause)
	}
	if err != nil {
		return call.Decision{}, err
	}
	var decision call.Decision
	if err := r.decode(&decision); err != nil {
		return call.Decision{}, err
	}
	if !r.agrees(decision.Decision) || decision.Decision == call.Pending && decision.ID == "" {
		return call.Decision{}, errNotElfbot
	}
	if r.status == http.StatusTooManyRequests {
		decision.RetryAfter = max(r.retryAfter, pause)
	}
	return decision, nil
}

func requestPath(id string) string { return "/v1/requests/" + url.PathEscape(id) }
