package channels

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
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
	Links     call.Platform // whose ids its markup shows as names; empty if nobody's
}

func (f Format) fits(t Text, spare int) bool { return f.Measure(t)+spare <= f.Limit }

// Card is a prompt, a notice or a follow-up, ready for a channel to mark up.
type Card struct {
	Text      Text
	Buttons   [][]Button     // in rows
	Ping      []call.Person  // whom Text asks to answer
	PingRoles []string       // and the holders of which Discord roles
	File      File           // must reach the chat no later than the buttons
	Follows   store.Delivery // the prompt that a follow-up points at
}

// ReplyTo is the message to reply to when the card is posted in that chat, if there is one.
func (c Card) ReplyTo(at call.Chat) string {
	if c.Follows.Chat != at {
		return ""
	}
	return c.Follows.Message
}

// File holds all of a prompt that its message cannot. The zero File means that the message holds it all.
type File struct{ Name, Text string }

const (
	maxPings     = 8
	maxRolePings = 3
	maxVoters    = 6
	maxFound     = 5
	maxParts     = 16 // Telegram drops the formatting of a message with too many spans
	// growth is the room kept for the footer, pings, votes, the outcome and languages longer than English.
	growth = 620
	// ticksRoom is the further room for the lines that say what people have chosen.
	ticksRoom = 350
	uncut     = 1 << 30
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
	c := card{locale: l, Prompt: p, hearing: hearing}
	out := Card{Ping: c.pinged(), PingRoles: c.pingedRoles()}
	switch {
	case !p.Delivery.Purpose.IsPrompt():
		out.Text = c.followUp()
		return out
	case p.Request.IsNotice() || p.Request.Terms.TakesInstruction():
		c.view = l.describeNotice(p.Request)
	case p.Request.Call.IsLoss():
		c.view = l.labelLoss(Describe(p.Request.Call))
	case p.Request.Call.IsAct():
		c.view = l.labelAct(Describe(p.Request.Call))
	default:
		c.view = DescribeRequest(p.Request)
	}
	c.layout = c.choose(f)
	if c.layout != whole {
		all := c
		all.layout = whole
		// A file has no code blocks, so the agent's text comes last, where no line of elfbot's follows it.
		out.File = File{Name: c.fileName(), Text: join("\n\n", all.heading(), all.details(), c.say("call_follows"), all.blocks()).String() + "\n"}
	}
	out.Text, out.Buttons = join("\n", c.body(), c.footer(), c.pings(), c.votes(), c.ticks(p.Request)), c.buttons()
	if !p.Request.Open() && !p.Request.IsNotice() {
		out.Text = join("\n\n", join("\n", c.body(), c.footer(), c.votes()), l.outcome(p.Request))
	}
	return out
}

// choose looks only at what never changes, so that a redrawn prompt keeps the
// layout, and the file, that it was posted with.
func (c card) choose(f Format) layout {
	if f.Limit == 0 {
		return whole
	}
	c.locale = english
	size := 0
	for _, part := range c.view.Parts {
		size += len(part.Text)
	}
	spare := growth
	if c.Request.Call.TakesSeveral() {
		spare += ticksRoom
	}
	const mostBytesInAUnit = 3
	mayFit := len(c.view.Parts) <= maxParts && size <= mostBytesInAUnit*f.Limit
	for _, c.layout = range []layout{whole, {parts: true, detail: 160}, {detail: 160}, {detail: 60}} {
		if (mayFit || !c.parts) && f.fits(c.body(), spare) {
			return c.layout
		}
	}
	return layout{detail: 12}
}

func (c card) fileName() string {
	if c.Request.IsNotice() {
		return "notice.txt"
	}
	return "request-" + c.Request.Code + ".txt"
}

func (c card) body() Text { return join("\n", c.heading(), c.blocks(), c.details()) }

