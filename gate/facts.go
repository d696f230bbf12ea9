package gate

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/facts"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/redact"
	"github.com/elfbot/elfbot/store"
)

const (
	// closingLines is how many facts of each kind a closing message keeps.
	closingLines = 10
	// closingSearch bounds the search for where a closing message's facts start, so that the hook's few seconds are enough.
	closingSearch = 700 * time.Millisecond
)

// ReportChanges logs what a checkpoint has seen a session change.
func (g *Gate) ReportChanges(ctx context.Context, caller Caller, report call.ChangeReport) (err error) {
	a := &asking{caller: caller, rules: g.cfg.Rules()}
	if a.call, err = report.Clean(); err != nil {
		return Errorf(ErrInvalid, "%v", err)
	}
	if excess := g.cfg.Limits.Report(ctx, caller.Agent); excess != nil {
		return Errorf(ErrTooMany, "%s", excess.Reason)
	}
	roster, err := g.db.Refresh(ctx)
	if err != nil {
		return err
	}
	if err := g.checkAgentMayAsk(ctx, a, roster); err != nil {
		return err
	}
	changes := report.Map(redact.Text)
	return g.db.Record(ctx, audit.Event{Event: audit.ChangesReported, Severity: audit.Info, Agent: caller.Agent, Detail: audit.Detail{
		Changes: &changes, Summary: facts.Summary(changes), Workspace: redact.Text(report.Workspace),
		Session: sessionName(a.call.Session), Requester: a.call.Requester, Channel: g.route(ctx, a).Channel().String(),
	}})
}

// SessionFacts is what one session did.
type SessionFacts struct {
	// Latest holds the session's agent and its last call, which say whose it is.
	Latest store.Request
	call.Facts
}

// tally adds up the rows that the filter selects and keep accepts, for each session. The one that was active last comes first.
func (g *Gate) tally(ctx context.Context, f audit.Filter, lines int, keep func(audit.Event) bool) ([]SessionFacts, error) {
	type session struct {
		facts.Tally
		latest store.Request
		last   int64
	}
	byName := map[[2]string]*session{}
	f.Forward = true
	for e, err := range g.db.Search(ctx, f) {
		if err != nil {
			return nil, err
		}
		if e.Agent == "" || e.Changes == nil && (e.Tool == "" || e.Request == "") || !keep(e) {
			continue
		}
		name := [2]string{e.Agent, e.SessionName()}
		if byName[name] == nil {
			byName[name] = &session{latest: store.Request{Agent: e.Agent, Call: call.Request{Session: e.SessionName(), Workspace: e.Workspace}}}
		}
		s := byName[name]
		s.Add(e)
		if s.last = e.Seq; e.Call != nil && (e.Notice == "" || s.latest.Call.Tool == "") {
			s.latest.Call = *e.Call
			s.latest.Call.Input = nil
		}
	}
	var all []SessionFacts
	for _, s := range byName {
		found := SessionFacts{Latest: s.latest, Facts: s.Facts(lines)}
		if found.Through = s.last; found.Calls+len(found.Lists) > 0 {
			all = append(all, found)
		}
	}
	slices.SortFunc(all, func(a, b SessionFacts) int { return cmp.Compare(b.Through, a.Through) })
	return all, nil
}

// Facts says what each session did in the rows that the filter selects, with so many lines of each kind.
func (g *Gate) Facts(ctx context.Context, f audit.Filter, lines int) ([]SessionFacts, error) {
	return g.tally(ctx, f, lines, func(audit.Event) bool { return true })
}

// addFacts adds to a closing message what its session has done in its chat since the last one, within the longest time away.
// A failure or a session's end gets them too, if there are any.
func (g *Gate) addFacts(ctx context.Context, a *asking, kind call.NoticeKind) error {
	channelOf, here := g.channelFinder(ctx, a.roster), g.route(ctx, a).Channel()
	own := func(e audit.Event) bool { return e.SessionName() == a.masked.Session && channelOf(e) == here }
	f := audit.Filter{Agent: a.caller.Agent, Session: a.masked.Session, Since: time.Now().Add(-settings.MaxTimeout)}
	after, partial := g.lastClosing(ctx, f, own)
	var found call.Facts
	if f.After = after; after >= 0 {
		sessions, err := g.tally(ctx, f, closingLines, own)
		if err != nil {
			return err
		}
		for _, s := range sessions {
			found = s.Facts
		}
	}
	if found.Partial = partial; kind != call.NoticeClosing && found.Lists == nil {
		return nil
	}
	return a.masked.Input.SetFacts(found)
}

