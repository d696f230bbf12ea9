package discord

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/store"
)

const (
	basicIntents = discordgo.IntentGuilds | discordgo.IntentGuildMessages | discordgo.IntentDirectMessages
	intentFix    = "switch on Message Content Intent on the Bot page of the developer portal, and restart elfbot"
)

// identifies stays under the 1000 a day at which Discord resets a bot's token.
var identifies = store.Limit{Rate: 600, Per: 24 * time.Hour, Burst: 200}

// listener is one spell of listening.
type listener struct {
	*Adapter
	inbox *channels.Inbox
	ready atomic.Pointer[ready]
	menu  atomic.Bool // the commands are registered
	live  liveQueue
}

type ready struct {
	User        user        `json:"user"`
	Application application `json:"application"`
}

func (l *listener) botID() string {
	if r := l.ready.Load(); r != nil {
		return r.User.ID
	}
	return ""
}

// Listen keeps a gateway connection until ctx ends, or until Discord says that reconnecting is pointless.
func (a *Adapter) Listen(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	l := &listener{Adapter: a, inbox: channels.NewInbox(ctx, a.log)}
	defer l.inbox.Wait()
	defer cancel()
	g := &gateway{Adapter: a, intents: basicIntents | discordgo.IntentMessageContent}
	g.onEvent = func(p packet) { l.dispatch(p, g.intents) }
	for failures := 0; ; failures++ {
		start := time.Now()
		err := fmt.Errorf("the connection to Discord's gateway: %w", g.run(ctx))
		a.connection.SetBehind(true)
		if ctx.Err() != nil {
			a.connection.Set("")
			return nil
		}
		if closeCode(err) == closeBadIntents && g.intents != basicIntents {
			a.log.Warn("Discord's Message Content intent is off, so only buttons, replies and mentions are heard", "fix", intentFix)
			g.intents, g.session = basicIntents, session{}
			continue
		}
		hopeless := fatal(err)
		if a.connection.Set(cmp.Or(hopeless, err).Error()) {
			a.log.Warn("listening to Discord", "error", cmp.Or(hopeless, err))
		}
		if hopeless != nil {
			return hopeless
		}
		if g.identified {
			_ = a.services.Pacer.Spend(ctx, "discord:identify", identifies) // it fails only when ctx ends
		}
		switch {
		case g.ready && time.Since(start) > time.Minute:
			failures = 0
		case g.ready:
			failures = min(failures, 2)
		case failures >= 6:
			g.session = session{} // resuming keeps failing
		}
		ctxtime.Sleep(ctx, channels.Backoff(failures))
	}
}

// dispatch runs on the gateway's goroutine, so it only queues work.
func (l *listener) dispatch(p packet, intents discordgo.Intent) {
	defer l.inbox.Recover()
	switch p.Event {
	case "READY":
		handle(l, p, func(r ready) { l.onReady(r, intents) })
		fallthrough
	case "RESUMED":
		if l.connection.Set("") {
			l.log.Info("Discord is connected again")
		}
		l.catchUp()
	case "GUILD_CREATE":
		handle(l, p, l.onGuild)
	case "CHANNEL_CREATE", "THREAD_CREATE":
		handle(l, p, l.learn)
	case "MESSAGE_CREATE":
		handle(l, p, l.onLiveMessage)
	case "INTERACTION_CREATE":
		handle(l, p, l.onInteraction)
	}
}

func (l *listener) onReady(r ready, intents discordgo.Intent) {
	if l.ready.Swap(&r) == nil {
		l.log.Info("listening to Discord", "bot", r.User.Name)
	}
	l.inbox.Go("intents", func(ctx context.Context) {
		store.MessagesHidden(call.Discord).Remember(ctx, l.services.DB, intents == basicIntents, 0)
	})
	l.inbox.Go("menu", func(ctx context.Context) {
		if !l.menu.Load() {
			l.menu.Store(l.register(ctx, cmp.Or(r.Application.ID, r.User.ID)))
		}
	})
}
