package server

import (
	"log/slog"
	"os"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/channels/console"
	"github.com/elfbot/elfbot/channels/discord"
	"github.com/elfbot/elfbot/channels/telegram"
	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/internal/settings"
)

// startup is how soon a platform's final refusal must come to count as a bad setting, and stop the server.
const startup = 10 * time.Second

// Bot is a kind of chat bot that elfbot can run.
type Bot struct {
	Platform call.Platform
	Guide    string // how to make one
	token    func(*settings.Settings) secret.Value
	describe func(secret.Value, *settings.Settings, *channels.Services) channels.Platform
}

// Bots is the one place that names the adapters.
func Bots() []Bot {
	return []Bot{{
		Platform: call.Telegram,
		Guide:    "Open https://t.me/BotFather, send /newbot, and choose a name. It answers with a token.",
		token:    func(s *settings.Settings) secret.Value { return s.TelegramToken },
		describe: func(token secret.Value, s *settings.Settings, services *channels.Services) channels.Platform {
			return telegram.New(telegram.Config{Token: token, URL: s.TelegramURL, Services: services}).Describe()
		},
	}, {
		Platform: call.Discord,
		Guide: "Open https://discord.com/developers/applications and make an application.\n" +
			"On its Bot page, switch on Message Content Intent, then press Reset Token and copy the token.",
		token: func(s *settings.Settings) secret.Value { return s.DiscordToken },
		describe: func(token secret.Value, s *settings.Settings, services *channels.Services) channels.Platform {
			return discord.New(discord.Config{Token: token, URL: s.DiscordURL, Roles: s.DiscordRoles, Services: services}).Describe()
		},
	}}
}

// newPlatforms makes the adapters that have a token.
func newPlatforms(s *settings.Settings, services *channels.Services) (platforms []channels.Platform) {
	for _, bot := range Bots() {
		if token := bot.token(s); token.IsSet() {
			platforms = append(platforms, bot.describe(token, s, services))
		}
	}
	return platforms
}

// Platforms makes the adapters that have a token, for their checks and links alone.
func Platforms(s *settings.Settings) []channels.Platform {
	return newPlatforms(s, channels.NewServices(channels.Config{Log: slog.New(slog.DiscardHandler)}))
}

func (sv *server) channelConfig() channels.Config {
	return channels.Config{
		DB: sv.DB, Gate: sv.Gate, Admin: sv.Admin, Pairing: sv.Pairing, SignIns: sv.SignIns,
		Buckets: sv.coordinator, Language: sv.settings.Language, Words: sv.rules.Words, Log: sv.Log,
	}
}

func (sv *server) attachChannels() {
	services, started := channels.NewServices(sv.channelConfig()), time.Now()
	for _, platform := range newPlatforms(sv.settings, services) {
		sv.Admin.MapGroups(platform.Name, platform.Holds)
		if platform.Roles != nil {
			sv.Admin.MapRoles(platform.Name, platform.Roles)
		}
		l := &listener{platform: platform, leases: sv.coordinator, log: sv.Log, started: started, gaveUp: func(err error) {
			if time.Since(started) < startup {
				sv.fatal <- err
				return
			}
			sv.Log.Error("stopped listening; the rest of elfbot carries on", "platform", platform.Name, "retry_in", retryHopeless, "error", err)
		}}
		sv.listeners = append(sv.listeners, l)
		sv.Gate.Attach(platform.Name, platform.Channel, l.behind)
		sv.metrics.Platform(platform.Name, l.listening.Load, func() bool { return l.trouble() == "" })
	}
	if hasTerminal() {
		terminal := console.New(os.Stdin, os.Stdout, services)
		sv.Gate.Attach(call.Console, terminal, nil)
		sv.terminal = terminal.Listen
	}
}
