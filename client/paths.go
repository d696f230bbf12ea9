package client

import (
	"context"

	"github.com/elfbot/elfbot/call"
)

// Paths lists the paths at which the server's rules start, so that the caller can send where they lead in a
// request's Disk.Links. Like Ask, it rides out a server restart.
func (c *Client) Paths(ctx context.Context) ([]string, error) {
	var profile call.Profile
	_, err := c.persist(ctx, func() (none call.Decision, err error) {
		attempt, cancel := withAwakeTimeout(ctx, quietLimit+checkLimit)
		defer cancel()
		if profile, err = c.Profile(attempt); err != nil && attempt.Err() != nil {
			err = c.networkError(errSilent)
		}
		return none, err
	})
	return profile.Paths, err
}
