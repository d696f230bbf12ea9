// Package client asks an elfbot server whether a tool call may run.
//
// Run the tool only if [Client.Ask] returns no error and an allowing decision.
// The example directory holds a complete program.
package client

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/internal/outbound"
	"github.com/elfbot/elfbot/internal/secret"
)

const (
	maxResponse = 64 << 20
	// largeBody is the size from which the server is asked first whether it has room.
	largeBody = 256 << 10
)

// Client talks to one server with one token. Set its fields before the first
// call; after that it is safe for concurrent use.
type Client struct {
	// Transport makes the HTTP requests. Nil means a copy of http.DefaultTransport that also notices dead connections.
	Transport http.RoundTripper
	// Patience is how long Ask keeps trying a server that it cannot reach. Zero means 30 seconds.
	Patience time.Duration
	// OnPending, if set, is called once for each request that is put to a person.
	OnPending func(call.Decision)

	url   string
	token secret.Value
}

// New makes no connection. The URL is the server's root, such as http://127.0.0.1:8420.
func New(url, token string) *Client {
	return &Client{url: strings.TrimRight(strings.TrimSpace(url), "/"), token: secret.New(token)}
}

var sharedTransport = outbound.Transport{KeepDialer: true}

func (c *Client) transport() http.RoundTripper {
	return cmp.Or[http.RoundTripper](c.Transport, &sharedTransport)
}

// URL is the server's root.
func (c *Client) URL() string { return c.url }

