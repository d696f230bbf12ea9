package channels

import (
	"strconv"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
)

// Style says what a Span is. Only elfbot's own words are Plain or Bold, so a
// channel can keep everyone else's from being read as markup or as elfbot's.
type Style int

// The styles.
const (
	Plain       Style = iota
	Bold              // elfbot's own words
	Code              // other people's text, on one line
	Quote             // the same, in a heading: it may go unmarked if it could not be misread
	Block             // other people's text, on lines of its own
	Name              // a person, who is not notified
	Mention           // a person, who may be notified
	RoleMention       // the id of a Discord role, whose holders may be notified
	Deadline          // a moment to count down to
	Date              // any other moment
)

// Span is a run of text in one style.
type Span struct {
	Style  Style
	Text   string // always set, for channels with no better way to show the span
	Syntax Syntax // of a Block
	At     time.Time
}

// Text is a message that each channel marks up in its own way.
type Text []Span

func plain(s string) Text { return Text{{Text: s}} }

func code(s string, limit int) Text { return Text{{Style: Code, Text: Line(s, limit)}} }

// prose is code for words that are written for people, and not for a machine.
func prose(s string, limit int) Text { return Text{{Style: Code, Text: ProseLine(s, limit)}} }

func person(style Style, who call.Person) Text { return Text{{Style: style, Text: string(who)}} }

// deadline reads as "in 5 min", or with a date if it is far. A platform that can count down does so.
func (l locale) deadline(at time.Time) Text {
	words, left := date(at), max(time.Until(at), 0).Round(time.Second)
	switch {
	case left < time.Minute:
		words = l.say("in_seconds", number(int(left.Seconds())))
	case left <= time.Hour:
		words = l.say("in_minutes", number(int(left.Round(time.Minute).Minutes())))
	}
	return Text{{Style: Deadline, At: at, Text: words.String()}}
}

func number(n int) Text { return plain(strconv.Itoa(n)) }

func date(at time.Time) Text {
	return Text{{Style: Date, At: at, Text: at.UTC().Format("2006-01-02 15:04 UTC")}}
}

func (t Text) bold() Text {
	out := make(Text, len(t))
	for i, span := range t {
		if span.Style == Plain {
			span.Style = Bold
		}
		out[i] = span
	}
	return out
}

// join leaves out empty texts.
func join(separator string, texts ...Text) Text {
	var out Text
	for _, t := range texts {
		if len(out) > 0 && len(t) > 0 {
			out = append(out, Span{Text: separator})
		}
		out = append(out, t...)
	}
	return out
}

// String is the text with no markup.
func (t Text) String() string {
	var out strings.Builder
	for _, span := range t {
		out.WriteString(span.Text)
	}
	return out.String()
}

// AfterMention drops the comma or colon that is left when a leading mention of the bot has been removed.
func AfterMention(s string) string { return strings.TrimLeft(strings.TrimSpace(s), ",:，、：") }

// Highlighter is the name by which the chat platforms know a syntax.
func (s Syntax) Highlighter() string {
	switch s {
	case Shell:
		return "bash"
	case Patch:
		return string(Diff)
	}
	return string(s)
}
