package channels

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

const (
	maxLines = 25
	// mostEvents is how many of the log's matching rows /audit looks at.
	mostEvents = 200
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
		if i == maxLines || longer.styled() > maxStyled || !x.format.fits(longer, spare) {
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

// memberMayList is adminMayList for a listing in which a member sees what is their own.
func (x invocation) memberMayList(ctx context.Context, action string) (*store.Roster, error) {
	role, err := x.Admin.RoleOf(ctx, x.From)
	switch {
	case err != nil:
	case role == roles.Member:
		err = x.mayList(ctx)
	default:
		err = x.adminMayList(ctx, action)
	}
	return x.DB.Roster(), err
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
		line := join(" · ", person(Name, m.Person), nameOf(x.locale, roleNames, m.Role))
		if m.Mapped {
			line = join(" · ", line, x.locale.say("mapped"))
		}
		lines = append(lines, line)
	}
	return x.listOr("no_people", lines)
}

// grantsFor lists the grants that someone may revoke: all for an admin, and those that a member gave.
func grantsFor(ctx context.Context, db *store.DB, roster *store.Roster, who call.Person) ([]store.Grant, error) {
	role := roster.RoleOf(who)
	if !role.AtLeast(roles.Member) {
		return nil, nil
	}
	grants, err := db.Grants(ctx)
	return slices.DeleteFunc(grants, func(g store.Grant) bool { return role != roles.Admin && g.Giver != who }), err
}

func (x invocation) grants(ctx context.Context, _ []string) (Response, error) {
	roster, err := x.memberMayList(ctx, "list grants")
	if err != nil {
		return Response{}, err
	}
	grants, err := grantsFor(ctx, x.DB, roster, x.From)
	if err != nil {
		return Response{}, err
	}
	var lines []Text
	wanted := x.asTyped()
	for _, g := range grants {
		if line := x.locale.grant(g); x.shows(g.Channel) && holds(line.String(), wanted) {
			lines = append(lines, line)
		}
	}
	if lines == nil && wanted != "" {
		return Response{}, gate.ErrNotFound
	}
	return x.listOr("no_grants", lines)
}

// grant says what a grant covers, where it holds and where it came from.
func (l locale) grant(g store.Grant) Text {
	const coversLimit = 450 // more than a stored call and its directory take
	about := func(id, value string) Text {
		if value == "" {
			return nil
		}
		return l.say(id, code(value, 2*subjectLimit))
	}
	covers := code(g.Tool, subjectLimit)
	if g.Covers != "" {
		covers = code(Line(g.Tool, subjectLimit)+": "+g.Covers, coversLimit)
	}
	kind := "grant_" + string(g.Kind)
	if g.Kind == call.AnswerSession && call.LookupTool(g.Tool).Kind == call.Shell {
		kind = "grant_session_shell"
	}
	scope := []Text{about("agent", g.Agent), about("in_project", g.Project), about("in_session", g.Session)}
	if g.Requester != "" {
		scope = append(scope, l.say("for", person(Name, g.Requester)))
	}
	if g.Leaving {
		scope = append(scope, l.say("grant_leaving").bold())
	}
	return join("\n",
		join(" · ", code(g.ID, uncut), l.say(kind, covers)),
		join(" · ", scope...),
		join(" · ", l.say("grant", person(Name, g.Giver), date(g.ExpiresAt)), about("on_request", g.Request)))
}

func summary(tool, subject string) Text {
	switch {
	case tool == "":
		return nil
	case subject == "":
		return code(tool, subjectLimit)
	}
	return Text{{Style: Code, Text: Line(tool, subjectLimit) + ": " + SubjectEnds(tool, subject, subjectLimit)}}
}

func (x invocation) audit(ctx context.Context, args []string) (Response, error) {
	if err := x.adminMayList(ctx, "read the audit log"); err != nil {
		return Response{}, err
	}
	count, query := 10, audit.ParseQuery(x.asTyped())
	if n, err := strconv.Atoi(strings.Join(args, " ")); err == nil {
		count, query = n, audit.Query{}
	}
	if count < 1 {
		return Response{}, errUsage
	}
	filter, err := query.Filter(time.UTC)
	if err != nil {
		return x.tell("bad_search", x.locale.searchFault(err))
	}
	filter.Limit = min(count, mostEvents)
	if !x.Private {
		filter.Limit = mostEvents // other chats' events are dropped below
	}
	events, _, err := x.DB.Events(ctx, filter)
	if err != nil {
		return Response{}, err
	}
	var lines []Text
	hidden := false
	for _, e := range events {
		switch {
		case len(lines) == count:
		case x.shows(e.Channel) && (x.Private || e.Channel != "" || e.Tool == ""):
			lines = append(lines, x.locale.event(e))
		default: // an event about a call that names no channel may be another team's
			hidden = true
		}
	}
	if hidden {
		lines = append(lines, x.locale.say("rest_in_private"))
	}
	return x.listOr("no_events", lines)
}

// searchFault says which part of a search is wrong, and how to write it.
func (l locale) searchFault(err error) Text {
	examples := map[string]string{"person": "person:telegram:42", "event": "event:firewall_block", "day": "day:today, day:yesterday, day:2027-01-31"}
	if bad, ok := errors.AsType[*audit.FieldError](err); ok && examples[bad.Field] != "" {
		return join(" · ", code(bad.Text, subjectLimit), l.say("bad_search_"+bad.Field, code(examples[bad.Field], uncut)))
	}
	return l.say("bad_search_text")
}

// event says what happened and who did it, and below that to which call.
func (l locale) event(e audit.Event) Text {
	facts := []Text{date(e.Time), nameOf(l, eventNames, e.Event)}
	if e.Agent != "" {
		facts = append(facts, l.say("agent", code(e.Agent, subjectLimit)))
	}
	if len(e.Approvers) > 1 {
		facts = append(facts, l.say("by", listed(Name, e.Approvers, maxVoters)))
	} else if who := cmp.Or(e.Approver, e.Actor); who != "" {
		facts = append(facts, l.say("by", person(Name, who)))
	} else if e.By != "" {
		facts = append(facts, l.say("by", nameOf(l, causeNames, e.By)))
	}
	if e.Requester != "" {
		facts = append(facts, l.say("for", person(Name, e.Requester)))
	}
	// On an event about an agent, the person is only its owner.
	if e.Person != "" && e.Person != e.Actor && e.Agent == "" {
		facts = append(facts, l.say("about", person(Name, e.Person)))
	}
	if e.Count > 1 {
		facts = append(facts, join("", plain("×"), number(e.Count)))
	}
	what := summary(e.Tool, e.Summary)
	if e.Call != nil {
		what = summary(e.Tool, heading(*e.Call).Subject)
	}
	if e.Code != "" {
		what = join(" · ", code(e.Code, uncut), what)
	}
	return join("\n", join(" · ", facts...), what)
}
