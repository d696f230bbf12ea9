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
	"github.com/elfbot/elfbot/internal/invisible"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/shell"
	"github.com/elfbot/elfbot/security/redact"
)

// Suggestion is an allow rule, or a mode, with the evidence for it.
type Suggestion struct {
	Agent string // empty: the log has only one agent
	Rule  string
	Mode  call.Mode // in place of a rule
	Saves int       // prompts that it would have spared; a rule may need others of the list for that
}

// suggestedModes are those that still keep the project's code from running unconfined.
var suggestedModes = []call.Mode{call.ModeAcceptEdits, call.ModeWorkspace, call.ModeSandboxed}

// Suggest proposes what would spare the prompts that people approved at least so many times. It proposes
// nothing that matches a call that a person denied, or an act on another machine. Members' calls are no evidence.
func (p *Policy) Suggest(events iter.Seq2[audit.Event, error], atLeast int) ([]Suggestion, error) {
	ev := evidence{needed: map[Suggestion]*need{}, denied: map[string][]*Assessment{}, agents: map[string]bool{}, modes: map[Suggestion]int{}}
	for e, err := range events {
		if err != nil {
			return nil, err
		}
		if e.Call == nil || e.Agent == "" { // one of elfbot's own requests is no evidence
			continue
		}
		ev.agents[e.Agent] = true
		if e.By == call.ByHuman {
			ev.add(e, p.Assess(e.Agent, *e.Call))
		}
	}
	all := ev.suggestions(atLeast)
	slices.SortFunc(all, func(a, b Suggestion) int {
		return cmp.Or(b.Saves-a.Saves, cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Mode, b.Mode))
	})
	return all, nil
}

// evidence is what people's answers say. Its keys are suggestions without their Saves.
type evidence struct {
	agents  map[string]bool
	prompts [][]Suggestion // for each approved prompt, the rules that together would have spared it
	needed  map[Suggestion]*need
	modes   map[Suggestion]int       // prompts spared; negative once the mode would pass a denied call
	denied  map[string][]*Assessment // by each of their words, so that a rule is tried on few of them
}

type need struct {
	prompts int
	words   []string // a call that the rule matches has all of them
}

func (ev *evidence) add(e audit.Event, a *Assessment) {
	for _, mode := range suggestedModes {
		supposed := *a
		if mode == call.ModeSandboxed && !a.leaving {
			supposed.req.Sandbox = call.SandboxInside
		}
		key := Suggestion{Agent: e.Agent, Mode: mode}
		ruling := supposed.Decide(Facts{Mode: mode, Role: e.Role})
		switch {
		case e.Mode.AtLeast(mode) || ev.modes[key] < 0 || ruling.By != call.ByMode || ruling.Outcome != call.Allow:
		case e.Decision == call.Deny:
			ev.modes[key] = -1
		default:
			ev.modes[key]++
		}
	}
	if e.Decision == call.Deny {
		for _, word := range a.words() {
			ev.denied[word] = append(ev.denied[word], a)
		}
		return
	}
	facts := Facts{Mode: e.Mode, Role: e.Role}
	if e.Role == roles.Member || e.Risk.AtLeast(call.RiskHigh) || a.leaving || a.actsRemotely() || !a.Decide(facts).Grantable {
		return
	}
	var keys []Suggestion
	for _, r := range a.narrowRules(facts) {
		key := Suggestion{Agent: e.Agent, Rule: r.text}
		if ev.needed[key] == nil {
			ev.needed[key] = &need{words: r.words(a)}
		}
		ev.needed[key].prompts++
		keys = append(keys, key)
	}
	ev.prompts = append(ev.prompts, keys)
}

