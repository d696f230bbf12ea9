package policy

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/invisible"
)

// Shift is a way in which a request's fate would change. The gravest come first.
type Shift int

// The shifts.
const (
	DeniedNowAllowed Shift = iota
	RefusedNowAllowed
	RefusedNowAsked
	AskedNowAllowed
	NowRefused
	AllowedNowAsked
)

func (s Shift) String() string {
	return [...]string{
		"Denied by a person, and would now be allowed", "Refused, and would now be allowed", "Refused, and would now be put to a person",
		"Needed a person, and would now be allowed", "Would now be refused", "Allowed, and would now be put to a person",
	}[s]
}

// Change is one call whose fate would change.
type Change struct {
	Shift Shift
	Agent string
	Call  string // the tool and its summary
	Cause string // the rule or the mode that would decide
}

// Replayed is what a policy would have made of the log.
type Replayed struct {
	Requests int
	Changes  map[Change]int // with how often each occurs
}

// Replay runs logged requests through the policy, each in its logged mode unless
// modes gives its agent another. The guardian and grants are not consulted.
func (p *Policy) Replay(events iter.Seq2[audit.Event, error], modes map[string]call.Mode) (Replayed, error) {
	result := Replayed{Changes: map[Change]int{}}
	for e, err := range events {
		if err != nil {
			return Replayed{}, err
		}
		was, ok := ruledAs(e)
		if !ok {
			continue
		}
		result.Requests++
		mode := cmp.Or(modes[e.Agent], e.Mode)
		if e.Call.Mode != "" && mode.AtLeast(e.Call.Mode) {
			mode = e.Call.Mode
		}
		now := p.Assess(e.Agent, *e.Call).Decide(Facts{Mode: mode, Role: e.Role})
		if now.Outcome == was {
			continue
		}
		change := Change{Shift: shift(e, was, now.Outcome), Agent: e.Agent, Call: e.Tool + ": " + e.Summary, Cause: cmp.Or(now.Rule, string(mode)+" mode")}
		if now.By == call.ByRole {
			change.Cause = "the requester's role"
		}
		if e.Risk.AtLeast(call.RiskHigh) && now.Outcome == call.Allow {
			change.Cause += "; the guardian rated it " + string(e.Risk) + " and may still ask"
		}
		result.Changes[change]++
	}
	return result, nil
}

// ruledAs is what the policy of the day made of a request. It is not known if something else stopped the request first.
func ruledAs(e audit.Event) (call.Outcome, bool) {
	switch e.By {
	case call.ByMode, call.ByRule, call.ByFirewall, call.ByRole:
		return e.Decision, e.Call != nil
	case call.ByHuman, call.ByGrant, call.ByTimeout, call.ByUndeliverable, call.ByCancelled, call.ByCapacity:
		return call.Pending, e.Call != nil && e.Agent != "" // elfbot's own requests have no agent
	default:
		return "", false
	}
}

func shift(e audit.Event, was, now call.Outcome) Shift {
	switch {
	case now == call.Deny:
		return NowRefused
	case now == call.Pending && was == call.Deny:
		return RefusedNowAsked
	case now == call.Pending:
		return AllowedNowAsked
	case was == call.Deny:
		return RefusedNowAllowed
	case e.By == call.ByHuman && e.Decision == call.Deny:
		return DeniedNowAllowed
	}
	return AskedNowAllowed
}

// Print lists the changes, the gravest first.
func (r Replayed) Print(w io.Writer) error {
	changes := slices.SortedFunc(maps.Keys(r.Changes), func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Shift, b.Shift), r.Changes[b]-r.Changes[a], cmp.Compare(a.Call, b.Call), cmp.Compare(a.Agent+a.Cause, b.Agent+b.Cause))
	})
	var out strings.Builder
	total := 0
	for i, c := range changes {
		if i == 0 || c.Shift != changes[i-1].Shift {
			fmt.Fprintf(&out, "%s%s:\n", strings.Repeat("\n", min(i, 1)), c.Shift)
		}
		fmt.Fprintf(&out, "%6d  %s\n", r.Changes[c], invisible.EscapeLine(c.Call+"  (agent "+c.Agent+"; "+c.Cause+")"))
		total += r.Changes[c]
	}
	fmt.Fprintf(&out, "%s%d of %s would change.\n", strings.Repeat("\n", min(total, 1)), total, plural(r.Requests, "request"))
	_, err := io.WriteString(w, out.String())
	return err
}
