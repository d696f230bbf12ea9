package channels

import (
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/store"
)

// followUp is a short message that points at a prompt. It has no buttons, since it does not show the whole call.
func (c card) followUp() Text {
	r := c.Request
	var lead Text
	switch {
	case c.Delivery.Purpose == store.RanAnyway:
		return join("\n", c.say("ran_anyway").bold(), brief(r), c.ending(r), c.pings())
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

func (c card) noticeHeading() Text {
	if c.Request.Terms.Notice == "" {
		return c.say("notice").bold()
	}
	return c.say("notice_" + string(c.Request.Terms.Notice)).bold()
}

// takeNotice shows a notice's text, and returns what it lists as blocked and how many more were.
func (v *View) takeNotice(r store.Request) (blocked []string, more int) {
	v.forPeople = true
	v.take(r.Call.Input, "text", "", "")
	_ = json.Unmarshal(r.Call.Input["blocked"], &blocked)
	if last := len(blocked) - 1; last >= 0 && strings.HasPrefix(blocked[last], "+") {
		if count, err := strconv.Atoi(blocked[last]); err == nil {
			return blocked[:last], count
		}
	}
	return blocked, 0
}

// describeNotice lays a notice out as Describe does a call.
func (l locale) describeNotice(r store.Request) View {
	v := View{Prose: true}
	blocked, more := v.takeNotice(r)
	for i, line := range blocked {
		blocked[i] = Line(line, uncut)
	}
	if more > 0 {
		blocked = append(blocked, l.say("more", number(more)).String())
	}
	if len(blocked) > 0 { // these were escaped as commands
		v.add(l.say("blocked").String(), "", strings.Join(blocked, "\n"))
	}
	return v
}
