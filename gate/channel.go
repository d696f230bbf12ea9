package gate

import (
	"context"
	"errors"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// Channel is what the gate needs of a place where people answer. The gate
// retries a failed call with backoff unless the error is a *Refused. For each
// chat it makes one Post and one Update at a time.
type Channel interface {
	// Locate returns the chat with its channel in ID and any thread in Thread.
	// It is called for most requests, so it should remember what it learns.
	Locate(ctx context.Context, chat call.Chat) (call.Chat, error)
	// Post shows a new prompt at p.Copy.Chat or in a thread of it.
	Post(ctx context.Context, p Prompt) (Posted, error)
	// Update redraws a posted prompt, after a vote or once the request has ended.
	Update(ctx context.Context, p Prompt) error
}

// Prompt is one copy of a request, as a channel shows it.
type Prompt struct {
	Request store.Request
	Copy    store.Copy
	Ping    []call.Person // who on this platform may answer; set for Post and Update
}

// Posted says where a prompt landed.
type Posted struct {
	Chat    call.Chat
	Message string
	At      time.Time // by the platform's clock
}

// Refused is a platform's final no: trying again would not help.
type Refused struct {
	Cause string // reaches the agent, so it says what to fix and holds no secret
}

func (e *Refused) Error() string { return e.Cause }

// IsRefused reports whether err is a platform's final no.
func IsRefused(err error) bool {
	_, ok := errors.AsType[*Refused](err)
	return ok
}

// Directory gives people roles from a platform's own groups.
type Directory interface {
	// RoleOf asks the platform now. Someone with no mapped role, or who has left, is a guest.
	RoleOf(ctx context.Context, who call.Person) (roles.Role, error)
}
