package channels

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
)

const (
	// A closing message names at most so many facts, and so many of one kind, each in about a line of a phone's screen.
	mostFacts, mostOfAKind, factLimit = 15, 3, 44
	// mostFactLines is how many lines the answer to /back may have, blank ones included.
	mostFactLines = 32
	// factsSpare is the room that /back keeps for its last line.
	factsSpare = 120
)

// closingFacts gives the facts of a closing message, and then says that the agent's words follow. They
// always come first, and in elfbot's own styles, so that nothing that an agent writes can pass for them.
func (c card) closingFacts() Text {
	facts, _ := c.Request.Call.Input.TakeFacts()
	if facts == nil {
		return nil
	}
	spoke := strings.TrimSpace(c.Request.Call.Input.Text("text")) != ""
	return join("\n", c.factsHeading(facts.Since), c.factLines(*facts, mostFacts, min(c.detail, factLimit)), c.when(spoke, "notice").bold())
}

func (l locale) factsHeading(since time.Time) Text {
	if since.IsZero() {
		return l.say("facts").bold()
	}
	return l.say("facts_since", date(since)).bold()
}

// shares says how many facts of each kind are named, out of so many in all. A grave kind always gets one, and is the first to get more.
func shares(lists []call.FactList, most int) []int {
	named := make([]int, len(lists))
	for i, list := range lists {
		if list.Kind.Grave() || most >= len(lists) {
			named[i] = 1
		}
	}
	left := most - len(lists)
	for _, grave := range []bool{true, false} {
		for range mostOfAKind - 1 {
			for i, list := range lists {
				if left > 0 && list.Kind.Grave() == grave && named[i] < len(list.Lines) {
					named[i], left = named[i]+1, left-1
				}
			}
		}
	}
	return named
}

// factLines gives each kind of fact a line, which names its share of them.
func (l locale) factLines(facts call.Facts, most, limit int) Text {
	var lines []Text
	for i, each := range shares(facts.Lists, most) {
		list := facts.Lists[i]
		label := l.say("fact_"+string(list.Kind), number(list.Count()))
		if list.Kind.Grave() {
			label = label.bold()
		}
		var names []Text
		for _, line := range list.Lines[:min(len(list.Lines), each)] {
			if list.Kind == call.FactCommits {
				names = append(names, prose(line, limit))
			} else {
				names = append(names, code(Ends(line, limit), uncut))
			}
		}
		if names != nil {
			label = join(" ", join(": ", label, join(", ", names...)), rest(list.Total, len(names)))
		}
		lines = append(lines, label)
	}
	if lines == nil && !facts.Partial {
		lines = append(lines, l.say("facts_none", number(facts.Calls)))
	}
	if facts.Partial {
		lines = append(lines, l.say("facts_partial"))
	}
	return join("\n", lines...)
}

// FactLabel names a kind of fact and its count, in English.
func FactLabel(list call.FactList) string {
	return english.say("fact_"+string(list.Kind), number(list.Count())).String()
}

// back ends someone's time away, and tells them what each session did in it.
func (x invocation) back(ctx context.Context, _ []string) (Response, error) {
	since, err := x.Gate.AwaySince(ctx, x.From)
	if err == nil {
		_, err = x.Gate.SetAway(ctx, x.From, 0)
	}
	if errors.Is(err, gate.ErrNotEntitled) {
		return x.tell("members_only")
	}
	if err != nil || since.IsZero() {
		return x.done(err, "back")
	}
	sessions, err := x.Gate.Missed(ctx, x.From, x.Chat, x.Private, since, mostOfAKind)
	switch {
	case err != nil: // they are back all the same
		return Response{Text: join("\n", x.locale.say("back"), x.locale.say("facts_partial"))}, nil
	case len(sessions) == 0:
		return Response{Text: join("\n", x.locale.say("back"), x.locale.say("facts_no_session"))}, nil
	}
	return Response{Text: x.listSessions(join("\n", x.locale.say("back"), x.locale.factsHeading(since)), sessions)}, nil
}

// listSessions adds the sessions' facts to a text. To fit one message it names fewer facts, and only then leaves sessions out.
func (x invocation) listSessions(head Text, sessions []gate.SessionFacts) (text Text) {
	left := 0
	for _, most := range []int{mostFacts, mostFacts / 2, 0} {
		text, left = head, len(sessions)
		for _, s := range sessions {
			longer := join("\n\n", text, join("\n", prose(SessionName(s.Latest), uncut), x.locale.factLines(s.Facts, most, factLimit)))
			if x.format.Limit > 0 && (strings.Count(longer.String(), "\n") > mostFactLines || longer.styled() > maxStyled || !x.format.fits(longer, factsSpare)) {
				break
			}
			text, left = longer, left-1
		}
		if left == 0 {
			return text
		}
	}
	return join("\n\n", text, x.locale.say("facts_more_sessions", number(left), code("/open", uncut)))
}
