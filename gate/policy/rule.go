package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// A rule is one line of an allow, ask or deny list.
type rule struct {
	text string    // as written
	name string    // the tool's, as written
	tool call.Tool // its Name may hold *
	all  bool      // it has no parentheses, so it matches every call to the tool

	command commandPattern
	path    place.Pattern
	domain  string
	subject string // the kind of subagent, or the skill

	when           *condition      // nil: always
	members        bool            // an allow rule covers members too
	outside        bool            // an allow rule covers leaving the sandbox too
	grant          *Grant          // the grant whose pattern it is; nil for a rule from the settings
	approvers      roles.Approvers // empty: the agent's own
	quorum         int             // zero: the agent's own
	noSelfApproval bool
	unsure         bool // it asks only because it cannot tell whether it holds for the call
}

func parseRule(text string) (r rule, err error) {
	text = strings.TrimSpace(text)
	name, inner, hasInner := strings.Cut(text, "(")
	inner, closed := strings.CutSuffix(inner, ")")
	name, inner = strings.TrimSpace(name), strings.TrimSpace(inner)
	r = rule{text: text, name: name, tool: call.LookupTool(name), all: !hasInner || inner == "*"}
	switch {
	case hasInner && !closed:
		return r, errors.New(`it lacks its closing ")"; in a [list], put a rule that holds a comma in quotes`)
	case name == "" || strings.ContainsFunc(name, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("_-.:*/", c)
	}):
		return r, errors.New("write a tool's name, or a name and a pattern such as Bash(npm test *)")
	case r.all:
		return r, nil
	case inner == "":
		return r, fmt.Errorf("its parentheses are empty; write %s alone to match every call", name)
	}
	switch r.tool.Kind {
	case call.Shell:
		r.command, err = parseCommandPattern(inner)
	case call.ReadFile, call.ListDir, call.Search, call.EditFile, call.DeleteFile:
		r.path, err = place.ParsePattern(inner)
	case call.Fetch:
		r.domain, err = parseDomain(inner)
	default:
		r.subject = inner
		if r.tool.Name != "Agent" && r.tool.Name != "Skill" {
			err = fmt.Errorf("%s takes no pattern; only Bash, PowerShell, Cmd, the file tools, WebFetch, Agent and Skill do", name)
		}
	}
	return r, err
}

func parseDomain(inner string) (string, error) {
	domain, ok := strings.CutPrefix(strings.ToLower(inner), "domain:")
	domain = strings.TrimSuffix(strings.TrimSpace(domain), ".")
	if host := strings.TrimPrefix(domain, "*."); !ok || domain != "*" && (host == "" || strings.Contains(host, "*") || place.Host(host) != host) {
		return "", errors.New("write a host alone, as in WebFetch(domain:example.com) or WebFetch(domain:*.example.com)")
	}
	return domain, nil
}

// names reports whether the rule is about the tool. As in Claude Code, a rule
// for Edit or Write is about both, and mcp__server is about all of that server's tools.
func (r rule) names(tool call.Tool) bool {
	want, name := call.Fold(r.tool.Name), call.Fold(tool.Name)
	switch {
	case r.tool.Kind != call.Other && tool.Kind == call.Other: // an agent's own tool, which only shares a known one's name
		return r.all && call.Fold(r.name) == name
	case r.tool.Kind == call.EditFile:
		return tool.Kind == call.EditFile
	case strings.HasPrefix(want, "mcp__") && strings.Count(want, "__") == 1 && strings.HasPrefix(name, want+"__"):
		return true
	}
	return wildcard(want, name)
}

// namesSubject reports whether the rule is about the call's subagent or skill, with or without arguments.
func (r rule) namesSubject(req call.Request, matches func(pattern, text string) bool) bool {
	name := cmp.Or(req.Input.Text("subagent_type"), req.Input.Text("skill"), req.Input.Text("agent_name"), req.Input.Text("name"))
	return matches(strings.TrimSuffix(r.subject, ":*"), name) || matches(r.subject, name) || matches(r.subject, name+" "+req.Input.Text("args"))
}

// wildcard matches text against a pattern in which * stands for anything.
func wildcard(pattern, text string) bool {
	parts := strings.Split(pattern, "*")
	text, ok := strings.CutPrefix(text, parts[0])
	if !ok || len(parts) == 1 {
		return ok && text == ""
	}
	for _, part := range parts[1 : len(parts)-1] {
		_, text, ok = strings.Cut(text, part)
		if !ok {
			return false
		}
	}
	return strings.HasSuffix(text, parts[len(parts)-1])
}

// texts joins the rules that took part in a decision.
func texts(rules []rule) string {
	var all []string
	for _, r := range rules {
		if !slices.Contains(all, r.text) && len(all) < 4 {
			all = append(all, r.text)
		}
	}
	return strings.Join(all, ", ")
}
