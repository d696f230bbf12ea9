package server

import (
	"os"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/channels/console"
	"github.com/elfbot/elfbot/channels/discord"
	"github.com/elfbot/elfbot/channels/telegram"
	"github.com/elfbot/elfbot/internal/settings"
)

// startup is how soon a platform's final refusal must come to count as a bad setting, and stop the server.
const startup = 10 * time.Second

// newPlatforms is the one place that names the adapters. It makes those that have a token.
func newPlatforms(s *settings.Settings, services *channels.Services) (platforms []channels.Platform) {
	if s.TelegramToken.IsSet() {
		platforms = append(platforms, telegram.New(telegram.Config{Token: s.TelegramToken, URL: s.TelegramURL, Services: services}).Describe())
	}
	if s.DiscordToken.IsSet() {
		platforms = append(platforms, discord.New(discord.Config{Token: s.DiscordToken, URL: s.DiscordURL, Roles: s.DiscordRoles, Services: services}).Describe())
	}
	return platforms
}

func (sv *server) channelConfig() channels.Config {
	return channels.Config{
		DB: sv.DB, Gate: sv.Gate, Admin: sv.Admin, Pairing: sv.Pairing, SignIns: sv.SignIns,
		Buckets: sv.coordinator, Language: sv.settings.Language, Words: sv.rules.words.Load, Log: sv.Log,
	}
}

func (sv *server) attachChannels() {
	services, started := channels.NewServices(sv.channelConfig()), time.Now()
	for _, platform := range newPlatforms(sv.settings, services) {
		sv.Gate.Attach(platform.Name, platform.Channel)
		if platform.Roles != nil {
			sv.Admin.MapRoles(platform.Name, platform.Roles)
		}
		l := &listener{platform: platform, leases: sv.coordinator, log: sv.Log, gaveUp: func(err error) {
			if time.Since(started) < startup {
				sv.fatal <- err
				return
			}
			sv.Log.Error("stopped listening; the rest of elfbot carries on", "platform", platform.Name, "retry_in", retryHopeless, "error", err)
		}}
		sv.listeners = append(sv.listeners, l)
		sv.metrics.Platform(platform.Name, l.listening.Load, func() bool { return l.trouble() == "" })
	}
	if hasTerminal() {
		terminal := console.New(os.Stdin, os.Stdout, services)
		sv.Gate.Attach(call.Console, terminal)
		sv.terminal = terminal.Listen
	}
}
