package discord

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/store"
)

func (a *Adapter) card(ctx context.Context, p store.Prompt, in channel) channels.Card {
	hearing := channels.HearsAll
	if in.Type != discordgo.ChannelTypeDM && store.MessagesHidden(call.Discord).Recall(ctx, a.services.DB) {
		hearing = channels.HearsReplies
	}
	return a.services.Renderer.Card(ctx, p, format, hearing)
}

// Post shows a prompt in the thread that it names, or in its session's thread where there can be one.
func (a *Adapter) Post(ctx context.Context, p store.Prompt) (gate.Posted, error) {
	// If the lookup fails, the channel is treated as a plain one, which most are.
	in, _ := a.lookup(ctx, target(p.Delivery.Chat))
	card := a.card(ctx, p, in)
	post := func(at call.Chat) (gate.Posted, error) { return a.post(ctx, at, p, card) }
	switch {
	case p.Delivery.Chat.Thread != "":
		return post(p.Delivery.Chat)
	case !in.takesThreads():
		return post(in.chat())
	}
	return a.services.Threads.Post(ctx, p, channels.ThreadAPI{
		Post: post, Required: in.isForum(),
		Create: func(ctx context.Context, name string) (string, error) { return a.createThread(ctx, in, name) },
	})
}

func (a *Adapter) createThread(ctx context.Context, in channel, name string) (string, error) {
	body := struct {
		Name    string                `json:"name"`
		Archive int                   `json:"auto_archive_duration"`
		Type    discordgo.ChannelType `json:"type,omitzero"` // without it, the thread would be private
		Message *outgoing             `json:"message,omitempty"`
		Tags    []string              `json:"applied_tags,omitempty"`
	}{Name: name, Archive: 7 * 24 * 60} // a request can wait that long
	switch {
	case in.isForum():
		first := compose(channels.Text{{Style: channels.Code, Text: name}}, nil)
		body.Message, body.Tags = &first, a.requiredTags(ctx, in)
	case in.Type == discordgo.ChannelTypeGuildNews:
		body.Type = discordgo.ChannelTypeGuildNewsThread
	default:
		body.Type = discordgo.ChannelTypeGuildPublicThread
	}
	thread, err := read[channel](a.do(ctx, request{method: http.MethodPost, path: "channels/" + in.ID + "/threads", body: encode(body)}))
	if err != nil {
		return "", err
	}
	if thread.ID == "" {
		return "", &gate.PermanentError{Cause: "Discord made no thread"}
	}
	a.learn(channel{ID: thread.ID, Type: discordgo.ChannelTypeGuildPublicThread, Guild: in.Guild, Parent: in.ID})
	store.ThreadParent(call.Discord, thread.ID).Remember(ctx, a.services.DB, in.ID, 8*24*time.Hour)
	return thread.ID, nil
}

// requiredTags is the first tag that anyone may apply, if the forum wants one. It asks afresh, since moderators change them.
func (a *Adapter) requiredTags(ctx context.Context, forum channel) []string {
	now, _ := read[struct {
		Flags discordgo.ChannelFlags `json:"flags"`
		Tags  []discordgo.ForumTag   `json:"available_tags"`
	}](a.do(ctx, request{method: http.MethodGet, path: "channels/" + forum.ID}))
	for _, tag := range now.Tags {
		if now.Flags&discordgo.ChannelFlagRequireTag != 0 && !tag.Moderated {
			return []string{tag.ID}
		}
	}
	return nil
}

func (a *Adapter) post(ctx context.Context, at call.Chat, p store.Prompt, card channels.Card) (gate.Posted, error) {
	out := compose(card.Text, card.Buttons)
	// A send that is retried, here or by another replica, then returns the first message.
	out.Nonce, out.EnforceNonce = channels.Digest(p.Request.ID, at.String(), strconv.Itoa(int(p.Delivery.Purpose))), true
	if prompt := card.ReplyTo(at); prompt != "" {
		out.Reference = &replyTarget{Message: prompt}
	}
	out.Mentions.Roles = card.PingRoles
	for _, who := range card.Ping {
		out.Mentions.Users = append(out.Mentions.Users, who.ID())
	}
	if card.File.Name != "" {
		out.Attachments = []attachment{{ID: "0", Filename: card.File.Name}}
	}
	sent, err := a.send(ctx, at, channels.Prompts, out, card.File)
	return gate.Posted{Chat: at, Message: sent.ID, At: sent.time()}, err
}

func (a *Adapter) send(ctx context.Context, to call.Chat, lane channels.Lane, out outgoing, file channels.File) (sent message, err error) {
	err = a.services.Pacer.Send(ctx, to, lane, func() (err error) {
		sent, err = read[message](a.do(ctx, request{method: http.MethodPost, path: "channels/" + target(to) + "/messages", body: encode(out), file: file}))
		return err
	})
	if out.Reference != nil && hasCode(err, discordgo.ErrCodeCannotReplyWithoutPermissionToReadMessageHistory) {
		out.Reference = nil
		return a.send(ctx, to, lane, out, file)
	}
	return sent, err
}

// Update redraws a prompt, and reopens its thread if that has been archived.
func (a *Adapter) Update(ctx context.Context, p store.Prompt) error {
	chat := p.Delivery.Chat
	in, _ := a.lookup(ctx, chat.ID)
	card := a.card(ctx, p, in)
	place := "channels/" + target(chat)
	edit := request{method: http.MethodPatch, path: place + "/messages/" + p.Delivery.Message, body: encode(compose(card.Text, card.Buttons))}
	return a.services.Pacer.Send(ctx, chat, channels.Edits, func() error {
		_, err := a.do(ctx, edit)
		if !hasCode(err, discordgo.ErrCodePerformedOperationOnArchivedThread) {
			return err
		}
		_, err = a.do(ctx, request{method: http.MethodPatch, path: place, body: []byte(`{"archived":false}`)})
		if gate.IsPermanent(err) {
			// Writing in a thread reopens it too, and needs no further right.
			_, err = a.do(ctx, request{method: http.MethodPost, path: place + "/messages", body: encode(compose(a.services.Renderer.Status(ctx, p), nil))})
		}
		if err == nil {
			_, err = a.do(ctx, edit)
		}
		return err
	})
}

// respond answers a typed message.
func (a *Adapter) respond(ctx context.Context, m channels.Message, r channels.Response) {
	out := compose(r.Deliver(func(text channels.Text) error { return a.whisper(ctx, m.From, text) }), nil)
	out.Reference = &replyTarget{Message: m.ID}
	_, err := a.send(ctx, m.Chat, channels.Replies, out, channels.File{})
	if err != nil && ctx.Err() == nil {
		a.log.Warn("replying on Discord", "chat", m.Chat, "error", err)
	}
}

func (a *Adapter) whisper(ctx context.Context, to call.Person, text channels.Text) error {
	direct, err := read[channel](a.do(ctx, request{method: http.MethodPost, path: "users/@me/channels", body: encode(map[string]string{"recipient_id": to.ID()})}))
	if err != nil {
		return err
	}
	_, err = a.send(ctx, direct.chat(), channels.Replies, compose(text, nil), channels.File{})
	return err
}