// words lists what an ask or deny rule could match a call by: its tool, its commands' words and the names in its paths.
func (a *Assessment) words() []string {
	words := []string{call.Fold(a.Tool.Name)}
	for _, c := range a.Firewall.Effects.Commands {
		words = append(words, c.Program)
		for _, word := range c.Words {
			words = append(words, strings.ToLower(word))
		}
	}
	for _, access := range a.Firewall.Effects.Accesses {
		words = append(words, strings.Split(strings.ToLower(access.Path), "/")...)
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// words picks, among the words of a call that the rule is for, those that the rule spells out.
func (r rule) words(a *Assessment) []string {
	spelled := []string{call.Fold(r.tool.Name)}
	switch r.tool.Kind {
	case call.Shell:
		spelled = append([]string{shell.ProgramName(r.command.words[0])}, r.command.words[1:]...)
	case call.EditFile:
		spelled = strings.Split(r.path.String(), "/")[1:]
	default:
	}
	return slices.DeleteFunc(a.words(), func(word string) bool {
		return !slices.ContainsFunc(spelled, func(s string) bool { return strings.EqualFold(s, word) })
	})
}

func (ev *evidence) wasDenied(text string, words []string) bool {
	r, _ := parseRule(text)
	if len(words) == 0 {
		return true
	}
	rarest := slices.MinFunc(words, func(a, b string) int { return len(ev.denied[a]) - len(ev.denied[b]) })
	return slices.ContainsFunc(ev.denied[rarest], func(a *Assessment) bool { return a.touches(r) == yes })
}

func (ev *evidence) suggestions(atLeast int) (all []Suggestion) {
	maps.DeleteFunc(ev.needed, func(key Suggestion, n *need) bool { return n.prompts < atLeast || ev.wasDenied(key.Rule, n.words) })
	saves := map[Suggestion]int{}
	for _, keys := range ev.prompts {
		if !slices.ContainsFunc(keys, func(key Suggestion) bool { return ev.needed[key] == nil }) {
			for _, key := range keys {
				saves[key]++
			}
		}
	}
	for agent := range ev.agents {
		best := max(0, atLeast-1)
		for _, mode := range suggestedModes {
			if key := (Suggestion{Agent: agent, Mode: mode}); ev.modes[key] > best {
				saves[key], best = ev.modes[key], ev.modes[key]
			}
		}
	}
	for s, count := range saves {
		s.Saves = count
		if len(ev.agents) == 1 {
			s.Agent = ""
		}
		all = append(all, s)
	}
	return all
}

// mostParts bounds the rules that are proposed for one call.
const mostParts = 8

// narrowRules are the rules to propose for a call; none unless they are both narrow and enough to allow it.
func (a *Assessment) narrowRules(f Facts) []rule {
	c, _ := a.coverWith(f, nil)
	var parts []string
	for _, i := range c.missing[:min(len(c.missing), mostParts)] {
		cmd := c.Commands[i]
		if cmd.Parent >= 0 && c.Commands[cmd.Parent].Wrapping == effect.Runner {
			continue
		}
		parts = append(parts, a.commandRule(cmp.Or(patternFor(c.Commands, i), a.spelledOut(shell.Join(cmd.Words)))))
	}
	slices.Sort(parts)
	for _, texts := range [][]string{slices.Compact(parts), {a.wholeRule()}} {
		var rules []rule
		for _, text := range texts {
			if r, err := parseRule(text); err == nil {
				rules = append(rules, r)
			}
		}
		if _, whole := a.cover(c.mode, slices.Concat(c.rules, rules), false); whole {
			return rules
		}
	}
	return nil
}

func (a *Assessment) commandRule(pattern string) string { return a.Tool.Name + "(" + pattern + ")" }

// spelledOut returns a command if a rule may give it in full. It then allows nothing else, unless it reads its input or its text is not all there.
func (a *Assessment) spelledOut(command string) string {
	bare := slices.ContainsFunc(a.Firewall.Effects.Commands, func(c effect.Command) bool { return c.Open && len(c.Words) < 2 || c.Act == effect.StopsOthers })
	if bare || len(command) > 120 || strings.ContainsAny(command, "*$`") || strings.Contains(command, redact.Mask) || invisible.EscapeLine(command) != command {
		return ""
	}
	return command
}

// wholeRule is one rule for the whole call; empty if none is narrow.
func (a *Assessment) wholeRule() string {
	switch e := a.Firewall.Effects; {
	case a.Tool.Kind == call.Shell:
		return a.commandRule(a.spelledOut(strings.TrimSpace(a.req.Command())))
	case a.Tool.Kind == call.EditFile && len(e.Accesses) > 0:
		rest, inside := e.Machine.InProject(e.Accesses[0].Path)
		if !inside || !plainWord(rest) || rest[0] == '.' {
			return ""
		}
		if strings.Contains(rest, "/") {
			return "Edit(" + path.Dir(rest) + "/**)"
		}
		return "Edit(./" + rest + ")"
	case strings.HasPrefix(a.Tool.Name, "mcp__") && strings.Count(a.Tool.Name, "__") > 1 && !strings.Contains(a.Tool.Name, "*") && !runsCode(a):
		// A tool that changes something may well do so on another machine.
		if name := a.Tool.Name[strings.LastIndex(a.Tool.Name, "__")+2:]; !shell.SaysItChanges(name) {
			return a.Tool.Name
		}
	}
	return ""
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
	var out, modes strings.Builder
	byAgent := map[string][]Suggestion{}
	for _, s := range all {
		if s.Mode == "" {
			byAgent[s.Agent] = append(byAgent[s.Agent], s)
			continue
		}
		fmt.Fprintf(&modes, "# The %s mode would have saved %s", s.Mode, plural(s.Saves, "prompt"))
		if s.Agent != "" {
			fmt.Fprintf(&modes, " of the agent %q", s.Agent)
		}
		if s.Mode == call.ModeSandboxed {
			modes.WriteString(", if all of them work inside the sandbox that `elfbot install AGENT --sandbox` sets up")
		}
		modes.WriteString(".\n")
	}
	if len(byAgent) == 0 {
		out.WriteString("# Nothing to suggest as a rule: no call has been approved often enough, and never denied.\n")
	} else {
		out.WriteString("# Read each rule, then merge those that you want into elfbot.yaml.\n")
	}
	if len(byAgent) > 0 && byAgent[""] == nil {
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
	_, err := io.WriteString(w, out.String()+modes.String())
	return err
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
