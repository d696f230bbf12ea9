package telegram

import (
	"context"
	stdjson "encoding/json" // the library's types decode themselves with it
	"errors"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/go-telegram/bot/models"

	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/internal/ctxtime"
)

// listener is one spell of listening.
type listener struct {
	*Adapter
	bot   *models.User
	inbox *channels.Inbox
	menus map[string]string // the language of each chat's own menu, as set in this spell; only the "menu" queue uses it

	// An update is confirmed only once it and all before it have been handled, so a crash loses none.
	offset     int64
	unfinished []started
	lastUpdate time.Time
}

type started struct {
	id   int64
	at   time.Time
	done <-chan struct{} // nil if there was nothing to do
}

// Listen polls until ctx ends, or until Telegram refuses the token.
func (a *Adapter) Listen(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	l := &listener{Adapter: a, inbox: channels.NewInbox(ctx, a.log), menus: map[string]string{}}
	defer l.inbox.Wait()
	defer cancel()
	defer a.connection.SetBehind(true)
	for failures := 0; ; {
		err := l.poll(ctx)
		switch {
		case ctx.Err() != nil:
			a.connection.Set("")
			return nil
		case err == nil:
			failures = 0
			if a.connection.Set("") {
				a.log.Info("Telegram is connected again")
			}
			continue
		}
		a.connection.SetBehind(true)
		if a.connection.Set(err.Error()) {
			a.log.Warn("listening to Telegram", "error", err)
		}
		if errors.Is(err, errToken) {
			return err
		}
		failures++
		pause := channels.Backoff(failures + 1)
		if busy, ok := errors.AsType[*channels.Busy](err); ok {
			pause = max(pause, busy.After)
		}
		ctxtime.Sleep(ctx, pause)
	}
}

func (l *listener) start(ctx context.Context) (err error) {
	l.bot, err = l.me(ctx)
	if says(err, "not found") {
		return errToken // a token of the wrong shape gets a 404
	}
	if err != nil {
		return err
	}
	l.log.Info("listening to Telegram", "bot", "@"+l.bot.Username)
	if !l.bot.CanReadAllGroupMessages {
		l.log.Info("Telegram's privacy mode is on: in a group where the bot is no admin, it hears only buttons, replies and commands", "fix", privacyFix)
	}
	l.inbox.Go("menu", l.registerMenus)
	return nil
}

func (l *listener) poll(ctx context.Context) error {
	if l.bot == nil {
		if err := l.start(ctx); err != nil {
			return err
		}
	}
	l.advance(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	// After a week with no update the ids start again at random, perhaps below the offset.
	if time.Since(l.lastUpdate) > 24*time.Hour {
		l.offset = 0
	}
	wait := pollFor
	if l.connection.Behind() {
		wait = 0 // an empty answer then shows that the backlog has been handled
	}
	updates, err := l.getUpdates(ctx, l.offset, wait)
	for _, raw := range updates {
		l.receive(raw)
	}
	if err == nil && len(updates) == 0 {
		l.connection.SetBehind(false)
	}
	return err
}

// advance moves the offset past what has been handled. It waits only briefly
// for the rest, since taps that arrive meanwhile must be acknowledged.
func (l *listener) advance(ctx context.Context) {
	for patience := time.After(300 * time.Millisecond); len(l.unfinished) > 0; l.unfinished = l.unfinished[1:] {
		first := l.unfinished[0]
		// A poll returns at most 100 updates from the offset on, so a stuck one must not keep newer ones out.
		inTheWay := len(l.unfinished) > 50 && time.Since(first.at) > time.Second
		if first.done != nil && !inTheWay {
			select {
			case <-first.done:
			case <-patience:
				return
			case <-ctx.Done():
				return
			}
		}
		l.offset = first.id + 1
	}
}

func (l *listener) receive(raw jsontext.Value) {
	var id struct {
		ID int64 `json:"update_id"`
	}
	if err := stdjson.Unmarshal(raw, &id); err != nil {
		return
	}
	l.lastUpdate = time.Now()
	if n := len(l.unfinished); n > 0 && id.ID <= l.unfinished[n-1].id {
		return
	}
	var u models.Update
	update := started{id: id.ID, at: time.Now()}
	if err := stdjson.Unmarshal(raw, &u); err != nil {
		l.log.Debug("skipping a Telegram update that cannot be read", "update", id.ID)
	} else {
		update.done = l.dispatch(u)
	}
	l.unfinished = append(l.unfinished, update)
}
