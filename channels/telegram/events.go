package telegram

import (
	"context"
	"strconv"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
)

// dispatch starts handling an update. The channel closes when that is done, and is nil if there is nothing to do.
func (l *listener) dispatch(u models.Update) <-chan struct{} {
	defer l.inbox.Recover()
	switch m := u.Message; {
	case u.CallbackQuery != nil:
		return l.onTap(u.CallbackQuery)
	case u.MyChatMember != nil:
		l.chats.Remove(chatOf(u.MyChatMember.Chat.ID).ID)
		l.guesses.Remove(chatOf(u.MyChatMember.Chat.ID).ID)
	case u.ChatMember != nil:
		if user, here := memberOf(u.ChatMember.NewChatMember); !here {
			return l.onLeave(chatOf(u.ChatMember.Chat.ID), user)
		}
	case m == nil:
	case m.LeftChatMember != nil:
		return l.onLeave(chatOf(m.Chat.ID), m.LeftChatMember)
	case m.MigrateToChatID != 0:
		return l.onMove(chatOf(m.Chat.ID), chatOf(m.MigrateToChatID))
	case m.MigrateFromChatID != 0:
		return l.onMove(chatOf(m.MigrateFromChatID), chatOf(m.Chat.ID))
	default:
		return l.onMessage(m)
	}
	return nil
}

func (l *listener) onMove(from, to call.Chat) <-chan struct{} {
	return l.inbox.Go(to.ID, func(ctx context.Context) {
		if err := l.services.MoveChat(ctx, from, to); err != nil {
			l.log.Warn("following a group that became a supergroup", "from", from, "to", to, "error", err)
		}
	})
}

// placeholders stand in for anonymous admins, channels and automatic forwards, so many people share each.
var placeholders = map[int64]bool{1087968824: true, 136817688: true, 777000: true}

func personOf(u *models.User) call.Person {
	if u == nil || u.IsBot || u.ID <= 0 || placeholders[u.ID] {
		return ""
	}
	return call.PersonOn(call.Telegram, strconv.FormatInt(u.ID, 10))
}

// author is empty unless a person wrote these words here under their own name.
func author(m *models.Message) call.Person {
	if m.SenderChat != nil || m.ForwardOrigin != nil || m.IsAutomaticForward || m.ViaBot != nil || m.SenderBusinessBot != nil {
		return ""
	}
	return personOf(m.From)
}

func hasAttachment(m *models.Message) bool {
	return m.Caption != "" || m.Photo != nil || m.Voice != nil || m.Sticker != nil || m.Animation != nil || m.Audio != nil || m.Document != nil ||
		m.Video != nil || m.VideoNote != nil || m.Poll != nil || m.Location != nil || m.Contact != nil || m.Dice != nil || m.Story != nil
}

// placeOf finds a message's chat and topic. It ignores the thread id that a chain of replies has outside a forum.
func placeOf(m *models.Message) call.Chat {
	chat := chatOf(m.Chat.ID)
	if topic := strconv.Itoa(m.MessageThreadID); m.IsTopicMessage && m.MessageThreadID != 0 && topic != general {
		chat.Thread = topic
	}
	return chat
}

func (l *listener) onMessage(m *models.Message) <-chan struct{} {
	text, mentioned := addressed(m, l.bot)
	heard := channels.Message{
		ID: strconv.Itoa(m.ID), Chat: placeOf(m), From: author(m), Name: nameOf(m.From), Text: text, Mentioned: mentioned, Attachment: hasAttachment(m),
		At: time.Unix(int64(m.Date), 0), Step: time.Second, Private: m.Chat.Type == models.ChatTypePrivate,
	}
	// With topics on, a private chat starts one for each message that is typed outside any.
	heard.StrayThread = heard.Private && heard.Chat.Thread != ""
	// A message in a topic that replies to nothing is given the topic's first notice as its target.
	if to := m.ReplyToMessage; to != nil && to.ForumTopicCreated == nil && (!m.IsTopicMessage || to.ID != m.MessageThreadID) {
		heard.ReplyTo, heard.ReplyToPerson = strconv.Itoa(to.ID), author(to)
		heard.ReplyToBot = to.From != nil && to.From.ID == l.bot.ID
	}
	if m.Quote != nil {
		heard.Quote = m.Quote.Text
	}
	// A reply to something in another chat, and a scheduled or away message, were not written with the prompt in view.
	if m.ExternalReply != nil || m.ReplyToStory != nil || m.EditDate != 0 || m.IsFromOffline {
		heard.From = ""
	}
	if m.Text == "" && !heard.Attachment {
		return nil // a notice of Telegram's, such as of a pin
	}
	return l.inbox.Go(heard.Chat.ID, func(ctx context.Context) {
		l.tell(heard.Chat, heard.From, heard.ID, l.services.Receiver.Hear(ctx, heard, format))
		// Any command will do, so that a menu set by an earlier release is renewed too.
		if heard.From != "" && channels.IsCommand(heard.Text) {
			l.inbox.Go("menu", func(ctx context.Context) { l.refreshMenu(ctx, heard.Chat) })
		}
	})
}

func (l *listener) tell(chat call.Chat, to call.Person, replyTo string, r channels.Response) {
	if r.Worth() {
		l.inbox.Tell(chat.ID, func(ctx context.Context) { l.respond(ctx, chat, to, replyTo, r) })
	}
}

func (l *listener) onTap(q *models.CallbackQuery) <-chan struct{} {
	tap := channels.Tap{ID: q.ID, From: personOf(&q.From), Name: nameOf(&q.From), Data: q.Data}
	if m := q.Message.Message; m != nil {
		tap.Chat, tap.Message = placeOf(m), strconv.Itoa(m.ID)
	} else if m := q.Message.InaccessibleMessage; m != nil {
		tap.Chat, tap.Message = chatOf(m.Chat.ID), strconv.Itoa(m.MessageID)
	}
	toast := func(ctx context.Context, r channels.Response) {
		const limit = 200
		_, err := l.api.AnswerCallbackQuery(ctx, &bot.AnswerCallbackQueryParams{
			CallbackQueryID: q.ID, Text: channels.Clip(r.Text.String(), limit), ShowAlert: r.Worth(),
		})
		if err != nil {
			l.log.Debug("acknowledging a tap on Telegram", "error", l.explain(err))
		}
	}
	press := func(ctx context.Context) channels.Response {
		if tap.From == "" {
			return channels.Response{}
		}
		return l.services.Receiver.Press(ctx, tap, format)
	}
	return l.inbox.Ask(tap.Chat.ID, press, channels.Acknowledger{
		Now:   toast,
		Stall: func(ctx context.Context) { toast(ctx, channels.Response{}) },
		Later: func(_ context.Context, r channels.Response) { l.tell(tap.Chat, tap.From, tap.Message, r) },
	})
}