// Problem is an error that the server, or a proxy in front of it, answered with.
type Problem struct {
	Status int    `json:"status"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
	Code   string `json:"code"` // stable; empty if the answer was not elfbot's
}

func (p *Problem) Error() string {
	return fmt.Sprintf("the server answered %d: %s", p.Status, cmp.Or(p.Detail, p.Title))
}

// ErrUnreachable is wrapped by errors that a restarting server could cause.
var ErrUnreachable = errors.New("cannot reach the server")

// Profile returns the name, mode and timeout of the token's agent.
func (c *Client) Profile(ctx context.Context) (call.Profile, error) {
	var profile call.Profile
	err := c.do(ctx, http.MethodGet, "/v1/agent", nil, &profile)
	if err == nil && profile.Name == "" {
		err = errNotElfbot
	}
	return profile, err
}

// EndSession ends a session's grants and withdraws its open requests.
func (c *Client) EndSession(ctx context.Context, session string) error {
	// Dots are escaped too, so that a session named ".." stays one path segment.
	return c.do(ctx, http.MethodDelete, "/v1/sessions/"+strings.ReplaceAll(url.PathEscape(session), ".", "%2E"), nil, nil)
}

// Screen checks text that is bound for an agent. Pass on the returned text, and only if it is allowed.
func (c *Client) Screen(ctx context.Context, text call.Screening) (call.Screened, error) {
	r, err := c.send(ctx, http.MethodPost, "/v1/screen", "", text)
	if err != nil {
		return call.Screened{}, err
	}
	var screened call.Screened
	if err := r.decode(&screened); err != nil {
		return call.Screened{}, err
	}
	if !r.agrees(screened.Decision) {
		return call.Screened{}, errNotElfbot
	}
	screened.RetryAfter = r.retryAfter
	return screened, nil
}

// do makes one request. in and out are JSON bodies, and either may be nil. A failure status is a *Problem.
func (c *Client) do(ctx context.Context, method, path string, in, out any) error {
	r, err := c.send(ctx, method, path, "", in)
	switch {
	case err != nil:
		return err
	case r.status/100 != 2:
		return r.problem()
	case out == nil:
		return nil
	}
	return r.decode(out)
}

var errNotElfbot = errors.New("the answer is not elfbot's; check the server's URL")

type response struct {
	status     int
	isProblem  bool
	retryAfter time.Duration
	body       []byte
}

// send waits out a busy server, which has not read the request, and returns its refusal if time runs out.
func (c *Client) send(ctx context.Context, method, path, idempotencyKey string, in any) (response, error) {
	giveUp := time.Now().Add(maxQueueing)
	for {
		r, err := c.sendOnce(ctx, method, path, idempotencyKey, in)
		if err != nil || r.status != http.StatusTooManyRequests || r.problem().Code != "busy" {
			return r, err
		}
		// The spread keeps callers that were turned away together from coming back together.
		delay := max(r.retryAfter, pause) + rand.N(pause)
		if time.Until(giveUp) < delay || !ctxtime.Sleep(ctx, delay) {
			return r, nil
		}
	}
}

func (c *Client) sendOnce(ctx context.Context, method, path, idempotencyKey string, in any) (response, error) {
	request, err := c.newRequest(ctx, method, path, in)
	if err != nil {
		return response{}, err
	}
	if idempotencyKey != "" {
		request.Header.Set("Idempotency-Key", idempotencyKey)
	}
	// A bare transport follows no redirect, so the token and the call go nowhere else.
	reply, err := c.transport().RoundTrip(request)
	if err != nil {
		return response{}, c.networkError(err)
	}
	defer reply.Body.Close()
	r := response{status: reply.StatusCode, isProblem: strings.HasPrefix(reply.Header.Get("Content-Type"), "application/problem+json")}
	r.retryAfter, _ = time.ParseDuration(reply.Header.Get("Retry-After") + "s")
	r.body, err = io.ReadAll(io.LimitReader(reply.Body, maxResponse))
	if err != nil {
		return response{}, c.networkError(err)
	}
	if !r.isProblem && r.status >= http.StatusBadGateway && r.status <= http.StatusGatewayTimeout {
		return response{}, c.networkError(r.problem())
	}
	return r, nil
}

func (c *Client) newRequest(ctx context.Context, method, path string, in any) (*http.Request, error) {
	var body []byte
	if in != nil {
		var err error
		body, err = json.Marshal(in, json.Deterministic(true))
		if err != nil {
			return nil, fmt.Errorf("encoding the request: %w", err)
		}
	}
	if len(body) > call.MaxBody {
		return nil, &call.LimitError{What: "the request", Limit: fmt.Sprintf("%d MiB", call.MaxBody>>20)}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil || request.URL.Host == "" || request.URL.Scheme != "http" && request.URL.Scheme != "https" {
		return nil, errors.New("the server's URL is not valid; write it as http://127.0.0.1:8420")
	}
	if strings.ContainsFunc(c.token.Reveal(), unicode.IsControl) {
		return nil, errors.New("the token holds a line break or another control character")
	}
	request.Header.Set("Authorization", "Bearer "+c.token.Reveal())
	if in != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if len(body) >= largeBody {
		request.Header.Set("Expect", "100-continue")
	}
	return request, nil
}

func (c *Client) networkError(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if _, notTLS := errors.AsType[tls.RecordHeaderError](err); untrusted || notTLS {
		return fmt.Errorf("connecting to %s: %w", c.url, err)
	}
	return fmt.Errorf("%w at %s: %w", ErrUnreachable, c.url, err)
}

// decode reads a success, or a 429 that has the same body.
func (r response) decode(out any) error {
	if r.isProblem || r.status/100 != 2 && r.status != http.StatusTooManyRequests {
		return r.problem()
	}
	if json.Unmarshal(r.body, out) == nil {
		return nil
	}
	if r.status == http.StatusTooManyRequests {
		return r.problem()
	}
	return errNotElfbot
}

// agrees reports whether the status and the outcome say the same thing.
func (r response) agrees(outcome call.Outcome) bool {
	switch r.status {
	case http.StatusOK:
		return outcome == call.Allow || outcome == call.Deny
	case http.StatusAccepted:
		return outcome == call.Pending
	default:
		return r.status == http.StatusTooManyRequests && outcome == call.Deny
	}
}

func (r response) problem() *Problem {
	p := &Problem{Title: http.StatusText(r.status)}
	if r.isProblem {
		_ = json.Unmarshal(r.body, p) // the status alone still says enough
	}
	p.Status = r.status
	return p
}
