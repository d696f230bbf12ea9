package gate

import (
	"context"
	"errors"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/store"
)

// Channel is what the gate needs of a place where people answer. The gate
// retries a failed call with backoff unless the error is a *PermanentError. For
// each chat it makes one Post and one Update at a time.
type Channel interface {
	// Locate returns the chat with its channel in ID and any thread in Thread.
	// It is called for most requests, so it should remember what it learns.
	Locate(ctx context.Context, chat call.Chat) (call.Chat, error)
	// Post shows a new prompt at p.Delivery.Chat or in a thread of it.
	Post(ctx context.Context, p store.Prompt) (Posted, error)
	// Update redraws a posted prompt, after a vote or once the request has ended.
	Update(ctx context.Context, p store.Prompt) error
	// Reader is the one person who reads a private chat. It is empty for a shared one, or if that is not known.
	Reader(ctx context.Context, chat call.Chat) call.Person
	// Find asks the platform about someone in a channel. An error means that it cannot tell.
	Find(ctx context.Context, channel call.Chat, who call.Person) (Presence, error)
}

// Presence is what a platform says of someone in a channel.
type Presence struct {
	Name string // empty if it gives none
	Here bool
}

// Posted says where a prompt landed.
type Posted struct {
	Chat    call.Chat
	Message string
	At      time.Time // by the platform's clock
}

// PermanentError is a platform's final no: trying again would not help.
type PermanentError struct {
	Cause string // reaches the agent, so it says what to fix and holds no secret
}

func (e *PermanentError) Error() string { return e.Cause }

// IsPermanent reports whether err is a platform's final no.
func IsPermanent(err error) bool {
	_, ok := errors.AsType[*PermanentError](err)
	return ok
}

// Directory keeps people's roles in the record, those that they have from a platform too.
type Directory interface {
	// Maps reports whether the platform gives roles, so that it may hold admins who are not known yet.
	Maps(platform call.Platform) bool
	// SyncRoles asks the platform about each person who was not checked within maxAge.
	SyncRoles(ctx context.Context, maxAge time.Duration, people ...call.Person) error
	// SyncHolds does the same to learn which of these Discord roles they hold.
	SyncHolds(ctx context.Context, maxAge time.Duration, among []string, people ...call.Person) error
	// MakeMember carries out an admin's yes to a guest.
	MakeMember(tx *store.Tx, actor, who call.Person)
}

// RoleMaxAge is how stale a requester's or a grant giver's mapped role may be.
// Someone who answers or gives a command is always checked afresh.
const RoleMaxAge = 2 * time.Second
