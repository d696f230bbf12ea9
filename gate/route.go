package gate

import (
	"context"
	"fmt"
	"slices"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/store"
)

// withChats gives an agent the chats that it has today: the default agent's
// if it has none of its own, each under its current id.
func withChats(roster *store.Roster, agent store.Agent) store.Agent {
	if fallback := roster.Agent(store.DefaultAgent); len(agent.Chats) == 0 && fallback != nil {
		agent.Chats = fallback.Chats
	}
	agent.Chats = slices.Clone(agent.Chats)
	for i, chat := range agent.Chats {
		agent.Chats[i] = roster.Current(chat)
	}
	agent.EscalateTo = roster.Current(agent.EscalateTo)
	return agent
}

// namedChat checks that the chat in a request lies in one of its agent's.
func (g *Gate) namedChat(ctx context.Context, a *asking, roster *store.Roster) (call.Chat, error) {
	if a.call.Chat == "" {
		return call.Chat{}, nil
	}
	chat, err := call.ParseChat(a.call.Chat)
	if err != nil {
		return chat, Errorf(ErrInvalid, `"chat": %v`, err)
	}
	chat = roster.Current(chat)
	holds := func(own call.Chat) bool { return own == chat || own == chat.Channel() }
	if slices.ContainsFunc(a.agent.Chats, holds) {
		return chat, nil
	}
	// Only the platform knows which channel a thread is in.
	channel := g.channels[chat.Platform]
	if channel != nil && slices.ContainsFunc(a.agent.Chats, func(own call.Chat) bool { return own.Platform == chat.Platform }) {
		chat, err = channel.Locate(ctx, chat)
		if err != nil && !IsPermanent(err) {
			return chat, fmt.Errorf("looking up %s: %w", a.call.Chat, err)
		}
		if err == nil && slices.ContainsFunc(a.agent.Chats, holds) {
			return chat, nil
		}
	}
	return chat, Errorf(ErrForbidden, `"chat" %s is not in one of this agent's chats; an admin sets them with ELFBOT_CHATS or `+"`elfbot agents add --chats`", a.call.Chat)
}

// route picks where a request's prompt goes: the chat that it names, the
// agent's first, the terminal, or the approvals page.
func (g *Gate) route(ctx context.Context, a *asking) call.Chat {
	if a.named.ID != "" {
		return g.locate(ctx, a.named)
	}
	for _, chat := range a.agent.Chats {
		if g.channels[chat.Platform] != nil {
			return g.locate(ctx, chat)
		}
	}
	if g.channels[call.Console] != nil {
		return call.Chat{Platform: call.Console}
	}
	return call.Chat{Platform: call.Web}
}

// locate resolves a thread. On error it returns the chat unchanged, since posting there then shows the cause.
func (g *Gate) locate(ctx context.Context, chat call.Chat) call.Chat {
	if channel := g.channels[chat.Platform]; channel != nil && chat.Thread == "" {
		if located, err := channel.Locate(ctx, chat); err == nil {
			return located
		}
	}
	return chat
}

// Chats lists every chat that some agent uses.
func Chats(roster *store.Roster) []call.Chat {
	var chats []call.Chat
	seen := map[call.Chat]bool{{}: true}
	for _, agent := range roster.Agents {
		agent = withChats(roster, agent)
		for _, chat := range append(agent.Chats, agent.EscalateTo) {
			if !seen[chat] {
				chats, seen[chat] = append(chats, chat), true
			}
		}
	}
	return chats
}

// Serves reports whether some agent uses the channel.
func (g *Gate) Serves(ctx context.Context, channel call.Chat) (bool, error) {
	roster, err := g.db.Refresh(ctx)
	if err != nil {
		return false, err
	}
	chats, channel := Chats(roster), channel.Channel()
	return slices.ContainsFunc(chats, func(own call.Chat) bool { return own.Channel() == channel }) ||
		slices.ContainsFunc(chats, func(own call.Chat) bool {
			return own.Platform == channel.Platform && g.locate(ctx, own).Channel() == channel
		}), nil
}

// MoveChat follows a group that became a supergroup. Its open prompts are posted again there.
func (g *Gate) MoveChat(ctx context.Context, from, to call.Chat) error {
	from, to = from.Channel(), to.Channel()
	if served, err := g.Serves(ctx, from); !served {
		return err
	}
	return g.db.Write(ctx, func(tx *store.Tx) error {
		if tx.Roster().Current(from) != to {
			tx.MoveChat(from, to)
			tx.Audit(audit.Change(audit.ChatMoved, audit.Info, "", audit.Detail{Channel: to.String(), Reason: "was " + from.String()}))
		}
		return nil
	})
}

// NoBot says that a platform's chats get no prompts, and which setting is missing.
func NoBot(platform call.Platform) string {
	return fmt.Sprintf("Prompts cannot reach the chat on %s, because %s is not set.", platform.Title(), platform.TokenVariable())
}
