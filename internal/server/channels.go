package server

import (
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/channels/console"
	"github.com/elfbot/elfbot/channels/discord"
	"github.com/elfbot/elfbot/channels/telegram"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/internal/settings"
)

// startup is how soon a platform's final refusal must come to count as a bad setting, and stop the server.
const startup = 10 * time.Second

type adapter interface {
	gate.Channel
	bot
	Doctor(ctx context.Context, chats []call.Chat) []doctor.Finding
}

func newAdapters(s *settings.Settings, desk *channels.Desk, log *slog.Logger) map[call.Platform]adapter {
	adapters := map[call.Platform]adapter{}
	if s.TelegramToken.IsSet() {
		adapters[call.Telegram] = telegram.New(telegram.Config{Token: s.TelegramToken, URL: s.TelegramURL, Desk: desk, Log: log})
	}
	if s.DiscordToken.IsSet() {
		adapters[call.Discord] = discord.New(discord.Config{Token: s.DiscordToken, URL: s.DiscordURL, Roles: s.DiscordRoles, Desk: desk, Log: log})
	}
	return adapters
}

func (sv *server) attachChannels() {
	s, started := sv.settings, time.Now()
	desk := channels.NewDesk(channels.Config{
		Gate: sv.gate, DB: sv.db, Limiter: sv.coordinator, Language: s.Language, Words: sv.rules.words.Load, Log: sv.log,
	})
	for platform, a := range newAdapters(s, desk, sv.log) {
		sv.gate.Attach(platform, a)
		l := &listener{platform: platform, bot: a, leases: sv.coordinator, log: sv.log, gaveUp: func(err error) {
			if time.Since(started) < startup {
				sv.fatal <- err
				return
			}
			sv.log.Error("stopped listening; the rest of elfbot carries on", "platform", platform, "retry_in", retryHopeless, "error", err)
		}}
		sv.listeners = append(sv.listeners, l)
		sv.metrics.Platform(platform, l.listening.Load, l.connected, func() bool { return l.trouble() == "" })
		if d, ok := a.(*discord.Adapter); ok {
			if sv.invite = d.InviteLink; len(s.DiscordRoles) > 0 {
				sv.gate.UseDirectory(d)
			}
		}
	}
	if hasTerminal() {
		terminal := console.New(os.Stdin, os.Stdout, desk)
		sv.gate.Attach(call.Console, terminal)
		sv.terminal = terminal.Listen
	}
}
