package telegram

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/store"
)

// Post shows a prompt in the topic that it names, or in its session's topic where the bot may make one.
func (a *Adapter) Post(ctx context.Context, p store.Prompt) (gate.Posted, error) {
	posted, err := a.place(ctx, p)
	if move, ok := errors.AsType[*moved](err); ok {
		// The gate then posts the prompt again, in the new chat.
		return posted, errors.Join(err, a.services.MoveChat(ctx, p.Delivery.Chat.Channel(), move.to))
	}
	return posted, err
}

func (a *Adapter) place(ctx context.Context, p store.Prompt) (gate.Posted, error) {
	chat := p.Delivery.Chat
	facts := a.facts(ctx, chat)
	card := a.services.Renderer.Card(ctx, p, format, facts.hearing)
	post := func(at call.Chat) (gate.Posted, error) { return a.post(ctx, at, p, card) }
	if chat.Thread != "" {
		posted, err := post(chat)
		// A private chat's topics come and go with its messages, and its one reader sees them all.
		if !isPrivate(chat) || !says(err, "thread not found") {
			return posted, err
		}
		return post(chat.Channel())
	}
	if !facts.topics {
		return post(chat)
	}
	return a.services.Threads.Post(ctx, p, channels.ThreadAPI{Post: post, Create: func(ctx context.Context, name string) (string, error) {
		topic, err := a.api.CreateForumTopic(ctx, &bot.CreateForumTopicParams{ChatID: chat.ID, Name: name})
		if err != nil {
			return "", a.explain(err)
		}
		return strconv.Itoa(topic.MessageThreadID), nil
	}})
}

func (a *Adapter) post(ctx context.Context, at call.Chat, p store.Prompt, card channels.Card) (gate.Posted, error) {
	at, _ = a.Locate(ctx, at)
	out := outgoing{chat: at, text: card.Text, buttons: card.Buttons, replyTo: card.ReplyTo(at)}
	if card.File.Name != "" {
		file, err := a.attach(ctx, at, p, card.File)
		if err != nil {
			return gate.Posted{}, err
		}
		out.replyTo = file
	}
	sent, err := a.send(ctx, channels.Prompts, out)
	if err != nil {
		return gate.Posted{}, err
	}
	return gate.Posted{Chat: at, Message: strconv.Itoa(sent.ID), At: time.Unix(int64(sent.Date), 0)}, nil
}

// attach sends the file ahead of the buttons, and not again when the prompt is retried.
func (a *Adapter) attach(ctx context.Context, at call.Chat, p store.Prompt, file channels.File) (string, error) {
	note := store.FileMessage(at, p.Request.ID)
	id := note.Recall(ctx, a.services.DB)
	if id != "" {
		return id, nil
	}
	err := a.services.Pacer.Send(ctx, at, channels.Prompts, func() error {
		upload, cancel := context.WithTimeout(ctx, channels.UploadLimit(len(file.Text)))
		defer cancel()
		sent, err := a.uploads.SendDocument(upload, &bot.SendDocumentParams{
			ChatID: at.ID, MessageThreadID: number(at.Thread), DisableNotification: true,
			Document: &models.InputFileUpload{Filename: file.Name, Data: strings.NewReader(file.Text)},
		})
		if err == nil {
			id = strconv.Itoa(sent.ID)
			note.Remember(ctx, a.services.DB, id, time.Hour)
			a.services.RememberFile(ctx, p, id)
		}
		return a.explain(err)
	})
	return id, err
}

type outgoing struct {
	chat    call.Chat
	text    channels.Text
	buttons [][]channels.Button
	replyTo string
}

func (a *Adapter) send(ctx context.Context, lane channels.Lane, out outgoing) (sent *models.Message, err error) {
	params := &bot.SendMessageParams{
		ChatID: out.chat.ID, MessageThreadID: number(out.chat.Thread), Text: out.text.String(),
		ReplyMarkup: keyboard(out.buttons), LinkPreviewOptions: noPreview(),
	}
	if out.replyTo != "" {
		params.ReplyParameters = &models.ReplyParameters{MessageID: number(out.replyTo), AllowSendingWithoutReply: true}
	}
	err = withExtras(out.text, func(entities []models.MessageEntity) error {
		params.Entities = entities
		return a.services.Pacer.Send(ctx, out.chat, lane, func() (err error) {
			sent, err = a.api.SendMessage(ctx, params)
			return a.explain(err)
		})
	})
	return sent, err
}

// Update redraws a prompt.
func (a *Adapter) Update(ctx context.Context, p store.Prompt) error {
	chat := p.Delivery.Chat
	card := a.services.Renderer.Card(ctx, p, format, a.facts(ctx, chat).hearing)
	err := withExtras(card.Text, func(entities []models.MessageEntity) error {
		return a.services.Pacer.Send(ctx, chat, channels.Edits, func() error {
			_, err := a.api.EditMessageText(ctx, &bot.EditMessageTextParams{
				ChatID: chat.ID, MessageID: number(p.Delivery.Message), Text: card.Text.String(), Entities: entities,
				ReplyMarkup: keyboard(card.Buttons), LinkPreviewOptions: noPreview(),
			})
			return a.explain(err)
		})
	})
	if move, ok := errors.AsType[*moved](err); ok {
		if err := a.services.MoveChat(ctx, chat.Channel(), move.to); err != nil {
			return err
		}
		return &gate.PermanentError{Cause: move.Error()}
	}
	if says(err, "message is not modified") {
		return nil
	}
	return err
}

// respond answers a person's message or tap with a message.
func (a *Adapter) respond(ctx context.Context, chat call.Chat, to call.Person, replyTo string, r channels.Response) {
	text := r.Deliver(func(whisper channels.Text) error {
		_, err := a.send(ctx, channels.Replies, outgoing{chat: call.Chat{Platform: call.Telegram, ID: to.ID()}, text: whisper})
		return err
	})
	if _, err := a.send(ctx, channels.Replies, outgoing{chat: chat, text: text, replyTo: replyTo}); err != nil && ctx.Err() == nil {
		a.log.Warn("replying on Telegram", "chat", chat, "error", err)
	}
}