// heading names the tool before any words of the agent's. That the call
// leaves the sandbox is said here, where a long call cannot push it out of a notification.
func (c card) heading() Text {
	var first Text
	switch {
	case c.Request.IsNotice() || c.Request.Terms.TakesInstruction():
		return c.noticeHeading()
	case c.Request.Terms.Proposal == store.ProposeMember:
		refused := c.Request.Call.Input
		return c.say("heading_member", person(Name, c.Request.Call.Requester), code(refused.Text("agent"), subjectLimit), code(refused.Text("tool"), subjectLimit)).bold()
	case c.Request.Terms.Proposal != "":
		return c.say("heading_" + string(c.Request.Terms.Proposal)).bold()
	case c.Request.Call.IsLoss():
		first = join("\n", c.say("heading_loss").bold(), c.say("loss_choice"))
	case c.Request.Terms.Question:
		first = c.say("heading_question").bold()
	default:
		first = join(" ", c.say("heading").bold(), Text{{Style: Quote, Text: c.view.Tool}})
	}
	leaving, confinement := "leaving", c.Request.Call.Confinement
	if confinement.WritesOnly {
		leaving = "leaving_writes"
	}
	return join("\n", first, c.when(c.Request.Call.Leaving(), leaving).bold(), c.about("rival_hook", confinement.Rival), c.facts(), c.aboutWords("title", c.view.Title))
}

func (c card) blocks() Text {
	if !c.parts {
		return c.excerpt()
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

// excerpt stands in for parts that are only in the file.
func (c card) excerpt() Text {
	if c.view.Prose && len(c.view.Parts) > 0 {
		return Text{{Style: Block, Text: Clip(c.view.Parts[0].Text, 4*c.detail)}}
	}
	return prose(c.view.Subject, c.detail) // it is escaped already
}

func (c card) details() Text {
	var attached Text
	switch {
	case c.layout == whole:
	case c.Request.IsNotice() || c.Request.Terms.TakesInstruction():
		attached = c.say("attached_notice", code(c.fileName(), uncut))
	default:
		attached = c.say("attached", code(c.fileName(), uncut)).bold()
	}
	return join("\n", attached, c.warnings(), c.aboutWords("why", c.view.Reason), c.origin(),
		c.when(c.Delivery.Purpose == store.Escalation, "escalated"), c.grantWarnings())
}

// about is a line of detail, or nothing if there is no value.
func (c card) about(id, value string) Text {
	if value == "" {
		return nil
	}
	return c.say(id, code(value, c.detail))
}

// aboutWords is about for a value that is written for people.
func (c card) aboutWords(id, value string) Text {
	if value == "" {
		return nil
	}
	return c.say(id, prose(value, c.detail))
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
			risk = join(" · ", risk, prose(terms.RiskReason, c.detail))
		}
	}
	var loses, reaches Text
	if disk := c.Request.Call.Disk; disk != nil && terms.Flag != "" {
		loses, reaches = c.found("loses", disk.Loses), c.found("reaches", slices.Concat(disk.Deletes, disk.Writes, disk.Reads))
	}
	return join("\n", c.about("runs", terms.Runs).bold(), c.when(terms.Runs == "" && terms.RunsUnchecked, "runs_unchecked"),
		c.about("flag", c.flag(terms)).bold(), loses, reaches, risk, c.when(terms.Unreviewed, "unreviewed"),
		c.when(c.view.Escaped, "escaped"), c.when(terms.Masked, "masked"), c.about("ask_rule", terms.AskRule),
		c.when(c.Request.Call.Dialog == call.DialogByRule && c.Request.Call.Origin.Program != call.SetupProgram, "own_rule"))
}

// found names some of the paths that a look at the disk found, unless the flag names the only one.
func (c card) found(id string, paths []string) Text {
	if len(paths) == 0 || len(paths) == 1 && strings.Contains(c.Request.Terms.Flag, path.Base(paths[0])) {
		return nil
	}
	var names []string
	for _, p := range paths[:min(len(paths), maxFound)] {
		names = append(names, cmp.Or(strings.TrimPrefix(p, c.Request.Call.Dir()+"/"), p))
	}
	return join(" ", c.about(id, strings.Join(names, ", ")), rest(len(paths), maxFound))
}

