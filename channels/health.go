package channels

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/elfbot/elfbot/gate"
)

const (
	// CallLimit bounds a call to a platform.
	CallLimit = 10 * time.Second
	// Optional bounds a call that a prompt can do without.
	Optional = 3 * time.Second
)

// UploadLimit is CallLimit with time to send that many bytes over a slow line.
func UploadLimit(size int) time.Duration {
	const bytesPerSecond = 100 << 10
	return CallLimit + time.Duration(size/bytesPerSecond)*time.Second
}

// Connection holds why a listener is not connected. The zero Connection has no trouble.
type Connection struct {
	cause    atomic.Pointer[string]
	caughtUp atomic.Bool
}

// Behind reports whether a listener has yet to hear what was typed while it was not connected.
func (c *Connection) Behind() bool { return !c.caughtUp.Load() }

// SetBehind records a gap in listening, or that all of it has been heard.
func (c *Connection) SetBehind(behind bool) { c.caughtUp.Store(!behind) }

// Trouble is empty while the channel is connected or is not listening, and otherwise says why it is not.
func (c *Connection) Trouble() string {
	if cause := c.cause.Load(); cause != nil {
		return *cause
	}
	return ""
}

// Set records the trouble, and reports whether it is new, and so worth a line in the log.
func (c *Connection) Set(cause string) bool {
	old := c.cause.Swap(&cause)
	return old == nil && cause != "" || old != nil && *old != cause
}

const (
	// A failure is trouble once it has lasted for troubleAfter. With no further sends to go by, it is forgotten after troubleFor.
	troubleAfter = 5 * time.Second
	troubleFor   = time.Minute
)

// outage is an unbroken run of failed sends to one platform.
type outage struct {
	mu          sync.Mutex
	since, last time.Time
	cause       string
}

// record takes in the result of a send that began at start.
func (o *outage) record(start time.Time, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case errors.Is(err, context.Canceled):
		return
	case err == nil || gate.IsPermanent(err): // the platform answers
		o.last = time.Time{}
		return
	case time.Since(o.last) > troubleFor:
		o.since = start
	}
	o.last, o.cause = time.Now(), "sending: "+err.Error()
	if busy, ok := errors.AsType[*Busy](err); ok {
		o.last = o.last.Add(busy.After)
	}
}

func (o *outage) trouble() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Since(o.last) > troubleFor || o.last.Sub(o.since) < troubleAfter {
		return ""
	}
	return o.cause
}

// Backoff is the pause after that many failures in a row.
func Backoff(failures int) time.Duration {
	return min(125*time.Millisecond<<min(failures, 8), 15*time.Second)
}
