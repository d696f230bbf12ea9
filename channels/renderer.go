package channels

import (
	"cmp"
	"context"
	"sync"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/store"
)

// Renderer writes prompts in each chat's language.
type Renderer struct {
	db       *store.DB
	language locale   // for chats that have not chosen one
	chosen   sync.Map // by channel, the locale that was last read
}

// Card writes a prompt in its chat's language.
func (r *Renderer) Card(ctx context.Context, p store.Prompt, f Format, hearing Hearing) Card {
	card := render(p, r.locale(ctx, p.Delivery.Chat), f, hearing)
	card.Text = named(ctx, r.db, card.Text, f)
	if !p.Delivery.Purpose.IsPrompt() {
		card.Follows, _ = r.db.FirstDelivery(ctx, p.Request.ID) // without it, the code still names the request
	}
	return card
}

// Status names a prompt and gives its outcome, for a channel that cannot redraw it.
func (r *Renderer) Status(ctx context.Context, p store.Prompt) Text {
	l := r.locale(ctx, p.Delivery.Chat)
	status := join(" ", code(p.Request.Code, uncut), named(ctx, r.db, l.status(p.Request), Format{}))
	if p.Request.OffersLateYes() && p.Delivery.Chat.Platform == call.Console {
		return join("\n", status, l.say("how_late_typed", l.word("allow", p.Request.Code)))
	}
	return status
}

// locale is the chat's language.
func (r *Renderer) locale(ctx context.Context, chat call.Chat) locale {
	if chosen := r.ChosenLanguage(ctx, chat); chosen != "" {
		r.chosen.Store(chat.Channel(), locale(chosen))
	}
	return r.lastLocale(chat)
}

// lastLocale is the chat's language as far as it is known without the store, which may be down or must be spared.
func (r *Renderer) lastLocale(chat call.Chat) locale {
	known, _ := r.chosen.Load(chat.Channel())
	l, _ := known.(locale)
	return cmp.Or(l, r.language)
}
