package web

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/store"
)

// prompts is how many requests were put to people, and why.
type prompts struct {
	Total   int
	Reasons []reason // the commonest first
}

type reason struct {
	Why      call.Cause // empty in rows from before it was logged
	Count    int
	Commonly []count // rules, or else tools
}

type count struct {
	Name  string
	Count int
}

// forPerson is the reason for questions and plans, which no setting could spare.
const forPerson call.Cause = "question"

func countPrompts(counts map[store.Tally]int) (p prompts) {
	byWhy := map[call.Cause]map[string]int{}
	for t, n := range counts {
		if t.Event != audit.PermissionRequested {
			continue
		}
		if t.By == call.ByMode && call.LookupTool(t.Tool).Kind == call.ForPerson {
			t.By = forPerson
		}
		if byWhy[t.By] == nil {
			byWhy[t.By] = map[string]int{}
		}
		byWhy[t.By][cmp.Or(t.Rule, t.Tool)] += n
	}
	for _, why := range slices.Sorted(maps.Keys(byWhy)) {
		r := reason{Why: why}
		for name, n := range byWhy[why] {
			r.Count, r.Commonly = r.Count+n, append(r.Commonly, count{name, n})
		}
		slices.SortFunc(r.Commonly, func(a, b count) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Name, b.Name)) })
		r.Commonly = r.Commonly[:min(len(r.Commonly), 5)]
		p.Total, p.Reasons = p.Total+r.Count, append(p.Reasons, r)
	}
	slices.SortStableFunc(p.Reasons, func(a, b reason) int { return b.Count - a.Count })
	return p
}

// suggest shows what `elfbot suggest` prints.
func (s *site) suggest(w http.ResponseWriter, r *http.Request, v visitor) error {
	const approvals = 3
	// Only people's answers are evidence. The other agents are named too, so that no rule for one is proposed for all.
	evidence := func(yield func(audit.Event, error) bool) {
		for _, agent := range s.DB.Roster().Agents {
			if !yield(audit.Event{Agent: agent.Name, Detail: audit.Detail{Call: &call.Request{}}}, nil) {
				return
			}
		}
		s.DB.Search(r.Context(), audit.Filter{By: call.ByHuman})(yield)
	}
	suggestions, err := s.Policy().Suggest(evidence, approvals)
	if err != nil {
		return err
	}
	var yaml strings.Builder
	if err := policy.PrintSuggestions(&yaml, suggestions); err != nil {
		return err
	}
	return show(s, w, r, v, http.StatusOK, "suggest", "Log", yaml.String())
}