// grantWarnings says what the buttons of lasting answers have no room for.
func (c card) grantWarnings() Text {
	terms := c.Request.Terms
	var pattern Text
	if c.hearing != NoButtons && Length(Line(terms.Pattern, uncut)) > labelLimit {
		pattern = c.about("button_pattern", terms.Pattern)
	}
	lasting := c.Offers(call.AnswerAlways) || c.Offers(call.AnswerSession) || c.Offers(call.AnswerPattern)
	return join("\n", pattern, c.when(lasting && c.Request.Call.Leaving(), "covers_leaving"),
		c.when(c.Offers(call.AnswerAlways) && c.view.Always == policy.BindsProposing, "act_always"))
}

// footer gives the code, and while the request is open its deadline and any way to answer that is not plain to see.
func (c card) footer() Text {
	r := c.Request
	switch named := c.say("code", code(r.Code, uncut)); {
	case r.IsNotice():
		return nil
	case !r.Open():
		return named
	default:
		return join("\n", join(" · ", named, c.say("expires", c.deadline(r.ExpiresAt))), c.approvers(), c.how())
	}
}

// approvers says who may allow, where that is not the usual people.
func (c card) approvers() Text {
	panel := c.Request.Terms.Panel
	var groups Text
	if names := panel.GroupNames(); names != nil {
		groups = c.say("approver_groups", code(strings.Join(names, " + "), labelLimit))
	}
	return join(" ", groups, c.when(panel.NoSelfApproval, "no_self_approval"), c.when(!c.Offers(call.AnswerAllow), "not_from_here"))
}

func (c card) how() Text {
	switch terms := c.Request.Terms; {
	case terms.ByButtonOnly() || !c.Offers(call.AnswerAllow):
		return nil
	case terms.TakesInstruction():
		return c.howToInstruct(c.Request, c.hearing == NoButtons)
	case terms.Question && c.hearing == NoButtons:
		return c.howToType(c.Request)
	case c.Request.Call.TakesSeveral():
		return c.say("how_several", code(severalExample, uncut))
	case terms.Question:
		return c.say("how_question")
	case c.hearing != NoButtons:
		return c.when(c.hearing == HearsReplies, "how_replies")
	}
	words := []Text{c.word("allow"), c.word("deny")}
	if c.Offers(call.AnswerAlways) {
		words = append(words, join("", c.word("always"), plain(" ("), c.covers(call.AnswerAlways), plain(")")))
	}
	if c.Offers(call.AnswerSession) {
		words = append(words, join("", c.word("session", c.Request.Code), plain(" ("), c.covers(call.AnswerSession), plain(")")))
	}
	return c.say("how_typed", join(" / ", words...))
}

func (c card) votes() Text {
	if c.Request.Terms.Panel.Quorum <= 1 {
		return nil
	}
	if c.Request.End.Decision == call.Allow {
		return c.tally(c.Request) // the outcome names them
	}
	return join(" · ", c.tally(c.Request), people(c.Request.Votes, maxVoters))
}

func (c card) pinged() []call.Person {
	if c.Delivery.Purpose == store.Arrival {
		return nil
	}
	return c.Ping[:min(len(c.Ping), maxPings)]
}

func (c card) pingedRoles() []string {
	if c.Delivery.Purpose == store.CallAdmins || c.Delivery.Purpose.FollowsEnd() {
		return nil
	}
	return c.PingRoles[:min(len(c.PingRoles), maxRolePings)]
}

func (c card) pings() Text {
	all := people(c.pinged(), maxPings)
	for _, id := range c.pingedRoles() {
		all = join(" ", all, Text{{Style: RoleMention, Text: id}})
	}
	return all
}

func people(all []call.Person, most int) Text { return listed(Mention, all, most) }

func listed(style Style, all []call.Person, most int) Text {
	var names []Text
	for _, who := range all[:min(len(all), most)] {
		names = append(names, person(style, who))
	}
	return join(" ", append(names, rest(len(all), most))...)
}

// rest counts those that a list leaves out.
func rest(count, shown int) Text {
	if count <= shown {
		return nil
	}
	return join("", plain("+"), number(count-shown))
}
