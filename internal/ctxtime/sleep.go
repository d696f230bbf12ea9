// Package ctxtime waits no longer than a context lasts.
package ctxtime

import (
	"context"
	"time"
)

// Sleep reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
