package discord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/store"
)

// A new gateway session replays nothing, so what was typed meanwhile is read back over REST.

// holdLive is the longest that new messages wait behind those that are being read back.
const holdLive = 5 * time.Second

// liveQueue keeps new messages behind the backlog, since talk or a no in it changes what a later word means.
type liveQueue struct {
	mu      sync.Mutex
	holders int
	held    []message
}

func (l *listener) onLiveMessage(m message) {
	l.live.mu.Lock()
	defer l.live.mu.Unlock()
	if l.live.holders > 0 {
		l.live.held = append(l.live.held, m)
	} else {
		l.onMessage(m)
	}
}

// holdLiveMessages holds them until the function that it returns is called, or holdLive has passed.
func (l *listener) holdLiveMessages() (release func()) {
	l.live.mu.Lock()
	defer l.live.mu.Unlock()
	l.live.holders++
	release = sync.OnceFunc(func() {
		l.live.mu.Lock()
		defer l.live.mu.Unlock()
		if l.live.holders--; l.live.holders == 0 {
			for _, m := range l.live.held {
				l.onMessage(m)
			}
			l.live.held = nil
		}
	})
	time.AfterFunc(holdLive, release)
	return release
}

// catchUp hears what was typed while nobody was connected.
func (l *listener) catchUp() {
	release := l.holdLiveMessages()
	l.inbox.Go("read back", func(ctx context.Context) {
		defer release()
		started := time.Now()
		places, err := l.backlogPlaces(ctx, started)
		var handling []<-chan struct{}
		for place, from := range places {
			messages, readErr := l.readBack(ctx, place, from)
			if !gate.IsPermanent(readErr) { // a thread may be gone, and a forum holds no messages of its own
				err = errors.Join(err, readErr)
			}
			for _, m := range messages {
				handling = append(handling, l.onMessage(m))
			}
		}
		release()
		for _, done := range handling {
			<-done
		}
		switch {
		case err == nil:
			store.CaughtUp(call.Discord).Remember(ctx, l.services.DB, store.MomentOf(started), 0)
			l.connection.SetBehind(false)
		case !errors.Is(ctx.Err(), context.Canceled):
			l.log.Warn("reading back what was typed on Discord while elfbot was away", "error", err)
			l.inbox.After(time.Minute, l.catchUp)
		}
	})
}

// A start says how far back to read in one place.
type start struct {
	since  time.Time
	prompt string // the oldest there that can still be answered, if any
}

// backlogPlaces lists the channels and threads in which someone may have written to elfbot.
func (l *listener) backlogPlaces(ctx context.Context, now time.Time) (map[string]start, error) {
	const clockSlack = time.Minute
	caughtUp, err := store.CaughtUp(call.Discord).Read(ctx, l.services.DB)
	gap := start{since: now} // what was typed before the first connection was not meant for this installation
	if caughtUp != "" {
		gap.since = caughtUp.Time().Add(-clockSlack)
	}
	places := map[string]start{}
	for _, chat := range gate.Chats(l.services.DB.Roster()) {
		if chat.Platform == call.Discord && caughtUp != "" {
			places[target(chat)] = gap
		}
	}
	prompts, promptsErr := l.services.DB.RecentPrompts(ctx, now.Add(-24*time.Hour))
	for _, p := range prompts {
		if d, r := p.Delivery, p.Request; d.Chat.Platform == call.Discord && d.Message != "" {
			from := cmp.Or(places[target(d.Chat)], gap)
			if from.prompt == "" && (r.Open() || r.End.Lapsed()) {
				from = start{since: slices.MinFunc([]time.Time{from.since, d.PostedAt}, time.Time.Compare), prompt: d.Message}
			}
			places[target(d.Chat)] = from
		}
	}
	return places, errors.Join(err, promptsErr)
}

// readBack lists, oldest first, a place's latest 100 messages and up to 1,000 that follow its prompt.
func (l *listener) readBack(ctx context.Context, place string, from start) ([]message, error) {
	const pageSize, pages = 100, 10
	byID := func(a, b message) int { return cmp.Or(cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID)) }
	path := fmt.Sprintf("channels/%s/messages?limit=%d", place, pageSize)
	page, err := get[[]message](ctx, l.Adapter, path)
	all, after := page, from.prompt
	for i := 0; i < pages && len(page) == pageSize && after != ""; i++ {
		page, err = get[[]message](ctx, l.Adapter, path+"&after="+after)
		if all = append(all, page...); len(page) > 0 {
			after = slices.MaxFunc(page, byID).ID
		}
	}
	all = slices.DeleteFunc(all, func(m message) bool { return m.time().Before(from.since) })
	for i := range all {
		all[i].Channel = place
	}
	slices.SortFunc(all, byID)
	return slices.CompactFunc(all, func(a, b message) bool { return a.ID == b.ID }), err
}
