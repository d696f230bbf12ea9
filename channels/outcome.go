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
		ending = join(" · ", ending, code(r.End.Reason, reasonLimit))
	}
	return join("\n", ending, l.afterwards(r.End))
}

func (l locale) ending(r store.Request) Text {
	end, who := r.End, person(Mention, r.End.Approver)
	switch {
	case end.By == call.ByKeyboard:
		return l.say("ended_keyboard_" + string(end.Decision))
	case end.By == call.ByHuman && r.Terms.Question:
		return l.say("ended_question_"+string(end.Decision), who)
	case end.Answer == call.AnswerAlways:
		binding, _ := policy.Binds(r.Call)
		return l.say("ended_always", who, date(end.GrantUntil), l.say("covers_"+string(binding)))
	case !end.GrantUntil.IsZero() && end.Decision == call.Allow:
		return l.say("ended_"+string(end.Answer), who, date(end.GrantUntil), code(r.Terms.Pattern, labelLimit))
	case end.By == call.ByHuman:
		return l.say("ended_"+string(end.Decision), who)
	case end.By == call.ByTimeout || end.By == call.ByCancelled || end.By == call.ByPause:
		return l.say("ended_" + string(end.By))
	}
	return l.say("ended_other", code(string(end.By), uncut))
}

func (l locale) afterwards(end store.End) Text {
	who := person(Name, end.LateBy)
	switch {
	case end.RanAnyway:
		return l.say("ran_anyway").bold()
	case end.Late == call.AnswerDeny:
		return l.say("late_voided", who)
	case end.Late == call.AnswerAllow && end.GrantUntil.IsZero():
		return l.say("late_used", who)
	case end.Late == call.AnswerAllow:
		return l.say("late_yes", who, date(end.GrantUntil))
	}
	return nil
}
