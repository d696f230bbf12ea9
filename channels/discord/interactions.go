package discord

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
)

type interaction struct {
	ID          string                    `json:"id"`
	Application string                    `json:"application_id"`
	Token       string                    `json:"token"`
	Type        discordgo.InteractionType `json:"type"`
	ChannelID   string                    `json:"channel_id"`
	Channel     channel                   `json:"channel"`
	Member      member                    `json:"member"` // in a server
	User        user                      `json:"user"`   // in a direct message
	Message     message                   `json:"message"`
	Data        struct {
		Name     string   `json:"name"`
		CustomID string   `json:"custom_id"`
		Options  []option `json:"options"`
	} `json:"data"`
}

// option is an argument of a slash command.
type option struct {
	Name    string         `json:"name"`
	Value   jsontext.Value `json:"value"`
	Focused bool           `json:"focused"` // it is being typed
}

func (o option) text() string {
	value, err := decode[string](o.Value)
	if err != nil {
		return string(o.Value)
	}
	return value
}

// commandLine is a slash command as it would be typed. Discord gives the options in the order in which they were filled in.
func (i interaction) commandLine() string {
	var args []channels.Arg
	for _, c := range channels.Commands() {
		if c.Name == i.Data.Name {
			args = c.Args
		}
	}
	place := func(o option) int {
		return slices.IndexFunc(args, func(a channels.Arg) bool { return a.Name == o.Name })
	}
	line := "/" + i.Data.Name
	for _, o := range slices.SortedStableFunc(slices.Values(i.Data.Options), func(a, b option) int { return place(a) - place(b) }) {
		line += " " + o.text()
	}
	return line
}

func (l *listener) onInteraction(i interaction) {
	from, at := cmp.Or(i.Member.User.person(), i.User.person()), cmp.Or(i.ChannelID, i.Channel.ID)
	if from == "" {
		return
	}
	name := nameOf(cmp.Or(i.Member.User, i.User), i.Member)
	if i.Channel.isThread() && i.Channel.Parent != "" {
		l.learn(i.Channel)
	}
	switch i.Type {
	case discordgo.InteractionMessageComponent:
		l.inbox.Ask(at, func(ctx context.Context) channels.Response {
			return l.services.Receiver.Press(ctx, channels.Tap{ID: i.ID, Chat: l.place(ctx, at), Message: i.Message.ID, From: from, Name: name, Data: i.Data.CustomID}, format)
		}, l.acknowledger(i))
	case discordgo.InteractionApplicationCommand:
		text := i.commandLine()
		l.inbox.Ask(at, func(ctx context.Context) channels.Response {
			return l.services.Receiver.Hear(ctx, channels.Message{ID: i.ID, Chat: l.place(ctx, at), From: from, Name: name, Text: text, At: time.Now(), Private: true}, format)
		}, l.acknowledger(i))
	case discordgo.InteractionApplicationCommandAutocomplete:
		l.inbox.Go(i.ID, func(ctx context.Context) { l.complete(ctx, i, from, at) })
	default:
	}
}

// complete answers at once, since suggestions cannot be deferred.
func (l *listener) complete(ctx context.Context, i interaction, from call.Person, channel string) {
	const within, mostChoices, nameLimit = 2 * time.Second, 25, 100
	result := choices{Choices: []choice{}} // not nil, which would leave the list out
	brief, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	if at := slices.IndexFunc(i.Data.Options, func(o option) bool { return o.Focused }); at >= 0 {
		typed := i.Data.Options[at]
		all := l.services.Receiver.Complete(brief, from, l.place(brief, channel), i.Data.Name, typed.Name, typed.text())
		for _, s := range all[:min(len(all), mostChoices)] {
			result.Choices = append(result.Choices, choice{Name: channels.Clip(s.Label, nameLimit), Value: s.Value})
		}
	}
	body := encode(callback[choices]{discordgo.InteractionApplicationCommandAutocompleteResult, result})
	if _, err := l.do(ctx, request{method: http.MethodPost, path: i.callbackPath(), body: body}); err != nil {
		l.log.Debug("suggesting values on Discord", "error", err)
	}
}

func (i interaction) callbackPath() string {
	return "interactions/" + i.ID + "/" + i.Token + "/callback"
}

type choices struct {
	Choices []choice `json:"choices"`
}

type callback[T any] struct {
	Type discordgo.InteractionResponseType `json:"type"`
	Data T                                 `json:"data,omitzero"`
}

type flagsOnly struct {
	Flags discordgo.MessageFlags `json:"flags"`
}

// acknowledger shows responses to the actor alone. An answer that counted needs none, since the gate redraws the prompt.
func (l *listener) acknowledger(i interaction) channels.Acknowledger {
	call := func(ctx context.Context, method, path string, body []byte) {
		// A repeated event finds its interaction answered already, so a failure here is no news.
		if _, err := l.retry(ctx, request{method: method, path: path, body: body}); err != nil {
			l.log.Debug("responding to a Discord interaction", "error", err)
		}
	}
	first := func(ctx context.Context, body []byte) {
		call(ctx, http.MethodPost, i.callbackPath(), body)
	}
	private := func(r channels.Response) outgoing {
		out := compose(r.Text, nil)
		out.Flags |= discordgo.MessageFlagsEphemeral
		return out
	}
	webhook := "webhooks/" + cmp.Or(i.Application, l.botID()) + "/" + i.Token
	tap := i.Type == discordgo.InteractionMessageComponent
	stall := func(ctx context.Context) {
		if tap {
			first(ctx, encode(callback[flagsOnly]{Type: discordgo.InteractionResponseDeferredMessageUpdate}))
		} else {
			first(ctx, encode(callback[flagsOnly]{discordgo.InteractionResponseDeferredChannelMessageWithSource, flagsOnly{discordgo.MessageFlagsEphemeral}}))
		}
	}
	return channels.Acknowledger{
		Stall: stall,
		Now: func(ctx context.Context, r channels.Response) {
			if len(r.Text) > 0 && !r.Counted {
				first(ctx, encode(callback[outgoing]{discordgo.InteractionResponseChannelMessageWithSource, private(r)}))
			} else if tap {
				stall(ctx)
			}
		},
		Later: func(ctx context.Context, r channels.Response) {
			switch {
			case len(r.Text) == 0 || r.Counted:
			case tap:
				call(ctx, http.MethodPost, webhook, encode(private(r)))
			default:
				call(ctx, http.MethodPatch, webhook+"/messages/@original", encode(compose(r.Text, nil)))
			}
		},
	}
}
