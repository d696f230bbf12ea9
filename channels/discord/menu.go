package discord

import (
	"context"
	"net/http"

	"github.com/bwmarrin/discordgo"

	"github.com/elfbot/elfbot/channels"
)

type command struct {
	Type         int               `json:"type"`
	Name         string            `json:"name"`
	Description  string            `json:"description"`
	Descriptions map[string]string `json:"description_localizations"`
	Required     bool              `json:"required,omitzero"`
	Autocomplete bool              `json:"autocomplete,omitzero"`
	Options      []command         `json:"options,omitempty"`
	Choices      []choice          `json:"choices,omitempty"`
}

type choice struct {
	Name  string            `json:"name"`
	Names map[string]string `json:"name_localizations,omitempty"`
	Value string            `json:"value"`
}

// appLanguages gives elfbot's language for each of the app's that it speaks.
var appLanguages = map[string]string{"en-US": "en", "en-GB": "en", "ru": "ru", "zh-CN": "zh", "zh-TW": "zh", "ja": "ja"}

// localized gives a text for each language that someone's app may be set to.
func localized(text func(language string) string) map[string]string {
	all := map[string]string{}
	for app, language := range appLanguages {
		all[app] = text(language)
	}
	return all
}

// register puts the commands in Discord's menu. It sets no default permissions, since elfbot's roles are not the server's.
func (l *listener) register(ctx context.Context, application string) bool {
	var menu []command
	language := l.services.Renderer.Language()
	for _, c := range channels.Commands() {
		entry := command{Type: int(discordgo.ChatApplicationCommand), Name: c.Name, Description: c.About(language), Descriptions: localized(c.About)}
		for _, arg := range c.Args {
			option := command{Type: int(discordgo.ApplicationCommandOptionString), Name: arg.Name, Required: !arg.Optional, Autocomplete: arg.Completes()}
			option.Description, option.Descriptions = arg.About(language), localized(arg.About)
			if arg.Person {
				option.Type = int(discordgo.ApplicationCommandOptionUser)
			}
			for _, value := range arg.Choices {
				label := func(language string) string { return arg.Label(language, value) }
				option.Choices = append(option.Choices, choice{Name: label(language), Names: localized(label), Value: value})
			}
			entry.Options = append(entry.Options, option)
		}
		menu = append(menu, entry)
	}
	_, err := l.retry(ctx, request{method: http.MethodPut, path: "applications/" + application + "/commands", body: encode(menu)})
	if err != nil && ctx.Err() == nil {
		l.log.Warn("registering commands with Discord; they still work when typed after a mention of the bot", "error", err)
	}
	return err == nil
}
