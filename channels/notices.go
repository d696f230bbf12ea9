package channels

import (
	"github.com/elfbot/elfbot/store"
)

// followUp is a short message that points at a prompt. It has no buttons, since it does not show the whole call.
func (c card) followUp() Text {
	r := c.Request
	var lead Text
	switch {
	case c.Delivery.Purpose == store.RanAnyway:
		return join("\n", c.say("ran_anyway").bold(), brief(r), c.ending(r), c.pings())
	case c.Delivery.Purpose == store.Arrival:
		return c.arrival(r, "instruction_not_taken")
	case !r.Open():
		return join("\n", brief(r), c.outcome(r))
	case c.Delivery.Purpose == store.CallAdmins:
		lead = c.say("call_admins")
	default:
		lead = c.say("reminder")
	}
	return join("\n", lead.bold(), c.pending(r), c.pings())
}

// brief names a request in one line.
func brief(r store.Request) Text {
	v := heading(r.Call)
	return join(" · ", code(r.Code, uncut), summary(v.Tool, v.Subject))
}

// pending tells an open request from others, in two lines.
func (l locale) pending(r store.Request) Text {
	return join("\n", brief(r), join(" · ", prose(SessionName(r), uncut), l.say("expires", l.deadline(r.ExpiresAt))))
}

// noticeHeading says what kind of notice it is, and gives a closing message's facts.
func (c card) noticeHeading() Text {
	if c.Request.Terms.Notice == "" {
		return c.say("notice").bold()
	}
	return join("\n", c.say("notice_"+string(c.Request.Terms.Notice)).bold(), c.closingFacts())
}

// describeNotice lays a notice's text out as Describe does a call.
func (l locale) describeNotice(r store.Request) View {
	v := View{Prose: true, forPeople: true}
	v.take(r.Call.Input, "text", "", "")
	return v
}
