package channels

import (
	"context"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/store"
)

// About describes a command in a language, for a platform's menu.
func (c Command) About(language string) string {
	return locale(language).say("about_" + c.Name).String()
}

// About describes an argument in a language.
func (a Arg) About(language string) string {
	return locale(language).say("about_arg_" + a.Name).String()
}

// Label names one of the argument's choices in a language.
func (a Arg) Label(language, choice string) string {
	if a.Name == modeNames {
		return locale(language).mode(call.Mode(choice)).String()
	}
	return nameOf(locale(language), a.Name, choice).String()
}

// Language is that of the chats that have not chosen one.
func (r *Renderer) Language() string { return string(r.language) }

// ChosenLanguage is the one that /language set for a chat, or empty.
func (r *Renderer) ChosenLanguage(ctx context.Context, chat call.Chat) string {
	return store.Language(chat).Recall(ctx, r.db)
}

// IsCommand reports whether a message is one of elfbot's commands.
func IsCommand(text string) bool {
	_, _, ok := findCommand(text)
	return ok
}
