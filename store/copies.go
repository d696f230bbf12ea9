package store

import (
	"context"
	"time"

	"github.com/elfbot/elfbot/call"
)

const copyColumns = `c.request, c.number, c.channel, c.thread, c.message, c.posted_at, c.shown`

func copyFields(c *Copy) []any {
	return []any{&c.Request, &c.Number, asText(&c.Chat), &c.Chat.Thread, &c.Message, asTime(&c.PostedAt), &c.Shown}
}

// Placed is a copy together with its request.
type Placed struct {
	Request Request
	Copy    Copy
}

func (r reader) placed(ctx context.Context, where string, args ...any) ([]Placed, error) {
	found, err := all(ctx, r, func(p *Placed) []any { return append(requestFields(&p.Request), copyFields(&p.Copy)...) },
		`SELECT `+requestColumns+withCall+`, `+copyColumns+` FROM copies c JOIN requests r ON r.id = c.request
		WHERE `+where+` ORDER BY r.created_at, r.id, c.number`, args...)
	for i := 0; err == nil && i < len(found); i++ {
		err = r.loadVotes(ctx, &found[i].Request)
	}
	return found, err
}

// CopiesIn lists a channel's copies whose requests are open, or ended at or after since.
func (db *DB) CopiesIn(ctx context.Context, channel call.Chat, since time.Time) ([]Placed, error) {
	return db.placed(ctx, `c.channel = $1 AND c.closed_at >= $2`, channel.Channel().String(), micros(since))
}

// CopyAt finds the copy that a message shows.
func (db *DB) CopyAt(ctx context.Context, channel call.Chat, message string) (Placed, error) {
	return first(db.placed(ctx, `c.channel = $1 AND c.message = $2 AND c.message <> ''`, channel.Channel().String(), message))
}

// OpenCopies lists the copies of all open requests.
func (db *DB) OpenCopies(ctx context.Context) ([]Placed, error) {
	return db.placed(ctx, `r.ended_at = 0`)
}

// DueCopies lists some copies that need posting or redrawing and that nobody is working on.
func (db *DB) DueCopies(ctx context.Context, now time.Time) ([]Copy, error) {
	return all(ctx, db.reader, copyFields,
		`SELECT `+copyColumns+` FROM copies c WHERE due = 1 AND claim_until <= $1 ORDER BY claim_until LIMIT 500`, micros(now))
}

// Copies lists a request's copies.
func (tx *Tx) Copies(request string) []Copy {
	return list(tx, copyFields, `SELECT `+copyColumns+` FROM copies c WHERE request = $1 ORDER BY number`, request)
}

// AddCopy stores a prompt that is yet to be posted.
func (tx *Tx) AddCopy(c Copy) {
	tx.exec(`INSERT INTO copies (request, number, channel, thread, closed_at) VALUES ($1, $2, $3, $4, $5)`,
		c.Request, c.Number, c.Chat.Channel().String(), c.Chat.Thread, never)
}

// ClaimCopy gives a due copy to one worker until the given time.
func (tx *Tx) ClaimCopy(c Copy, worker string, until time.Time) (Placed, bool) {
	if tx.exec(`UPDATE copies SET claim_by = $3, claim_until = $4 WHERE request = $1 AND number = $2 AND due = 1 AND claim_until <= $5`,
		c.Request, c.Number, worker, micros(until), micros(tx.Now)) == 0 {
		return Placed{}, false
	}
	return get(tx, func() (Placed, error) {
		return first(tx.read.placed(tx.ctx, `c.request = $1 AND c.number = $2`, c.Request, c.Number))
	})
}

// HoldCopy moves the end of a worker's claim: later to keep it, or to now to give it up.
func (tx *Tx) HoldCopy(c Copy, worker string, until time.Time) {
	tx.exec(`UPDATE copies SET claim_until = $4 WHERE request = $1 AND number = $2 AND claim_by = $3`,
		c.Request, c.Number, worker, micros(until))
}

// FailCopy counts a failed attempt, and returns how many there have been in a row.
func (tx *Tx) FailCopy(c Copy) (failures int) {
	tx.wrote = true
	for _, n := range list(tx, single[int], `UPDATE copies SET failures = failures + 1 WHERE request = $1 AND number = $2 RETURNING failures`, c.Request, c.Number) {
		failures = n
	}
	return failures
}

// SettleCopy ends the claim and stores where the copy is and what it shows.
// It reports whether the request has moved on meanwhile, leaving the copy due.
func (tx *Tx) SettleCopy(c Copy) (due bool) {
	tx.wrote = true
	found := list(tx, single[bool], `UPDATE copies SET channel = $3, thread = $4, message = $5, posted_at = $6, shown = $7,
		due = CASE WHEN $7 < (SELECT rev FROM requests WHERE id = $1) THEN 1 ELSE 0 END, failures = 0, claim_by = '', claim_until = 0
		WHERE request = $1 AND number = $2 RETURNING due`,
		c.Request, c.Number, c.Chat.Channel().String(), c.Chat.Thread, c.Message, micros(c.PostedAt), c.Shown)
	return len(found) > 0 && found[0]
}
