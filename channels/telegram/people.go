package telegram

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
)

func nameOf(u *models.User) string {
	if u == nil {
		return ""
	}
	return cmp.Or(strings.TrimSpace(u.FirstName+" "+u.LastName), u.Username)
}

// Reader is the other party of a private chat, which has their id.
func (*Adapter) Reader(_ context.Context, chat call.Chat) call.Person {
	if !isPrivate(chat) {
		return ""
	}
	return call.PersonOn(call.Telegram, chat.ID)
}

// Find asks Telegram whether someone is in a group. It is sure to know only where the bot is an admin.
func (a *Adapter) Find(ctx context.Context, chat call.Chat, who call.Person) (gate.Presence, error) {
	if isPrivate(chat) {
		return gate.Presence{Here: who == a.Reader(ctx, chat)}, nil
	}
	id, _ := strconv.ParseInt(who.ID(), 10, 64)
	member, err := a.api.GetChatMember(ctx, &bot.GetChatMemberParams{ChatID: chat.ID, UserID: id})
	if err != nil {
		return gate.Presence{}, a.explain(err)
	}
	user, here := memberOf(*member)
	if personOf(user) != who {
		return gate.Presence{}, errors.New("getChatMember described someone else")
	}
	return gate.Presence{Name: nameOf(user), Here: here}, nil
}

// memberOf reads who a membership is of, and whether they are in the chat.
func memberOf(m models.ChatMember) (user *models.User, here bool) {
	switch {
	case m.Owner != nil:
		return m.Owner.User, true
	case m.Administrator != nil:
		return &m.Administrator.User, true
	case m.Member != nil:
		return m.Member.User, true
	case m.Restricted != nil:
		return m.Restricted.User, m.Restricted.IsMember
	case m.Left != nil:
		return m.Left.User, false
	case m.Banned != nil:
		return m.Banned.User, false
	}
	return nil, false
}

func (l *listener) onLeave(chat call.Chat, user *models.User) <-chan struct{} {
	return l.inbox.Go(chat.ID, func(ctx context.Context) {
		if err := l.services.Left(ctx, chat, personOf(user)); err != nil {
			l.log.Warn("ending the grants of someone who left", "chat", chat, "error", err)
		}
	})
}
