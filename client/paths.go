package client

import (
	"context"
	"errors"
	"net/http"

	"github.com/elfbot/elfbot/call"
)

// Paths lists the paths at which the server's rules start, so that the caller can send where they lead in a
// request's Disk.Links. Like Ask, it rides out a server restart. A server too old to list them has none.
func (c *Client) Paths(ctx context.Context) ([]string, error) {
	var listed call.RulePaths
	_, err := c.persist(ctx, func() (none call.Decision, err error) {
		attempt, cancel := withAwakeTimeout(ctx, quietLimit+checkLimit)
		defer cancel()
		if err = c.do(attempt, http.MethodGet, "/v1/paths", nil, &listed); err != nil && attempt.Err() != nil {
			err = c.networkError(errSilent)
		}
		return none, err
	})
	if problem, ok := errors.AsType[*Problem](err); ok && problem.Status == http.StatusNotFound {
		return nil, nil
	}
	return listed.Paths, err
}