// lastClosing returns the row after which a session has facts that no closing message has told; -1 if it has no rows.
// If the search fails or takes too long, that is the earliest that it found.
func (g *Gate) lastClosing(ctx context.Context, f audit.Filter, own func(audit.Event) bool) (after int64, partial bool) {
	ctx, cancel := context.WithTimeout(ctx, closingSearch)
	defer cancel()
	after = -1
	for e, err := range g.db.Search(ctx, f) {
		switch {
		case err != nil:
			return after, true
		case !own(e):
		case e.Notice.EndsTurn() && e.Call != nil:
			// Rows can come between the reading of its facts and its own row.
			if told, _ := e.Call.Input.TakeFacts(); told != nil && told.Through > 0 {
				return told.Through, false
			}
			return e.Seq, false
		default:
			after = e.Seq - 1
		}
	}
	return after, false
}

// channelFinder returns a function that gives the channel of an event's call: where it was put to people, or else would have been.
func (g *Gate) channelFinder(ctx context.Context, roster *store.Roster) func(audit.Event) call.Chat {
	routed := map[[2]string]call.Chat{}
	return func(e audit.Event) (channel call.Chat) {
		if e.Channel != "" && channel.UnmarshalText([]byte(e.Channel)) == nil {
			return roster.Current(channel)
		}
		key := [2]string{e.Agent}
		if e.Call != nil {
			key[1] = e.Call.Chat
		} else if e.Result != nil { // it follows its call's
			if ending, err := g.db.Ending(ctx, e.Request); err == nil && ending.Call != nil {
				key[1] = ending.Call.Chat
			}
		}
		channel, known := routed[key]
		if agent := roster.Agent(e.Agent); !known && agent != nil {
			a := &asking{}
			a.agent = withChats(roster, *agent)
			if named, err := call.ParseChat(key[1]); err == nil {
				a.named = roster.Current(named)
			}
			channel = g.route(ctx, a).Channel()
			routed[key] = channel
		}
		return channel
	}
}

// AwaySince is when someone went away, if they have not said that they are back. Prolonging it does not move that, and nor does its running out.
func (g *Gate) AwaySince(ctx context.Context, who call.Person) (since time.Time, err error) {
	var events []audit.Event
	for _, kind := range []audit.Kind{audit.AwayStarted, audit.AwayEnded} {
		page, _, err := g.db.Events(ctx, audit.Filter{Event: kind, Since: time.Now().Add(-2 * settings.MaxTimeout), Limit: 1000})
		if err != nil {
			return since, err
		}
		events = append(events, slices.DeleteFunc(page, func(e audit.Event) bool { return e.Actor != who })...)
	}
	slices.SortFunc(events, func(a, b audit.Event) int { return cmp.Compare(b.Seq, a.Seq) })
	for _, e := range events {
		until, _ := time.Parse("until "+time.RFC3339, e.Reason)
		if e.Event == audit.AwayEnded || until.Before(since) {
			break
		}
		since = e.Time
	}
	return since, nil
}

// Missed says what each session has done since a moment, as far as someone may be told in a chat. A group is told of its own
// sessions that are for them to answer. In private, an admin is told of all, and a member also of those that are theirs.
func (g *Gate) Missed(ctx context.Context, who call.Person, chat call.Chat, private bool, since time.Time, lines int) ([]SessionFacts, error) {
	roster, err := g.db.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	channelOf, someone, rules := g.channelFinder(ctx, roster), roster.Someone(who), g.cfg.Rules().Accepted()
	return g.tally(ctx, audit.Filter{Since: since}, lines, func(e audit.Event) bool {
		agent := roster.Agent(e.Agent)
		switch {
		case private && someone.Role == roles.Admin:
			return true
		case agent == nil:
			return false
		case private && (agent.Owner == who || e.Requester == who):
			return true
		}
		return channelOf(e) == chat.Channel() && rules.AgentPanel(panelOf(*agent, e.Requester)).MayDeny(someone)
	})
}
