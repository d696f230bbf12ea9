package gate

import (
	"slices"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/store"
)

// ErrNoneTicked refuses to send a choice of nothing.
var ErrNoneTicked = Errorf(ErrNotOffered, "no option has been chosen")

func inOrder(options []int) []int { return slices.Compact(slices.Sorted(slices.Values(options))) }

// checkOptions says why a request does not take the answer's options.
func checkOptions(r store.Request, a Answer) error {
	count := len(r.Call.Options())
	switch bad := slices.IndexFunc(a.Options, func(n int) bool { return n < 1 || n > count }); {
	case bad >= 0:
		return Errorf(ErrNotOffered, "there is no option %d", a.Options[bad])
	case (len(a.Options) > 1 || a.Send || a.Tick != "") && !r.Call.TakesSeveral():
		return Errorf(ErrNotOffered, "only one option may be chosen")
	case (a.Send || a.Tick != "") && len(a.Options) == 0:
		return ErrNoneTicked
	}
	return nil
}

// tick adds an option to the person's own choice, or takes it out. A tap that comes twice counts once.
func (g *Gate) tick(tx *store.Tx, r *store.Request, a Answer) {
	all, option := slices.Clone(r.Terms.Ticks), a.Options[0]
	i := slices.IndexFunc(all, func(t store.Ticks) bool { return t.By == a.From })
	if i < 0 {
		i, all = len(all), append(all, store.Ticks{By: a.From})
	}
	own := &all[i]
	if own.LastTap == a.Tick {
		return
	}
	if own.LastTap, own.Options = a.Tick, slices.Clone(own.Options); slices.Contains(own.Options, option) {
		own.Options = slices.DeleteFunc(own.Options, func(n int) bool { return n == option })
	} else {
		own.Options = inOrder(append(own.Options, option))
	}
	r.Terms.Ticks = all
	tx.AmendTerms(r, true)
	g.redraw(tx, *r)
}

// dropSentTicks forgets a person's ticks if their answer holds them all. The prompt goes on showing any others, as not sent.
func dropSentTicks(tx *store.Tx, r *store.Request, who call.Person, sent []int) {
	ticked := r.Terms.TickedBy(who)
	if len(ticked) > 0 && !slices.ContainsFunc(ticked, func(n int) bool { return !slices.Contains(sent, n) }) {
		r.Terms.Ticks = slices.DeleteFunc(slices.Clone(r.Terms.Ticks), func(t store.Ticks) bool { return t.By == who })
		tx.AmendTerms(r, false)
	}
}
