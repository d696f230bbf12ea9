package channels

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/store"
)

// Button is one answer. Data comes back in a Tap.
type Button struct {
	Kind  call.Answer // empty for a question's option
	Label string
	Data  string
}

const (
	// labelLimit is how much of the agent's text a button holds.
	labelLimit = 40
	// optionRows leaves the last of Discord's five rows for declining.
	optionRows = 4
	// sendButton answers with the options that its tapper has ticked.
	sendButton = "send"
)

func (c card) buttons() [][]Button {
	switch r := c.Request; {
	case r.OffersLateYes() && c.Offers(call.AnswerAllow):
		return [][]Button{{c.button(call.AnswerAllow, c.say("button_late"))}}
	case r.HoldsLateYes(time.Now()):
		return [][]Button{{c.button(call.AnswerDeny, c.say("button_take_back"))}}
	case !r.Open():
		return nil
	case r.Terms.Proposal == store.ProposeMember:
		return [][]Button{{c.button(call.AnswerAllow, c.say("button_make_member")), c.button(call.AnswerDeny, c.say("button_keep_guest"))}}
	case r.Terms.TakesInstruction():
		return [][]Button{{c.button(call.AnswerDeny, c.say("button_let_stop"))}}
	case !c.Offers(call.AnswerAllow):
		return [][]Button{{c.button(call.AnswerDeny, c.say("button_deny"))}}
	case r.Call.IsLoss():
		return [][]Button{{c.button(call.AnswerAllow, c.say("button_put_back")), c.button(call.AnswerDeny, c.say("button_leave"))}}
	case r.Call.TakesSeveral():
		send := Button{Kind: call.AnswerAllow, Label: c.say("button_send").String(), Data: sendButton + ":" + r.ID}
		return append(c.optionButtons(), []Button{send, c.button(call.AnswerDeny, c.say("button_decline"))})
	case r.Terms.Question:
		return append(c.optionButtons(), []Button{c.button(call.AnswerDeny, c.say("button_decline"))})
	}
	rows := [][]Button{{c.button(call.AnswerAllow, c.say("button_allow")), c.button(call.AnswerDeny, c.say("button_deny"))}}
	// A phone cuts a long label that shares its row.
	for _, kind := range []call.Answer{call.AnswerAlways, call.AnswerSession, call.AnswerPattern} {
		if c.Offers(kind) {
			rows = append(rows, []Button{c.button(kind, c.say("button_"+string(kind), c.covers(kind)))})
		}
	}
	return rows
}

func (c card) button(kind call.Answer, label Text) Button {
	return Button{Kind: kind, Label: label.String(), Data: string(kind) + ":" + c.Request.ID}
}

// covers says in a few words what a lasting answer would let through.
func (c card) covers(kind call.Answer) Text {
	switch {
	case kind == call.AnswerAlways:
		return c.say("covers_" + string(c.view.Always))
	case kind == call.AnswerPattern:
		return code(c.Request.Terms.Pattern, labelLimit)
	case c.Request.Terms.File != "":
		return c.say("covers_file")
	case c.view.Shell:
		return c.say("covers_commands")
	}
	return c.say("covers_tool")
}

// optionButtons numbers the options, so that the agent's words cannot pass for one of elfbot's buttons.
func (c card) optionButtons() [][]Button {
	var buttons []Button
	for i, option := range c.view.Options {
		n := strconv.Itoa(i + 1)
		buttons = append(buttons, Button{Label: n + ". " + Clip(option, labelLimit), Data: n + ":" + c.Request.ID})
	}
	return slices.Collect(slices.Chunk(buttons, max(1, (len(buttons)+optionRows-1)/optionRows)))
}

func parseButton(data string) (a gate.Answer, ok bool) {
	name, request, _ := strings.Cut(data, ":")
	if option, err := strconv.Atoi(name); err == nil {
		return gate.Answer{Request: request, Kind: call.AnswerAllow, Options: []int{option}}, option > 0
	} else if name == sendButton {
		return gate.Answer{Request: request, Kind: call.AnswerAllow, Send: true}, true
	}
	kind, err := call.ParseAnswer(name)
	return gate.Answer{Request: request, Kind: kind}, err == nil
}
