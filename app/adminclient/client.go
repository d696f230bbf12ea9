// Package adminclient is the client of the admin routes that elfbot's own commands use.
package adminclient

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/api"
	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/internal/secret"
)

// Client calls one server with the admin token.
type Client struct {
	URL       string
	Token     secret.Value
	Transport http.RoundTripper
}

// None stands for a body that is absent.
type None struct{}

// Get reads a route.
func Get[Out any](ctx context.Context, c *Client, path string) (Out, error) {
	return Send[Out](ctx, c, http.MethodGet, path, None{})
}

// Send calls a route. A refusal comes back as an *api.Problem.
func Send[Out, In any](ctx context.Context, c *Client, method, path string, in In) (out Out, err error) {
	var body []byte
	if _, absent := any(in).(None); !absent {
		if body, err = json.Marshal(in); err != nil {
			return out, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, method, c.URL+path, bytes.NewReader(body))
	if err != nil {
		return out, err
	}
	req.Header.Set("Authorization", "Bearer "+c.Token.Reveal())
	req.Header.Set("Content-Type", "application/json")
	// A round trip follows no redirect, so the token goes nowhere else.
	resp, err := c.Transport.RoundTrip(req)
	if err != nil {
		return out, fmt.Errorf("reaching %s: %w", c.URL, c.Token.Scrub(err))
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusNoContent:
		return out, nil
	case http.StatusOK:
		return out, json.UnmarshalRead(resp.Body, &out)
	}
	var problem api.Problem
	if json.UnmarshalRead(io.LimitReader(resp.Body, 1<<20), &problem) != nil || problem.Detail == "" {
		return out, fmt.Errorf("%s answered %s; is that elfbot's address?", c.URL, resp.Status)
	}
	return out, &problem
}

// Events reads the events that match, page by page: up to f.Limit, or all if that is zero.
func (c *Client) Events(ctx context.Context, f audit.Filter) iter.Seq2[audit.Event, error] {
	return func(yield func(audit.Event, error) bool) {
		query := filterQuery(f)
		for count := 0; ; {
			if query.Set("limit", "1000"); f.Limit > 0 {
				query.Set("limit", strconv.Itoa(min(1000, f.Limit-count)))
			}
			page, err := Get[api.Page](ctx, c, "/v1/audit?"+query.Encode())
			if err != nil {
				yield(audit.Event{}, err)
				return
			}
			for _, event := range page.Events {
				if count++; !yield(event, nil) {
					return
				}
			}
			if page.Next == "" || count == f.Limit {
				return
			}
			query.Set("cursor", page.Next)
		}
	}
}

func filterQuery(f audit.Filter) url.Values {
	query := url.Values{}
	for name, value := range map[string]string{
		"q": f.Text, "session": f.Session, "person": string(f.Person),
		"request": f.Request, "event": string(f.Event), "severity": string(f.Severity), "agent": f.Agent,
	} {
		if value != "" {
			query.Set(name, value)
		}
	}
	for name, t := range map[string]time.Time{"since": f.Since, "until": f.Until} {
		if !t.IsZero() {
			query.Set(name, t.UTC().Format(time.RFC3339Nano))
		}
	}
	if f.Story {
		query.Set("story", "true")
	}
	cursor := f.Before
	if f.Forward {
		query.Set("order", "oldest")
		cursor = f.After
	}
	query.Set("cursor", strconv.FormatInt(cursor, 10))
	return query
}
