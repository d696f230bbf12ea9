package channels

import (
	"sync/atomic"
	"time"
)

// Health holds why a listener is not connected. The zero Health has no trouble.
type Health struct{ cause atomic.Pointer[string] }

// Trouble is empty while the channel is connected or is not listening, and otherwise says why it is not.
func (h *Health) Trouble() string {
	if cause := h.cause.Load(); cause != nil {
		return *cause
	}
	return ""
}

// Set reports whether the trouble is new, and so worth a line in the log.
func (h *Health) Set(cause string) bool {
	old := h.cause.Swap(&cause)
	return old == nil && cause != "" || old != nil && *old != cause
}

// Backoff is the pause after that many failures in a row.
func Backoff(failures int) time.Duration {
	return min(125*time.Millisecond<<min(failures, 8), 15*time.Second)
}
