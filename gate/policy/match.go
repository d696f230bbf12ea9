package policy

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// touches reports whether an ask or deny rule matches any part of the call.
// Rules about commands, paths and hosts match the effects, whichever tool has them.
func (a *Assessment) touches(r rule) (match certainty) {
	e := a.Firewall.Effects
	switch {
	case r.all:
		return sure(r.names(a.Tool) || r.tool.Name == "Bash" && a.Tool.Kind == call.Shell)
	case r.tool.Kind == call.Shell:
		if a.Tool.Kind == call.Shell && wildcard(r.command.text, strings.TrimSpace(a.req.Command())) {
			return yes
		}
		for _, c := range e.Commands {
			match = max(match, r.command.touches(c))
		}
		if a.Firewall.Verdict == firewall.Flag && slices.ContainsFunc(e.Hazards, func(h effect.Hazard) bool { return h.Conceals() }) {
			match = max(match, maybe)
		}
	case r.domain != "":
		for _, u := range e.URLs {
			if host := firewall.Host(u); host == "" {
				match = max(match, maybe)
			} else if wildcard(r.domain, host) || strings.HasSuffix(host, "."+r.domain) {
				return yes
			}
		}
	case r.agent != "":
		return sure(r.names(a.Tool) && wildcard(call.Fold(r.agent), call.Fold(a.req.Input.Text("subagent_type"))))
	default:
		for _, access := range e.Accesses {
			match = max(match, r.touchesPath(e.Site, access))
		}
	}
	return match
}

func sure(matches bool) certainty {
	if matches {
		return yes
	}
	return no
}

func (r rule) touchesPath(site *place.Site, a effect.Access) certainty {
	concerned := a.Op >= effect.List && a.Op != effect.Write && a.Op != effect.Delete || a.Op == effect.Write && !a.Redirect
	switch r.tool.Kind {
	case call.EditFile:
		concerned = a.Op.Changes()
	case call.DeleteFile:
		concerned = a.Op == effect.Delete
	}
	switch {
	case !concerned && a.Op != effect.Name:
		return no
	case r.path.Touches(site, a.Path):
		// A program that is only handed the path may or may not change it.
		return max(sure(concerned), maybe)
	case concerned && a.Tree && a.Op != effect.List && r.path.LiesBelow(site, a.Path):
		return maybe
	}
	return no
}

// allowedBy reports whether the rules cover the whole of an unflagged call, and names those that do.
// With editsPass, a redirect into the workspace needs no rule, since an edit would need none.
func (a *Assessment) allowedBy(rules []rule, editsPass bool) (string, bool) {
	if len(rules) == 0 || a.Firewall.Verdict != firewall.Pass {
		return "", false
	}
	if i := slices.IndexFunc(rules, a.coversAlone); i >= 0 {
		return rules[i].text, true
	}
	c := coverage{Effects: a.Firewall.Effects, tool: a.Tool, rules: rules}
	var whole bool
	switch a.Tool.Kind {
	case call.Shell:
		whole = c.commands() && c.redirects(editsPass)
	case call.Fetch:
		whole = len(c.Accesses) == 0 && !slices.ContainsFunc(c.URLs, func(u string) bool { return !c.url(u) })
	case call.ReadFile, call.ListDir, call.Search, call.EditFile, call.DeleteFile:
		whole = !slices.ContainsFunc(c.Accesses, func(access effect.Access) bool { return !c.path(a.Tool, access) })
	default:
	}
	return texts(c.used), whole && len(c.used) > 0
}

func (a *Assessment) coversAlone(r rule) bool {
	switch {
	case !r.names(a.Tool):
		return false
	case r.agent != "":
		return wildcard(r.agent, a.req.Input.Text("subagent_type"))
	}
	// A rule that spells out the whole command covers its every part, where the agent stands.
	return r.all || r.tool.Kind == call.Shell && !strings.Contains(r.command.text, "*") && r.command.text == strings.TrimSpace(a.req.Command()) &&
		!slices.ContainsFunc(a.Firewall.Effects.Accesses, func(access effect.Access) bool { return access.Op == effect.Enter })
}

// coverage finds a rule for each part of a call.
type coverage struct {
	*effect.Effects
	tool  call.Tool
	rules []rule
	used  []rule
}

func (c *coverage) find(matches func(rule) bool) (rule, bool) {
	i := slices.IndexFunc(c.rules, matches)
	if i < 0 {
		return rule{}, false
	}
	if !slices.ContainsFunc(c.used, func(r rule) bool { return r.text == c.rules[i].text }) {
		c.used = append(c.used, c.rules[i])
	}
	return c.rules[i], true
}

func (c *coverage) commands() bool {
	// For each command that a rule covers, whether the rule also vouches for a command that starts at a given word of it.
	vouched := make([]func(offset int) bool, len(c.Commands))
	for i, cmd := range c.Commands {
		if cmd.Parent >= 0 && vouched[cmd.Parent] != nil && vouched[cmd.Parent](cmd.Offset) {
			vouched[i] = func(offset int) bool {
				return cmd.Wrapping == effect.Runner || vouched[cmd.Parent](0) || offset > 0 && vouched[cmd.Parent](cmd.Offset+offset)
			}
			continue
		}
		words := slices.Concat(cmd.Env, cmd.Words)
		r, ok := c.find(func(r rule) bool {
			return r.tool.Kind == call.Shell && r.names(c.tool) && (r.all || r.command.covers(words, c.tool.Name != "Bash"))
		})
		switch {
		case ok:
			vouched[i] = func(offset int) bool {
				return cmd.Wrapping == effect.Runner || offset > 0 && r.command.spellsOut(len(cmd.Env)+offset)
			}
		case cmd.Wrapping != effect.Transparent || len(cmd.Env) > 0:
			return false
		}
	}
	return true
}

// redirects checks what the shell itself does: its redirects and changes of directory.
func (c *coverage) redirects(editsPass bool) bool {
	for _, a := range c.Accesses {
		if !a.Redirect && a.Op != effect.Enter || firewall.IsStream(a.Path) {
			continue
		}
		_, inside := c.Site.InWorkspace(a.Path)
		tool := call.LookupTool("Read")
		if a.Op.Changes() {
			tool, inside = call.LookupTool("Edit"), inside && editsPass
		}
		if (!inside || !place.Known(a.Path)) && !c.path(tool, a) {
			return false
		}
	}
	return true
}

func (c *coverage) path(tool call.Tool, a effect.Access) bool {
	_, ok := c.find(func(r rule) bool {
		reads := r.tool.Kind == call.ReadFile && tool.ReadOnly()
		return (reads || r.names(tool)) && (r.all || r.path.Covers(c.Site, a.Path))
	})
	return ok
}

func (c *coverage) url(u string) bool {
	host := firewall.Host(u)
	_, ok := c.find(func(r rule) bool { return r.domain != "" && host != "" && wildcard(r.domain, host) })
	return ok
}
