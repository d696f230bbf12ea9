package discord

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
)

// Events are read from their raw JSON: the library's types lack fields that
// matter here, and fail on a message with a component that they do not know.

type user struct {
	ID     string `json:"id"`
	Name   string `json:"username"`
	Shown  string `json:"global_name"`
	Bot    bool   `json:"bot"`
	System bool   `json:"system"`
}

func (u user) person() call.Person {
	if u.ID == "" || u.Bot || u.System {
		return ""
	}
	return call.PersonOn(call.Discord, u.ID)
}

// nameOf is what a server calls someone: their nickname there, or else their own name.
func nameOf(u user, m member) string { return cmp.Or(m.Nick, u.Shown, u.Name) }

type message struct {
	ID        string                `json:"id"`
	Channel   string                `json:"channel_id"`
	Guild     string                `json:"guild_id"`
	Type      discordgo.MessageType `json:"type"`
	Author    user                  `json:"author"`
	Member    member                `json:"member"`
	Webhook   string                `json:"webhook_id"`
	Content   string                `json:"content"`
	Timestamp string                `json:"timestamp"`
	Edited    string                `json:"edited_timestamp"`
	Flags     int64                 `json:"flags"`
	Reference *struct {
		Type    int    `json:"type"`
		Message string `json:"message_id"`
	} `json:"message_reference"`
	Referenced  *message   `json:"referenced_message"`
	Attachments []struct{} `json:"attachments"`
	Stickers    []struct{} `json:"sticker_items"`
}

func (m message) time() time.Time {
	at, err := time.Parse(time.RFC3339Nano, m.Timestamp)
	if err != nil {
		return time.Now()
	}
	return at
}

// isWritten reports whether someone wrote the message, and Discord did not, as it does for a pin or a new thread.
func (m message) isWritten() bool {
	return slices.Contains([]discordgo.MessageType{discordgo.MessageTypeDefault, discordgo.MessageTypeReply, discordgo.MessageTypeChatInputCommand}, m.Type)
}

// author is empty unless a person wrote these words here, and has not changed them.
func (m message) author() call.Person {
	const forwardFlag, forwardType = 1 << 14, 1
	ordinary := m.Type == discordgo.MessageTypeDefault || m.Type == discordgo.MessageTypeReply
	forward := m.Flags&forwardFlag != 0 || m.Reference != nil && m.Reference.Type == forwardType
	if !ordinary || forward || m.Webhook != "" || m.Edited != "" {
		return ""
	}
	return m.Author.person()
}

type guild struct {
	ID       string    `json:"id"`
	Roles    []role    `json:"roles"`
	Channels []channel `json:"channels"`
	Threads  []channel `json:"threads"`
}

// handle decodes an event for its handler. One that cannot be read is skipped.
func handle[T any](l *listener, p packet, handler func(T)) {
	value, err := decode[T](p.Data)
	if err != nil {
		l.log.Debug("skipping a Discord event that cannot be read", "event", p.Event)
		return
	}
	handler(value)
}

func (l *listener) onGuild(g guild) {
	l.guilds.Store(g.ID, true)
	if len(g.Roles) > 0 {
		l.guildRoles.Add(g.ID, roleList{g.Roles, time.Now()})
	}
	for _, c := range slices.Concat(g.Channels, g.Threads) {
		c.Guild = g.ID
		l.learn(c)
	}
}

// onMessage queues a message. The channel closes when it has been handled.
func (l *listener) onMessage(m message) <-chan struct{} {
	return l.inbox.Go(m.Channel, func(ctx context.Context) {
		if m.Author.ID == l.botID() || !m.isWritten() {
			return
		}
		heard := channels.Message{ID: m.ID, From: m.author(), Name: nameOf(m.Author, m.Member), At: m.time(), Attachment: len(m.Attachments)+len(m.Stickers) > 0}
		heard.Text, heard.Mentioned = addressed(m.Content, l.botID(), l.ownRoles(ctx, m))
		if !strings.Contains(m.Timestamp, ".") {
			heard.Step = time.Second
		}
		if m.Reference != nil {
			heard.ReplyTo = m.Reference.Message
		}
		if to := m.Referenced; to != nil {
			heard.ReplyTo, heard.ReplyToBot, heard.ReplyToPerson = to.ID, to.Author.ID == l.botID(), to.author()
		}
		heard.Chat = l.place(ctx, m.Channel)
		in, _ := l.channels.Get(m.Channel)
		heard.Private = in.Type == discordgo.ChannelTypeDM
		if r := l.services.Receiver.Hear(ctx, heard, format); r.Worth() {
			l.inbox.Tell(m.Channel, func(ctx context.Context) { l.respond(ctx, heard, r) })
		}
	})
}

// place is where an event happened. If Discord cannot say, a thread is taken for a channel, in which nothing is open.
func (l *listener) place(ctx context.Context, id string) call.Chat {
	chat, err := l.Locate(ctx, call.Chat{Platform: call.Discord, ID: id})
	if err != nil && ctx.Err() == nil {
		l.log.Warn("looking up a Discord channel", "channel", id, "error", err)
	}
	return chat
}

// ownRoles finds the role that Discord made for the bot, which its picker often offers in place of the bot.
func (l *listener) ownRoles(ctx context.Context, m message) (ids []string) {
	if !strings.Contains(m.Content, "<@&") {
		return nil
	}
	in, _ := l.lookup(ctx, m.Channel)
	all, _ := l.rolesOf(ctx, cmp.Or(m.Guild, in.Guild))
	for _, r := range all {
		if r.Tags.Bot == l.botID() {
			ids = append(ids, r.ID)
		}
	}
	return ids
}
