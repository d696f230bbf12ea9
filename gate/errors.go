package gate

import (
	"errors"
	"fmt"

	"github.com/elfbot/elfbot/store"
)

// The ways in which the gate turns a caller down. Any other error is a failure of a store or a platform.
var (
	ErrBadToken    = errors.New("the token is not valid; it may have been rotated or removed")
	ErrInvalid     = errors.New("invalid input")
	ErrForbidden   = errors.New("forbidden")
	ErrConflict    = errors.New("conflict")
	ErrKeyReused   = errors.New("this Idempotency-Key was used with another body; make a new random key for each call")
	ErrNotFound    = store.ErrNotFound
	ErrEnded       = errors.New("the request has already ended")
	ErrNotEntitled = errors.New("you may not do that")
	ErrNotOffered  = errors.New("that answer is not offered")
	ErrVoted       = errors.New("you have already agreed")
	ErrLastAdmin   = errors.New("the last admin cannot be demoted or removed; make another admin first")
	ErrBadCode     = errors.New("the code is wrong, used or expired")
	ErrTooMany     = errors.New("too many attempts; wait a minute")
)

// errStale means that something a decision rested on changed before it was committed.
var errStale = errors.New("people, agents or grants kept changing while the request was judged")

// explained is one of the errors above, in words that fit the case.
type explained struct {
	kind error
	text string
}

func (e explained) Error() string { return e.text }
func (e explained) Unwrap() error { return e.kind }

func refuse(kind error, format string, args ...any) error {
	return explained{kind: kind, text: fmt.Sprintf(format, args...)}
}
