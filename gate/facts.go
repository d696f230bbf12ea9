package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
)

// mostBlocked is how many blocked calls a closing message lists.
const mostBlocked = 10

// addFacts adds to a closing message, as "blocked", what was refused in its session since the last one.
func (g *Gate) addFacts(ctx context.Context, a *asking) error {
	var blocked []audit.Event
	var since int64
	for _, kind := range []audit.Kind{audit.NoticeSent, audit.FirewallBlock, audit.CommandBlocked, audit.GuardianReview, audit.PermissionDenied} {
		events, _, err := g.db.Events(ctx, audit.Filter{Agent: a.caller.Agent, Event: kind, After: since, Limit: 200})
		if err != nil {
			return err
		}
		for _, e := range events {
			switch {
			case e.Call == nil || e.Call.Session != a.masked.Session:
			case e.Notice == call.NoticeClosing:
				since = max(since, e.Seq)
			case slices.Contains([]call.Cause{call.ByFirewall, call.ByGuardian, call.ByRule, call.ByMode}, e.By):
				blocked = append(blocked, e)
			}
		}
	}
	slices.SortFunc(blocked, func(a, b audit.Event) int { return cmp.Compare(a.Seq, b.Seq) })
	var lines []string
	for _, e := range blocked {
		if line := e.Tool + ": " + e.Summary + " (" + cmp.Or(e.Rule, string(e.By)) + ")"; !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if len(lines) > mostBlocked {
		lines = append(lines[:mostBlocked], fmt.Sprintf("+%d", len(lines)-mostBlocked))
	}
	var err error
	if lines != nil {
		a.masked.Input["blocked"], err = json.Marshal(lines)
	}
	return err
}
