package channels

import (
	"context"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/store"
)

// Renderer writes prompts in each chat's language.
type Renderer struct {
	db       *store.DB
	language locale // for chats that have not chosen one
}

// Card writes a prompt in its chat's language.
func (r *Renderer) Card(ctx context.Context, p store.Prompt, f Format, hearing Hearing) Card {
	return render(p, r.locale(ctx, p.Delivery.Chat), f, hearing)
}

// Status is one line that names a prompt and gives its outcome, for a channel that cannot redraw it.
func (r *Renderer) Status(ctx context.Context, p store.Prompt) Text {
	l := r.locale(ctx, p.Delivery.Chat)
	return join(" ", code(p.Request.Code, uncut), l.status(p.Request))
}

func (l locale) status(r store.Request) Text {
	if r.Open() {
		return l.tally(r)
	}
	return l.outcome(r)
}

func (r *Renderer) locale(ctx context.Context, chat call.Chat) locale {
	if chosen := store.Language(chat).Recall(ctx, r.db); chosen != "" {
		return locale(chosen)
	}
	return r.language
}

// About describes a command in the server's language.
func (r *Renderer) About(c Command) string { return r.language.say("about_" + c.Name).String() }
