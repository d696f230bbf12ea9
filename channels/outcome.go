package channels

import (
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// status says where a request stands.
func (l locale) status(r store.Request) Text {
	switch {
	case !r.Open():
		return l.outcome(r)
	case r.Terms.Panel.Quorum > 1:
		return l.tally(r)
	}
	return l.say("expires", l.deadline(r.ExpiresAt))
}

func (l locale) tally(r store.Request) Text {
	most := roles.Agreed(r.Votes)
	if r.End.Decision == call.Allow {
		most = r.Terms.Panel.Quorum
	}
	return l.say("quorum", number(most), number(r.Terms.Panel.Quorum))
}

// outcome says how a request ended, and what has happened to it since.
func (l locale) outcome(r store.Request) Text {
	const reasonLimit = 60
	ending := l.ending(r).bold()
	if r.End.By == call.ByHuman && r.End.Reason != "" {
		ending = join(" · ", ending, prose(r.End.Reason, reasonLimit))
	}
	if r.End.Remark != "" {
		ending = join(" · ", ending, prose(r.End.Remark, reasonLimit))
	}
	if r.Terms.TakesInstruction() {
		return join("\n", ending, l.arrival(r, "instruction_sent"))
	}
	return join("\n", ending, l.ticks(r), l.afterwards(r), l.reported(r.End.Result))
}

// reported gives the agent's word on how the call went.
func (l locale) reported(result *call.Result) Text {
	const resultLimit = 120
	if result == nil {
		return nil
	}
	said := l.say("result_failed")
	if result.OK {
		said = l.say("result_ok")
	}
	if result.Text == "" {
		return said
	}
	return join(" ", said, prose(result.Text, resultLimit))
}

func (l locale) ending(r store.Request) Text {
	end, who := r.End, person(Mention, r.End.Approver)
	switch {
	case r.Terms.TakesInstruction():
		return l.endOfWait(r)
	case end.By == call.ByKeyboard:
		return l.say("ended_keyboard_" + string(end.Decision))
	case end.By == call.ByHuman && r.Call.IsLoss():
		return l.say("ended_loss_"+string(end.Decision), who)
	case r.Call.IsLoss():
		return l.say("ended_loss_unanswered")
	case end.By == call.ByHuman && r.Terms.Proposal == store.ProposeMember:
		return l.say("ended_member_"+string(end.Decision), who)
	case end.By == call.ByCancelled && r.IsOwn():
		return l.say("ended_overtaken")
	case len(r.Approvers()) > 1:
		return l.say("ended_allow", people(r.Approvers(), maxVoters))
	case end.By == call.ByHuman && r.Terms.Question:
		return l.say("ended_question_"+string(end.Decision), who)
	case end.Answer == call.AnswerAlways:
		binding, _ := policy.Binds(r.Call)
		return l.say("ended_always", who, date(end.GrantUntil), l.say("covers_"+string(binding)))
	case !end.GrantUntil.IsZero() && end.Decision == call.Allow:
		return l.say("ended_"+string(end.Answer), who, date(end.GrantUntil), code(r.Terms.Pattern, labelLimit))
	case end.By == call.ByHuman:
		return l.say("ended_"+string(end.Decision), who)
	case end.GaveUp:
		return l.say("ended_gave_up")
	case end.By == call.ByTimeout || end.By == call.ByCancelled || end.By == call.ByPause || end.By == call.ByRole || end.By == call.ByUndeliverable:
		return l.say("ended_" + string(end.By))
	}
	if end.Rule != "" {
		return l.say("ended_rule", code(end.Rule, labelLimit))
	}
	return l.say("ended_other", nameOf(l, causeNames, end.By))
}

// afterwards says what has become of an ended request: of its grant, of a late answer, or at the keyboard.
func (l locale) afterwards(r store.Request) Text {
	end, who := r.End, person(Name, r.End.LateBy)
	switch lateYes := end.Late == call.AnswerAllow; {
	case end.RanAnyway:
		return l.say("ran_anyway").bold()
	case end.LateNoBy != "":
		return l.say("late_no", person(Name, end.LateNoBy))
	case end.Late == call.AnswerDeny:
		return l.say("late_voided", who)
	case lateYes && (end.GrantUntil.IsZero() || end.GrantEnd.UsedBy != ""):
		return l.say("late_used", who)
	case lateYes && !end.GrantEnd.At.IsZero():
		return l.say("late_ended", who)
	case lateYes:
		return l.say("late_yes", who, date(end.GrantUntil))
	case end.GrantEnd.By != "":
		return l.say("grant_revoked", person(Name, end.GrantEnd.By), date(end.GrantEnd.At))
	case !end.GrantEnd.At.IsZero():
		return l.say("grant_ended", date(end.GrantEnd.At))
	}
	return nil
}
