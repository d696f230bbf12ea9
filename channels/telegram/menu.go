package telegram

import (
	"context"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/internal/settings"
)

// registerMenus sets a menu for each language that someone's app may be in, and one in the server's language for the rest.
func (l *listener) registerMenus(ctx context.Context) {
	for _, language := range settings.Languages {
		if !l.setMenu(ctx, language, bot.SetMyCommandsParams{LanguageCode: language}) {
			break
		}
	}
	l.setMenu(ctx, l.services.Renderer.Language(), bot.SetMyCommandsParams{})
}

// refreshMenu gives a chat that has chosen a language a menu in it, which outranks the others.
func (l *listener) refreshMenu(ctx context.Context, chat call.Chat) {
	language := l.services.Renderer.ChosenLanguage(ctx, chat)
	if language != "" && language != l.menus[chat.ID] {
		l.menus[chat.ID] = language
		l.setMenu(ctx, language, bot.SetMyCommandsParams{Scope: &models.BotCommandScopeChat{ChatID: chat.ID}})
	}
}

func (l *listener) setMenu(ctx context.Context, language string, params bot.SetMyCommandsParams) bool {
	for _, c := range channels.Commands() {
		params.Commands = append(params.Commands, models.BotCommand{Command: c.Name, Description: c.About(language)})
	}
	_, err := l.api.SetMyCommands(ctx, &params)
	if err != nil && ctx.Err() == nil {
		l.log.Warn("registering commands with Telegram; they still work when typed", "error", l.explain(err))
	}
	return err == nil
}
