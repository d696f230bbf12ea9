package policy

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/redact"
)

// Suggestion is an allow rule with the evidence for it.
type Suggestion struct {
	Agent string // empty: the log has only one agent
	Rule  string
	Saves int // prompts that it would have spared
}

// Suggest proposes allow rules for calls that people approved at least so many
// times and that the policy would still ask about. A rule that touches any call
// that a person denied is left out. Members' calls are no evidence, since a plain rule does not cover them.
func (p *Policy) Suggest(events iter.Seq2[audit.Event, error], atLeast int) ([]Suggestion, error) {
	approvals, agents := map[Suggestion]int{}, map[string]bool{}
	var denied []*Assessment
	for e, err := range events {
		if err != nil {
			return nil, err
		}
		if e.Call == nil {
			continue
		}
		if agents[e.Agent] = true; e.By != call.ByHuman {
			continue
		}
		a := p.Assess(e.Agent, *e.Call)
		if e.Decision == call.Deny {
			denied = append(denied, a)
		} else if text := a.narrowRule(); text != "" && e.Role != roles.Member && !e.Risk.AtLeast(call.RiskHigh) && a.Decide(Facts{Mode: e.Mode, Role: e.Role}).Grantable {
			approvals[Suggestion{Agent: e.Agent, Rule: text}]++
		}
	}
	var all []Suggestion
	for s, count := range approvals {
		r, err := parseRule(s.Rule)
		if err != nil || count < atLeast || slices.ContainsFunc(denied, func(a *Assessment) bool { return a.touches(r) != no }) {
			continue
		}
		if s.Saves = count; len(agents) == 1 {
			s.Agent = ""
		}
		all = append(all, s)
	}
	slices.SortFunc(all, func(a, b Suggestion) int {
		return cmp.Or(b.Saves-a.Saves, cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Agent, b.Agent))
	})
	return all, nil
}

// narrowRule is the rule to propose for a call; empty if none is both narrow and enough to allow it.
func (a *Assessment) narrowRule() string {
	if a.Firewall.Verdict != firewall.Pass {
		return ""
	}
	text, e := "", a.Firewall.Effects
	switch command := strings.TrimSpace(a.req.Command()); {
	case a.Pattern() != "":
		text = a.Tool.Name + "(" + a.Pattern() + ")"
	case a.Tool.Kind == call.Shell:
		// Spelled out, a command allows nothing else, unless it reads its input or its text is not all there.
		bare := slices.ContainsFunc(e.Commands, func(c effect.Command) bool { return c.Open && len(c.Words) < 2 })
		if !bare && len(command) <= 120 && !strings.ContainsAny(command, "*$`\n") && !strings.Contains(command, redact.Mask) && audit.Visible(command) == command {
			text = a.Tool.Name + "(" + command + ")"
		}
	case a.Tool.Kind == call.EditFile && len(e.Accesses) > 0:
		if rest, inside := e.Site.InWorkspace(e.Accesses[0].Path); inside && plainWord(rest) && rest[0] != '.' {
			if text = "Edit(./" + rest + ")"; strings.Contains(rest, "/") {
				text = "Edit(" + path.Dir(rest) + "/**)"
			}
		}
	case strings.HasPrefix(a.Tool.Name, "mcp__") && strings.Count(a.Tool.Name, "__") > 1 && !strings.Contains(a.Tool.Name, "*") && !runsCode(a):
		text = a.Tool.Name
	}
	r, err := parseRule(text)
	if _, allowed := a.allowedBy([]rule{r}, false); err != nil || !allowed {
		return ""
	}
	return text
}

// runsCode reports whether a tool looks like a shell or an interpreter under another name.
func runsCode(a *Assessment) bool {
	names := strings.ToLower(a.Tool.Name + " " + strings.Join(a.req.Input.Keys(), " "))
	return slices.ContainsFunc(strings.Fields("shell bash exec eval command cmd script code sql python terminal run"), func(word string) bool {
		return strings.Contains(names, word)
	})
}

// PrintSuggestions writes YAML to paste into elfbot.yaml.
func PrintSuggestions(w io.Writer, all []Suggestion) error {
	if len(all) == 0 {
		_, err := fmt.Fprintln(w, "# Nothing to suggest: no call has been approved often enough, and never denied.")
		return err
	}
	var out strings.Builder
	out.WriteString("# Read each rule, then merge those that you want into elfbot.yaml.\n")
	byAgent := map[string][]Suggestion{}
	for _, s := range all {
		byAgent[s.Agent] = append(byAgent[s.Agent], s)
	}
	if byAgent[""] == nil {
		out.WriteString("agents:\n")
	}
	for _, agent := range slices.Sorted(maps.Keys(byAgent)) {
		indent := ""
		if agent != "" {
			indent = "    "
			fmt.Fprintf(&out, "  %s:\n", strconv.Quote(agent))
		}
		fmt.Fprintf(&out, "%srules:\n%[1]s  allow:\n", indent)
		for _, s := range byAgent[agent] {
			fmt.Fprintf(&out, "%s    - %s # would have saved %s\n", indent, strconv.Quote(s.Rule), plural(s.Saves, "prompt"))
		}
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
