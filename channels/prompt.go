package channels

import (
	"slices"
	"strconv"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// Hearing is which typed answers reach elfbot in a chat.
type Hearing int

// The kinds of hearing.
const (
	HearsAll     Hearing = iota
	HearsReplies         // privacy mode is on, or the message-content intent is off
	NoButtons            // typing is all there is
)

// Format is what a channel's messages can hold.
type Format struct {
	Limit   int            // zero means that there is none
	Measure func(Text) int // a text's length once marked up
	// Mentioned returns the id of the person whom a word mentions, or else the word. Nil if mentions are not text.
	Mentioned func(word string) string
}

func (f Format) fits(t Text, spare int) bool { return f.Measure(t)+spare <= f.Limit }

// Card is a prompt, ready for a channel to mark up.
type Card struct {
	Text    Text
	Buttons [][]Button    // in rows; none once the request has ended
	Ping    []call.Person // whom Text asks to answer
	File    File          // must reach the chat no later than the buttons
}

// File holds all of a prompt that its message cannot. The zero File means that the message holds it all.
type File struct{ Name, Text string }

// Button is one answer. Data comes back in a Tap.
type Button struct {
	Kind  call.Answer
	Label string
	Data  string
}

const (
	maxPings  = 8
	maxVoters = 6
	maxParts  = 16 // Telegram drops the formatting of a message with too many spans
	// growth is the room kept for pings, votes, the outcome and languages longer than English.
	growth = 560
	uncut  = 1 << 30
)

// layout is how much of a request its message shows.
type layout struct {
	parts  bool
	detail int // characters in each line of detail
}

var whole = layout{parts: true, detail: uncut}

// card is a prompt being written.
type card struct {
	locale
	layout
	store.Prompt
	view    View
	hearing Hearing
}

func render(p store.Prompt, l locale, f Format, hearing Hearing) Card {
	c := card{locale: l, Prompt: p, view: Describe(p.Request.Call), hearing: hearing}
	c.layout = c.choose(f)
	out := Card{Ping: p.Ping[:min(len(p.Ping), maxPings)]}
	if c.layout != whole {
		all := c
		all.layout = whole
		// A file has no code blocks, so the call comes last, where no line of elfbot's follows it.
		out.File = File{Name: c.fileName(), Text: join("\n\n", all.heading(), all.leaving(), all.details(), c.say("call_follows"), all.blocks()).String() + "\n"}
	}
	out.Text = join("\n", c.body(), c.how(), people(out.Ping, maxPings), c.votes())
	if p.Request.Open() {
		out.Buttons = c.buttons()
	} else {
		out.Text = join("\n\n", out.Text, l.outcome(p.Request))
	}
	return out
}

// choose looks only at what never changes, so that a redrawn prompt keeps the
// layout, and the file, that it was posted with.
func (c card) choose(f Format) layout {
	if f.Limit == 0 {
		return whole
	}
	c.locale, c.hearing = english, HearsReplies
	size := 0
	for _, part := range c.view.Parts {
		size += len(part.Text)
	}
	const mostBytesInAUnit = 3
	mayFit := len(c.view.Parts) <= maxParts && size <= mostBytesInAUnit*f.Limit
	for _, c.layout = range []layout{whole, {parts: true, detail: 160}, {detail: 160}} {
		if (mayFit || !c.parts) && f.fits(join("\n", c.body(), c.how()), growth) {
			return c.layout
		}
	}
	return layout{detail: 24}
}

func (c card) fileName() string { return "request-" + c.Request.Code + ".txt" }

func (c card) body() Text {
	return join("\n", c.heading(), c.leaving(), c.blocks(), c.details())
}

// leaving comes before the call, where a long one cannot push it out of sight.
func (c card) leaving() Text { return c.when(c.Request.Call.Leaving(), "leaving").bold() }

func (c card) heading() Text { return join(" ", c.say("heading").bold(), title(c.view)) }

func (c card) blocks() Text {
	if !c.parts {
		return nil
	}
	var lines []Text
	for _, part := range c.view.Parts {
		if part.Label != "" {
			lines = append(lines, Text{{Style: Quote, Text: part.Label}, {Text: ":"}})
		}
		lines = append(lines, Text{{Style: Block, Text: part.Text, Syntax: part.Syntax}})
	}
	return join("\n", lines...)
}

func (c card) details() Text {
	var attached Text
	if c.layout != whole {
		attached = c.say("attached", code(c.fileName(), uncut)).bold()
	}
	return join("\n", attached, c.warnings(), c.origin(), c.covers(), c.say("deadline", code(c.Request.Code, uncut), clock(c.Request.ExpiresAt)))
}

func title(v View) Text {
	return Text{{Style: Quote, Text: v.Tool}, {Text: ": "}, {Style: Quote, Text: v.Subject}}
}

// about is a line of detail, or nothing if there is no value.
func (c card) about(id, value string) Text {
	if value == "" {
		return nil
	}
	return c.say(id, code(value, c.detail))
}

func (c card) when(shown bool, id string) Text {
	if !shown {
		return nil
	}
	return c.say(id)
}

func (c card) warnings() Text {
	terms := c.Request.Terms
	var risk Text
	if terms.Risk != "" {
		risk = c.say("risk", c.say("risk_"+string(terms.Risk)))
		if terms.Risk.AtLeast(call.RiskHigh) {
			risk = risk.bold()
		}
		if terms.RiskReason != "" {
			risk = join(" · ", risk, code(terms.RiskReason, c.detail))
		}
	}
	return join("\n", c.about("flag", terms.Flag).bold(), risk, c.when(terms.Unreviewed, "unreviewed"),
		c.when(c.view.Escaped, "escaped"), c.when(terms.Masked, "masked"), c.about("ask_rule", terms.AskRule))
}

func (c card) origin() Text {
	r := c.Request.Call
	asker := c.about("asker", c.Request.Agent)
	if r.Requester != "" {
		asker = c.say("asker_for", code(c.Request.Agent, c.detail), person(Name, r.Requester))
	}
	var workspace Text
	if r.Workspace != r.Dir() {
		workspace = c.about("workspace", r.Workspace)
	}
	return join("\n", asker, c.about("where", r.Dir()), workspace, c.about("why", r.Reason), c.when(c.Delivery.Purpose == store.Escalation, "escalated"))
}

func (c card) covers() Text {
	terms := c.Request.Terms
	var pattern Text
	if c.hearing != NoButtons {
		pattern = c.about("covers_pattern", terms.Pattern)
	}
	always, session := terms.Offers(call.AnswerAlways), terms.Offers(call.AnswerSession)
	return join("\n",
		c.when(always, "covers_"+string(c.view.Always)),
		c.when(session, "covers_"+c.variant(call.AnswerSession)),
		pattern,
		c.when(c.Request.Call.Leaving() && (always || session || pattern != nil), "covers_leaving"))
}

// variant names an answer's texts. For a shell they say that a session means all commands.
func (c card) variant(kind call.Answer) string {
	if kind == call.AnswerSession && c.view.Shell {
		return "session_shell"
	}
	return string(kind)
}

func (c card) how() Text {
	word := func(s string) Text { return code(s, uncut) }
	named := " " + c.Request.Code
	switch c.hearing {
	case HearsAll:
		return c.say("how_all", word("y"+named), word("n"+named))
	case HearsReplies:
		return c.say("how_replies", word("y"), word("n"))
	case NoButtons:
	}
	words := []Text{word("y"), word("n")}
	if c.Request.Terms.Offers(call.AnswerAlways) {
		words = append(words, word("always"))
	}
	if c.Request.Terms.Session {
		words = append(words, word("session"+named))
	}
	return c.say("how_typed", join(" / ", words...))
}

func (c card) votes() Text {
	if c.Request.Terms.Panel.Quorum <= 1 {
		return nil
	}
	return join(" · ", c.tally(c.Request), people(c.Request.Votes, maxVoters))
}

func (l locale) tally(r store.Request) Text {
	most := roles.Agreed(r.Votes)
	if r.End.Decision == call.Allow {
		most = r.Terms.Panel.Quorum
	}
	return l.say("quorum", number(most), number(r.Terms.Panel.Quorum))
}

func number(n int) Text { return plain(strconv.Itoa(n)) }

func people(all []call.Person, most int) Text {
	var names []Text
	for _, who := range all[:min(len(all), most)] {
		names = append(names, person(Mention, who))
	}
	if len(all) > most {
		names = append(names, plain("+"+strconv.Itoa(len(all)-most)))
	}
	return join(" ", names...)
}

func (c card) buttons() [][]Button {
	var rows [][]Button
	// A phone cuts a long label that shares its row.
	for _, kinds := range [][]call.Answer{{call.AnswerAllow, call.AnswerDeny}, {call.AnswerAlways}, {call.AnswerSession}, {call.AnswerPattern}} {
		var row []Button
		for _, kind := range kinds {
			if c.Request.Terms.Offers(kind) {
				label := c.say("button_"+c.variant(kind), code(c.Request.Terms.Pattern, 40))
				row = append(row, Button{Kind: kind, Label: label.String(), Data: string(kind) + ":" + c.Request.ID})
			}
		}
		if len(row) > 0 {
			rows = append(rows, row)
		}
	}
	return rows
}

func parseButton(data string) (kind call.Answer, request string, ok bool) {
	name, request, _ := strings.Cut(data, ":")
	kind, err := call.ParseAnswer(name)
	return kind, request, err == nil && request != ""
}

func (l locale) outcome(r store.Request) Text {
	end := r.End
	who := person(Mention, end.Approver)
	switch {
	case end.Decision == call.Allow && slices.Contains([]call.Answer{call.AnswerAlways, call.AnswerSession, call.AnswerPattern}, end.Answer):
		return l.say("ended_"+string(end.Answer), who, date(end.GrantUntil)).bold()
	case end.Decision == call.Allow:
		return l.say("ended_allow", who).bold()
	case end.By == call.ByHuman && end.Reason != "":
		return join(" · ", l.say("ended_deny", who).bold(), code(end.Reason, 60))
	case end.By == call.ByHuman:
		return l.say("ended_deny", who).bold()
	case end.By == call.ByTimeout || end.By == call.ByCancelled || end.By == call.ByPause:
		return l.say("ended_" + string(end.By)).bold()
	}
	return l.say("ended_other", code(string(end.By), uncut)).bold()
}
