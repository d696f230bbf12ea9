package store

import (
	"context"
	"slices"
	"time"

	"github.com/elfbot/elfbot/call"
)

const deliveryColumns = `c.request, c.number, c.channel, c.thread, c.message, c.posted_at, c.shown`

func deliveryFields(c *Delivery) []any {
	return []any{&c.Request, &c.Purpose, asText(&c.Chat), &c.Chat.Thread, &c.Message, asTime(&c.PostedAt), &c.Shown}
}

// Prompt is a request as one chat shows it.
type Prompt struct {
	Request  Request
	Delivery Delivery

	// The gate sets these when it posts or redraws.
	Ping      []call.Person // whom it should notify
	PingRoles []string      // and which Discord roles
	Withheld  []call.Answer // the answers that nobody in this chat could give
}

// Offers reports whether the prompt shows this answer in its chat.
func (p Prompt) Offers(answer call.Answer) bool {
	return p.Request.Terms.Offers(answer) && !slices.Contains(p.Withheld, answer)
}

func (r reader) prompts(ctx context.Context, callColumns, where string, args ...any) ([]Prompt, error) {
	found, err := all(ctx, r, func(p *Prompt) []any { return append(requestFields(&p.Request), deliveryFields(&p.Delivery)...) },
		`SELECT `+requestColumns+callColumns+`, `+deliveryColumns+` FROM copies c JOIN requests r ON r.id = c.request
		WHERE `+where+` ORDER BY r.created_at, r.id, c.number`, args...)
	for i := 0; err == nil && i < len(found); i++ {
		err = r.loadVotes(ctx, &found[i].Request)
	}
	return found, err
}

// onlyPrompts leaves out notices, and the short messages that follow a prompt.
const onlyPrompts = ` AND c.number <= 1 AND r.code <> ''`

// PromptsIn lists a channel's prompts whose requests are open, or ended at or after since. Ended ones come without their input.
func (db *DB) PromptsIn(ctx context.Context, channel call.Chat, since time.Time) ([]Prompt, error) {
	return db.prompts(ctx, withOpenCall, `c.channel = $1 AND c.closed_at >= $2`+onlyPrompts, channel.Channel().String(), micros(since))
}

// PromptAt finds the delivery that a message shows.
func (db *DB) PromptAt(ctx context.Context, channel call.Chat, message string) (Prompt, error) {
	return first(db.prompts(ctx, withCall, `c.channel = $1 AND c.message = $2 AND c.message <> ''`, channel.Channel().String(), message))
}

// OpenPrompts lists the deliveries of all open requests.
func (db *DB) OpenPrompts(ctx context.Context) ([]Prompt, error) {
	return db.prompts(ctx, withCall, `r.ended_at = 0`+onlyPrompts)
}

// holdsLateYes matches the requests whose late yes is in force at $2.
const holdsLateYes = `r.id IN (SELECT request FROM grants WHERE kind = 'allow' AND expires_at > $2)`

// PromptsHoldingGrants lists a channel's prompts that hold an unused late yes, or on which a grant
// that is still in force was given after since. They come without their calls.
func (db *DB) PromptsHoldingGrants(ctx context.Context, channel call.Chat, since time.Time) ([]Prompt, error) {
	return db.prompts(ctx, withoutCall, `c.channel = $1 AND (`+holdsLateYes+` OR r.ended_at > $3 AND r.id IN (SELECT request FROM grants WHERE expires_at > $2))`+onlyPrompts,
		channel.Channel().String(), micros(time.Now()), micros(since))
}

// RecentPrompts lists the prompts whose requests are open, ended after since, or hold a late yes. They come without their calls.
func (db *DB) RecentPrompts(ctx context.Context, since time.Time) ([]Prompt, error) {
	return db.scans().prompts(ctx, withoutCall, `(r.ended_at = 0 OR r.ended_at > $1 OR `+holdsLateYes+`)`+onlyPrompts, micros(since), micros(time.Now()))
}

// DueDeliveries lists some deliveries that need posting or redrawing and that nobody is working on.
func (db *DB) DueDeliveries(ctx context.Context, now time.Time) ([]Delivery, error) {
	return all(ctx, db.reader, deliveryFields,
		`SELECT `+deliveryColumns+` FROM copies c WHERE due = 1 AND claim_until <= $1 ORDER BY claim_until LIMIT 500`, micros(now))
}

// Deliveries lists a request's deliveries.
func (tx *Tx) Deliveries(request string) []Delivery {
	return list(tx, deliveryFields, `SELECT `+deliveryColumns+` FROM copies c WHERE request = $1 ORDER BY number`, request)
}

// AddDelivery stores a message that is to be posted at the given time, unless the request has one for that purpose.
func (tx *Tx) AddDelivery(c Delivery, at time.Time) {
	tx.exec(`INSERT INTO copies (request, number, channel, thread, closed_at, claim_until) VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING`,
		c.Request, int(c.Purpose), c.Chat.Channel().String(), c.Chat.Thread, never, micros(at))
}

// ScheduleDelivery moves the time of a message that no worker has taken up yet.
func (tx *Tx) ScheduleDelivery(r Request, purpose Purpose, at time.Time) {
	tx.exec(`UPDATE copies SET claim_until = $3 WHERE request = $1 AND number = $2 AND message = '' AND claim_by = ''`, r.ID, int(purpose), micros(at))
}

// ClaimDelivery gives a due delivery to one worker until the given time.
func (tx *Tx) ClaimDelivery(c Delivery, worker string, until time.Time) (Prompt, bool) {
	if tx.exec(`UPDATE copies SET claim_by = $3, claim_until = $4 WHERE request = $1 AND number = $2 AND due = 1 AND claim_until <= $5`,
		c.Request, int(c.Purpose), worker, micros(until), micros(tx.Now)) == 0 {
		return Prompt{}, false
	}
	return get(tx, func() (Prompt, error) {
		return first(tx.read.prompts(tx.ctx, withCall, `c.request = $1 AND c.number = $2`, c.Request, int(c.Purpose)))
	})
}

// HoldDelivery moves the end of a worker's claim: later to keep it, or to now to give it up.
func (tx *Tx) HoldDelivery(c Delivery, worker string, until time.Time) {
	tx.exec(`UPDATE copies SET claim_until = $4 WHERE request = $1 AND number = $2 AND claim_by = $3`,
		c.Request, int(c.Purpose), worker, micros(until))
}

// FailDelivery counts a failed attempt, and returns how many there have been in a row.
func (tx *Tx) FailDelivery(c Delivery) (failures int) {
	tx.wrote = true
	for _, n := range list(tx, single[int], `UPDATE copies SET failures = failures + 1 WHERE request = $1 AND number = $2 RETURNING failures`, c.Request, int(c.Purpose)) {
		failures = n
	}
	return failures
}

// SettleDelivery ends the claim and stores where the delivery is and what it shows.
// It reports whether the request has moved on meanwhile, leaving the delivery due.
func (tx *Tx) SettleDelivery(c Delivery) (due bool) {
	tx.wrote = true
	found := list(tx, single[bool], `UPDATE copies SET channel = $3, thread = $4, message = $5, posted_at = $6, shown = $7,
		due = CASE WHEN $7 < (SELECT rev FROM requests WHERE id = $1) THEN 1 ELSE 0 END, failures = 0, claim_by = '', claim_until = 0
		WHERE request = $1 AND number = $2 RETURNING due`,
		c.Request, int(c.Purpose), c.Chat.Channel().String(), c.Chat.Thread, c.Message, micros(c.PostedAt), c.Shown)
	return len(found) > 0 && found[0]
}
