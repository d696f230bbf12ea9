// Package chat drives the fake Discord and the fake Telegram alike: it makes
// channels and people, taps and types as they would, and waits for the bot.
package chat

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/discord"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/fake/telegram"
)

// Platforms lists the fakes.
var Platforms = []call.Platform{call.Telegram, call.Discord}

// Patience is how long the Driver waits for the bot before it fails the test.
const Patience = 45 * time.Second

// Platform is what both fakes do. Methods that return a string return the event's id.
type Platform interface {
	Env() []string // ELFBOT_ variables for the token and the URL
	NewPerson() call.Person
	Rename(who call.Person, name string)
	Leave(call.Person) // every chat
	NewChannel(stage.Kind) call.Chat
	NewThread(in call.Chat) call.Chat
	DeleteThread(call.Chat)
	Direct(call.Person) call.Chat

	Type(stage.Typed) string
	Press(who call.Person, on stage.Message, data string) string
	Command(who call.Person, in call.Chat, name string, args ...string) string
	Repeat(event string)

	Drop()
	Listening() bool
	Menu() []string
	Described(in call.Chat, appLanguage string) []string
}

// Driver is safe for concurrent use. Its methods that take a testing.TB wait, and fail that test if they wait in vain.
type Driver struct {
	Platform
	*stage.Stage
	Name     call.Platform
	Discord  *discord.Server  // nil on Telegram
	Telegram *telegram.Server // nil on Discord
}

// New starts a fake that stops with the test.
func New(t testing.TB, name call.Platform, o stage.Options) *Driver {
	if name == call.Discord {
		s := discord.New(t, o)
		return &Driver{Platform: s, Stage: s.Stage, Name: name, Discord: s}
	}
	s := telegram.New(t, o)
	return &Driver{Platform: s, Stage: s.Stage, Name: name, Telegram: s}
}

// Address is a chat as a request or a setting names it.
func Address(chat call.Chat) string {
	if chat.Platform == call.Discord && chat.Thread != "" {
		return "discord:" + chat.Thread
	}
	return chat.String()
}

// Until waits for done, which is asked again whenever the bot acts.
func (d *Driver) Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	if !d.Await(ctx, done) {
		var shown strings.Builder
		messages := d.Messages()
		for _, m := range messages[max(len(messages)-8, 0):] {
			fmt.Fprintf(&shown, "\n--- %s %v\n%.600s", m.Chat, Labels(m), m.Text)
		}
		t.Fatalf("%s: waited in vain for %s; the last messages were:%s", d.Name, what, shown.String())
	}
}

// Ready waits until the bot listens and has registered its commands.
func (d *Driver) Ready(t testing.TB) {
	t.Helper()
	d.Until(t, "the bot to listen", func() bool { return d.Listening() && (d.Minimal || len(d.Menu()) > 0) })
}

// Message waits for a message that matches, and returns the first.
func (d *Driver) Message(t testing.TB, what string, matches func(stage.Message) bool) (found stage.Message) {
	t.Helper()
	d.Until(t, what, func() bool {
		messages := d.Messages()
		i := slices.IndexFunc(messages, matches)
		if i >= 0 {
			found = messages[i]
		}
		return i >= 0
	})
	return found
}

// In lists the bot's messages in a channel and its threads.
func (d *Driver) In(channel call.Chat) []stage.Message {
	return slices.DeleteFunc(d.Messages(), func(m stage.Message) bool { return m.Chat.ID != channel.ID })
}

// RequestOf is the id of the request that a prompt's buttons answer; empty if it has none.
func RequestOf(m stage.Message) string {
	if len(m.Buttons) == 0 {
		return ""
	}
	_, id, _ := strings.Cut(m.Buttons[0].Data, ":")
	return id
}

// Prompt waits for a request's prompt with its buttons live.
func (d *Driver) Prompt(t testing.TB, request string) stage.Message {
	t.Helper()
	return d.Message(t, "the prompt of "+request, func(m stage.Message) bool { return RequestOf(m) == request })
}

// Closed waits for a prompt to lose its buttons, or all but the one for a late answer, and returns it as it then is.
func (d *Driver) Closed(t testing.TB, prompt stage.Message) stage.Message {
	t.Helper()
	return d.Message(t, "the prompt to close", func(m stage.Message) bool {
		return m.Chat == prompt.Chat && m.ID == prompt.ID && (len(m.Buttons) == 0 || len(m.Buttons) == 1 && len(prompt.Buttons) > 1)
	})
}

// Response waits for the bot's response to a message, a tap or a command.
func (d *Driver) Response(t testing.TB, event string) stage.Message {
	t.Helper()
	return d.Message(t, "a response to "+event, func(m stage.Message) bool { return m.Answers == event })
}

// Labels lists a message's buttons.
func Labels(m stage.Message) (labels []string) {
	for _, b := range m.Buttons {
		labels = append(labels, b.Label)
	}
	return labels
}

// Tap presses the button that had this label, or this part before a colon, when
// the message was seen. It returns the tap's id, and is empty if there is no such button.
func (d *Driver) Tap(who call.Person, on stage.Message, label string) string {
	i := slices.IndexFunc(Labels(on), func(l string) bool { return l == label || strings.HasPrefix(l, label+":") })
	if i < 0 {
		return ""
	}
	return d.Press(who, on, on.Buttons[i].Data)
}

// Reply replies to a message, and returns the reply's id.
func (d *Driver) Reply(who call.Person, to stage.Message, text string) string {
	return d.Type(stage.Typed{From: who, Chat: to.Chat, Text: text, ReplyTo: to.ID})
}

// Settle waits until the bot has dealt with, and responded to, everything typed in a chat so far. It adds one message there.
func (d *Driver) Settle(t testing.TB, in call.Chat) {
	t.Helper()
	if d.Discord != nil {
		d.Response(t, d.Type(stage.Typed{From: d.NewPerson(), Chat: in, Text: "/whoami", Mention: true}))
	} else {
		d.Response(t, d.Command(d.NewPerson(), in, "whoami"))
	}
}
