package gate

import (
	"errors"
	"fmt"

	"github.com/elfbot/elfbot/store"
)

// The errors whose words are meant for the caller. Any other error is a failure of a store or a platform.
var (
	ErrBadToken    = Errorf(nil, "the token is not valid; it may have been rotated or removed")
	ErrInvalid     = Errorf(nil, "invalid input")
	ErrForbidden   = Errorf(nil, "forbidden")
	ErrConflict    = Errorf(nil, "conflict")
	ErrKeyReused   = Errorf(nil, "this Idempotency-Key was used with another body; make a new random key for each call")
	ErrNotFound    = store.ErrNotFound
	ErrEnded       = Errorf(nil, "the request has already ended")
	ErrNotEntitled = Errorf(nil, "you may not do that")
	ErrNotOffered  = Errorf(nil, "that answer is not offered")
	ErrVoted       = Errorf(nil, "you have already agreed")
	ErrLastAdmin   = Errorf(nil, "the last admin cannot be demoted or removed; make another admin first")
	ErrBadCode     = Errorf(nil, "the code is wrong, used or expired")
	ErrPaused      = Errorf(nil, "paused")
	ErrVoid        = Errorf(nil, "the yes no longer holds")
	ErrTooMany     = Errorf(nil, "too many attempts; wait a minute")

	ErrNoInstruction = Errorf(ErrNotOffered, "that is no instruction")
	ErrBlocked       = Errorf(ErrForbidden, "the text was blocked")
)

var errNoRequest = Errorf(ErrNotFound, "there is no such request")

// errStale means that something a decision rested on changed before it was committed.
var errStale = errors.New("people, agents, rules or grants kept changing while the request was judged")

type callerError struct {
	kind error
	text string
}

func (e *callerError) Error() string { return e.text }
func (e *callerError) Unwrap() error { return e.kind }

// Errorf makes an error of one of the kinds above, in words that fit the case.
func Errorf(kind error, format string, args ...any) error {
	return &callerError{kind: kind, text: fmt.Sprintf(format, args...)}
}

// IsCallerError reports whether err is of one of the kinds above.
func IsCallerError(err error) bool {
	_, ok := errors.AsType[*callerError](err)
	return ok || errors.Is(err, ErrNotFound)
}
