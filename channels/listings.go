package channels

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

const (
	maxLines = 25
	// maxStyled is under the number of spans that Telegram formats. Past it, other people's text would lose its marks.
	maxStyled = 96
)

// list holds as many lines as fit, and counts the rest.
func (x exchange) list(lines []Text) Response {
	if x.format.Limit == 0 {
		return Response{Text: join("\n", lines...)}
	}
	const spare = 40
	var text Text
	for i, line := range lines {
		longer := join("\n", text, line)
		styled := slices.DeleteFunc(slices.Clone(longer), func(s Span) bool { return s.Style == Plain || s.Style == Name })
		if i == maxLines || len(styled) > maxStyled || !x.format.fits(longer, spare) {
			return Response{Text: join("\n", text, x.locale.say("more", number(len(lines)-i)))}
		}
		text = longer
	}
	return Response{Text: text}
}

func (x invocation) listOr(empty string, lines []Text) (Response, error) {
	if len(lines) == 0 {
		return x.tell(empty)
	}
	return x.list(lines), nil
}

// mayList refuses a listing where strangers could read it.
func (x invocation) mayList(ctx context.Context) error {
	if x.Private {
		return nil
	}
	served, err := x.Gate.Serves(ctx, x.Chat.Channel())
	if err == nil && !served {
		return errNotHere
	}
	return err
}

func (x invocation) adminMayList(ctx context.Context, action string) error {
	if err := x.Admin.Authorize(ctx, x.From, action); err != nil {
		return err
	}
	return x.mayList(ctx)
}

// shows reports whether a record of that channel belongs in the response: a group sees only its own.
func (x invocation) shows(channel string) bool {
	return x.Private || channel == "" || channel == x.Chat.Channel().String()
}

func (l locale) promptLines(prompts []store.Prompt) []Text {
	var lines []Text
	listed := map[string]bool{}
	for _, p := range prompts {
		if r := p.Request; r.Open() && !listed[r.ID] {
			listed[r.ID] = true
			lines = append(lines, l.pending(r))
		}
	}
	return lines
}

func (x invocation) pending(ctx context.Context, _ []string) (Response, error) {
	role, err := x.Admin.RoleOf(ctx, x.From)
	if err != nil {
		return Response{}, err
	}
	if !role.AtLeast(roles.Member) {
		return x.tell("members_only")
	}
	var prompts []store.Prompt
	if role == roles.Admin && x.Private {
		prompts, err = x.DB.OpenPrompts(ctx)
	} else {
		prompts, err = x.DB.PromptsIn(ctx, x.Chat.Channel(), time.Now())
	}
	if err != nil {
		return Response{}, err
	}
	return x.listOr("nothing_open", x.locale.promptLines(prompts))
}

func (x invocation) people(ctx context.Context, _ []string) (Response, error) {
	if err := x.adminMayList(ctx, "list people"); err != nil {
		return Response{}, err
	}
	roster, err := x.DB.Refresh(ctx)
	if err != nil {
		return Response{}, err
	}
	var lines []Text
	for _, m := range roster.People {
		line := join(" · ", person(Name, m.Person), plain(string(m.Role)))
		if m.Mapped {
			line = join(" · ", line, x.locale.say("mapped"))
		}
		lines = append(lines, line)
	}
	return x.listOr("no_people", lines)
}

func (x invocation) grants(ctx context.Context, _ []string) (Response, error) {
	role, err := x.Admin.RoleOf(ctx, x.From)
	if err != nil {
		return Response{}, err
	}
	// A member sees the grants that they gave, since they may revoke those.
	if role == roles.Member {
		err = x.mayList(ctx)
	} else {
		err = x.adminMayList(ctx, "list grants")
	}
	if err != nil {
		return Response{}, err
	}
	grants, err := x.DB.Grants(ctx)
	if err != nil {
		return Response{}, err
	}
	var lines []Text
	for _, g := range grants {
		if !x.shows(g.Channel) || role != roles.Admin && g.Giver != x.From {
			continue
		}
		lines = append(lines, join(" · ", code(g.ID, uncut), plain(string(g.Kind)), summary(g.Tool, g.Covers),
			x.locale.say("grant", person(Name, g.Giver), date(g.ExpiresAt))))
	}
	return x.listOr("no_grants", lines)
}

func summary(tool, subject string) Text {
	switch {
	case tool == "":
		return nil
	case subject == "":
		return code(tool, subjectLimit)
	}
	return code(Line(tool, subjectLimit)+": "+Ends(subject, subjectLimit), uncut)
}

func (x invocation) audit(ctx context.Context, args []string) (Response, error) {
	if err := x.adminMayList(ctx, "read the audit log"); err != nil {
		return Response{}, err
	}
	count := 10
	if len(args) > 0 {
		var err error
		count, err = strconv.Atoi(args[0])
		if err != nil || count < 1 {
			return Response{}, errUsage
		}
	}
	events, _, err := x.DB.Events(ctx, audit.Filter{})
	if err != nil {
		return Response{}, err
	}
	// An event about a call that names no channel may be another team's.
	events = slices.DeleteFunc(events, func(e audit.Event) bool {
		return !x.shows(e.Channel) || !x.Private && e.Channel == "" && e.Tool != ""
	})
	var lines []Text
	for _, e := range events[:min(count, len(events))] {
		who := e.Approver
		if who == "" {
			who = e.Person
		}
		line := join(" · ", date(e.Time), code(string(e.Event), uncut), summary(e.Tool, e.Summary))
		if who != "" {
			line = join(" · ", line, person(Name, who))
		} else if e.By != "" {
			line = join(" · ", line, code(string(e.By), uncut))
		}
		lines = append(lines, line)
	}
	return x.listOr("no_events", lines)
}
