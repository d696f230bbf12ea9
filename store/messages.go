package store

import (
	"context"
	"time"

	"github.com/elfbot/elfbot/call"
)

// ThreadAgent is the agent for whose session elfbot made a thread.
func ThreadAgent(thread call.Chat) Note[string] {
	return Note[string]{"thread-agent:" + thread.String()}
}

// Hinted says that a chat has had its hint on a subject.
func Hinted(chat call.Chat, subject string) Note[bool] {
	return Note[bool]{"hinted:" + chat.String() + ":" + subject}
}

// TalkedBelow says who has written something other than an answer below an open prompt.
func TalkedBelow(d Delivery) Note[call.Person] {
	return Note[call.Person]{"talked:" + d.Request + ":" + d.Chat.String()}
}

// CaughtUp is the last time up to which a platform's backlog was read.
func CaughtUp(platform call.Platform) Note[Moment] {
	return Note[Moment]{string(platform) + ":caught-up"}
}

// FirstDelivery finds where a request's first prompt is.
func (db *DB) FirstDelivery(ctx context.Context, request string) (Delivery, error) {
	return first(all(ctx, db.reader, deliveryFields, `SELECT `+deliveryColumns+` FROM copies c WHERE request = $1 AND number = $2`, request, int(First)))
}

// MessagesIn lists the posted messages, notices included, of a channel's requests that are open
// or ended at or after since. They come without their calls.
func (db *DB) MessagesIn(ctx context.Context, channel call.Chat, since time.Time) ([]Prompt, error) {
	return db.prompts(ctx, withoutCall, `c.channel = $1 AND c.closed_at >= $2 AND c.message <> ''`, channel.Channel().String(), micros(since))
}

// Posting reports whether a message is being posted in a channel, and so may be showing before its id is known.
func (db *DB) Posting(ctx context.Context, channel call.Chat) (bool, error) {
	found, err := all(ctx, db.reader, single[string],
		`SELECT request FROM copies WHERE due = 1 AND channel = $1 AND message = '' AND claim_by <> '' LIMIT 1`, channel.Channel().String())
	return len(found) > 0, err
}
