package gate

import (
	"errors"
	"fmt"

	"github.com/elfbot/elfbot/store"
)

// The ways in which the gate turns a caller down. Any other error is a failure of a store or a platform.
var (
	ErrBadToken    = turnDown("the token is not valid; it may have been rotated or removed")
	ErrInvalid     = turnDown("invalid input")
	ErrForbidden   = turnDown("forbidden")
	ErrConflict    = turnDown("conflict")
	ErrKeyReused   = turnDown("this Idempotency-Key was used with another body; make a new random key for each call")
	ErrNotFound    = store.ErrNotFound
	ErrEnded       = turnDown("the request has already ended")
	ErrNotEntitled = turnDown("you may not do that")
	ErrNotOffered  = turnDown("that answer is not offered")
	ErrVoted       = turnDown("you have already agreed")
	ErrLastAdmin   = turnDown("the last admin cannot be demoted or removed; make another admin first")
	ErrBadCode     = turnDown("the code is wrong, used or expired")
	ErrPaused      = turnDown("paused")
	ErrTooMany     = turnDown("too many attempts; wait a minute")
)

// errStale means that something a decision rested on changed before it was committed.
var errStale = errors.New("people, agents or grants kept changing while the request was judged")

// turnedDown marks the errors above.
type turnedDown struct{ text string }

func (e *turnedDown) Error() string { return e.text }

func turnDown(text string) error { return &turnedDown{text} }

// TurnedDown reports whether err is the gate's own refusal, whose words are meant for the caller.
func TurnedDown(err error) bool {
	_, ours := errors.AsType[*turnedDown](err)
	return ours || errors.Is(err, ErrNotFound)
}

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
