package channels

import (
	"context"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/store"
)

// Suggestion is a value that an argument could take.
type Suggestion struct{ Label, Value string }

// suggester lists the values that someone is entitled to see.
type suggester func(context.Context, *store.DB, *store.Roster, call.Person, locale) ([]Suggestion, error)

// Completes reports whether Complete has suggestions for the argument.
func (a Arg) Completes() bool { return a.suggest != nil }

// Complete suggests values for an argument that is being typed. Any failure gives none.
func (r *Receiver) Complete(ctx context.Context, who call.Person, chat call.Chat, command, arg, typed string) []Suggestion {
	c, _, _ := findCommand("/" + command)
	i := slices.IndexFunc(c.Args, func(a Arg) bool { return a.Name == arg && a.Completes() })
	if i < 0 || overLimit(ctx, r.Config, who) || r.Admin.SyncRoles(ctx, gate.RoleMaxAge, who) != nil {
		return nil
	}
	roster, err := r.DB.Refresh(ctx)
	if err != nil {
		return nil
	}
	all, _ := c.Args[i].suggest(ctx, r.DB, roster, who, r.renderer.locale(ctx, chat))
	return slices.DeleteFunc(all, func(s Suggestion) bool { return !holds(s.Label, typed) })
}

// holds is a literal search in any letter case.
func holds(text, part string) bool {
	return strings.Contains(audit.Fold(text), audit.Fold(strings.TrimSpace(part)))
}

func suggestAgents(_ context.Context, _ *store.DB, roster *store.Roster, who call.Person, _ locale) (all []Suggestion, _ error) {
	for _, agent := range agentsFor(roster, who) {
		all = append(all, Suggestion{Label: agent.Name, Value: agent.Name})
	}
	return all, nil
}

func suggestGrants(ctx context.Context, db *store.DB, roster *store.Roster, who call.Person, l locale) (all []Suggestion, _ error) {
	grants, err := grantsFor(ctx, db, roster, who)
	for _, g := range grants {
		all = append(all, Suggestion{Label: join(" · ", plain(g.ID), plain(g.Agent), nameOf(l, answerNames, g.Kind), summary(g.Tool, g.Covers)).String(), Value: g.ID})
	}
	return all, err
}
