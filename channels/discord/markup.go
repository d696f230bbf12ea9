package discord

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/bwmarrin/discordgo"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
)

var format = channels.Format{
	Limit:   2000,
	Links:   call.Discord,
	Measure: func(t channels.Text) int { return channels.Length(markdown(t)) },
	Mentioned: func(word string) string {
		if mention, ok := strings.CutPrefix(word, "<@"); ok {
			return strings.Trim(mention, "!>")
		}
		return word
	},
}

func markdown(text channels.Text) string {
	var out strings.Builder
	for _, span := range withBoldJoined(text) {
		switch who, words := call.Person(span.Text), strings.TrimSpace(span.Text); {
		case span.Style == channels.Bold && words != "":
			// Markers next to a space are not read as bold.
			out.WriteString(strings.Replace(span.Text, words, "**"+words+"**", 1))
		case span.Style == channels.Code || span.Style == channels.Quote && !inert(span.Text):
			out.WriteString(inline(span.Text))
		case span.Style == channels.Block:
			out.WriteString("```" + span.Syntax.Highlighter() + "\n" + breakRuns(span.Text, 2) + "\n```")
		case (span.Style == channels.Name || span.Style == channels.Mention) && who.Platform() == call.Discord:
			out.WriteString("<@" + who.ID() + ">")
		case span.Style == channels.RoleMention:
			out.WriteString("<@&" + span.Text + ">")
		case span.Style == channels.Deadline:
			fmt.Fprintf(&out, "<t:%d:R>", span.At.Unix())
		case span.Style == channels.Date:
			fmt.Fprintf(&out, "<t:%d:f>", span.At.Unix())
		default:
			out.WriteString(span.Text)
		}
	}
	return out.String()
}

// withBoldJoined makes one span of bold neighbours, whose markers would otherwise meet and show as asterisks.
func withBoldJoined(text channels.Text) (joined channels.Text) {
	for _, span := range text {
		switch last := len(joined) - 1; {
		case span.Text == "" && (span.Style == channels.Plain || span.Style == channels.Bold):
		case last >= 0 && span.Style == channels.Bold && joined[last].Style == channels.Bold:
			joined[last].Text += span.Text
		default:
			joined = append(joined, span)
		}
	}
	return joined
}

// inert reports whether text in the middle of a line can be neither markup, a mention nor a link.
func inert(s string) bool {
	return !strings.Contains(s, "  ") && !strings.Contains(s, "discord") && !strings.ContainsFunc(s, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune(` .,/-=+'"&;$…`, c)
	})
}

func inline(s string) string {
	if strings.Contains(s, "`") {
		return "`` " + breakRuns(s, 1) + " ``"
	}
	if strings.TrimSpace(s) == "" || strings.HasSuffix(s, `\`) {
		s += " "
	}
	return "`" + s + "`"
}

// breakRuns puts a zero-width space into each run of more than most backticks, which nothing else would keep from ending the code.
func breakRuns(s string, most int) string {
	var out strings.Builder
	run := 0
	for _, c := range s {
		run++
		if c != '`' {
			run = 0
		} else if run > most {
			out.WriteRune('\u200b')
			run = 1
		}
		out.WriteRune(c)
	}
	return out.String()
}

// outgoing is a message to send, or what to change one into.
type outgoing struct {
	Content      string                 `json:"content"`
	Mentions     allowedMentions        `json:"allowed_mentions"`
	Flags        discordgo.MessageFlags `json:"flags"`
	Components   []component            `json:"components"` // empty removes the buttons
	Nonce        string                 `json:"nonce,omitempty"`
	EnforceNonce bool                   `json:"enforce_nonce,omitzero"`
	Attachments  []attachment           `json:"attachments,omitempty"` // an edit without them keeps them
	Reference    *replyTarget           `json:"message_reference,omitempty"`
}

// allowedMentions notifies Users and Roles alone.
type allowedMentions struct {
	Parse []string `json:"parse"`
	Users []string `json:"users,omitempty"`
	Roles []string `json:"roles,omitempty"`
}

type attachment struct {
	ID       string `json:"id"`
	Filename string `json:"filename"`
}

type replyTarget struct {
	Message       string `json:"message_id"`
	FailIfMissing bool   `json:"fail_if_not_exists"`
}

type component struct {
	Type       discordgo.ComponentType `json:"type"`
	Components []component             `json:"components,omitempty"`
	Style      discordgo.ButtonStyle   `json:"style,omitzero"`
	Label      string                  `json:"label,omitempty"`
	CustomID   string                  `json:"custom_id,omitempty"`
}

var colours = map[call.Answer]discordgo.ButtonStyle{call.AnswerAllow: discordgo.SuccessButton, call.AnswerDeny: discordgo.DangerButton}

func compose(text channels.Text, rows [][]channels.Button) outgoing {
	out := outgoing{Content: markdown(text), Flags: discordgo.MessageFlagsSuppressEmbeds}
	for _, row := range rows {
		line := component{Type: discordgo.ActionsRowComponent}
		for _, b := range row {
			style := cmp.Or(colours[b.Kind], discordgo.SecondaryButton)
			line.Components = append(line.Components, component{Type: discordgo.ButtonComponent, Style: style, Label: b.Label, CustomID: b.Data})
		}
		out.Components = append(out.Components, line)
	}
	return out
}

// addressed removes mentions of the bot and of the roles that are its own, and reports whether there were any.
func addressed(content, bot string, ownRoles []string) (text string, mentioned bool) {
	pairs := []string{"<@" + bot + ">", " ", "<@!" + bot + ">", " "}
	for _, id := range ownRoles {
		pairs = append(pairs, "<@&"+id+">", " ")
	}
	if text := strings.NewReplacer(pairs...).Replace(content); text != content {
		return channels.AfterMention(text), true
	}
	return content, false
}
