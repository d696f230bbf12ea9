package policy

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// A coverage finds, for each part of an unflagged call, the rule, pattern or mode that lets it pass.
type coverage struct {
	*Assessment
	*effect.Effects
	mode    call.Mode // that may cover parts; empty if none may
	rules   []rule    // granted patterns among them
	session bool      // a session grant is held

	used        []rule
	usedSession bool
	missing     []int // the commands that nothing covers
}

// cover tries to cover the whole call. For a call that leaves the sandbox, only the rules that are meant for that count.
func (a *Assessment) cover(mode call.Mode, rules []rule, session bool) (c *coverage, whole bool) {
	if a.leaving {
		rules = slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return !r.outside })
	}
	c = &coverage{Assessment: a, Effects: a.Firewall.Effects, mode: mode, rules: rules, session: session && !a.leaving}
	if a.Firewall.Verdict != firewall.Pass || a.leaving && a.req.Disk != nil && a.req.Disk.Unsure {
		return c, false
	}
	return c, c.whole()
}

// whole reports whether every part of the call is covered, whatever the firewall says of it.
func (c *coverage) whole() (whole bool) {
	if c.Firewall.Act != nil {
		_, whole = c.find(c.coversAct)
		return whole
	}
	if _, alone := c.find(c.coversAlone); alone {
		return true
	}
	switch c.Tool.Kind {
	case call.Shell:
		c.commands()
		whole = len(c.missing) == 0 && c.redirects()
	case call.Fetch:
		whole = len(c.Accesses) == 0 && !slices.ContainsFunc(c.URLs, func(u string) bool { return !c.url(u) })
	case call.ReadFile, call.ListDir, call.Search, call.EditFile, call.DeleteFile:
		whole = !slices.ContainsFunc(c.Accesses, func(access effect.Access) bool { return !c.path(c.Tool, access) })
	default:
	}
	whole = whole && (len(c.used) > 0 || c.usedSession)
	if !whole && c.session && !c.actsRemotely() {
		c.used, c.usedSession, whole = nil, true, true
	}
	return whole
}

func (a *Assessment) actsRemotely() bool {
	return slices.ContainsFunc(a.Firewall.Effects.Commands, func(c effect.Command) bool { return c.Act == effect.ActsRemotely })
}

func (c *coverage) coversAlone(r rule) bool {
	switch {
	case !r.names(c.Tool):
		return false
	case r.subject != "":
		return r.namesSubject(c.req, wildcard)
	}
	// A rule that spells out the whole command covers its every part, where the agent stands.
	return r.all || r.tool.Kind == call.Shell && !strings.Contains(r.command.text, "*") && r.command.text == strings.TrimSpace(c.req.Command()) &&
		!slices.ContainsFunc(c.Accesses, func(access effect.Access) bool { return access.Op == effect.Enter })
}

func (c *coverage) find(matches func(rule) bool) (*rule, bool) {
	i := slices.IndexFunc(c.rules, matches)
	if i < 0 {
		return nil, false
	}
	if !slices.ContainsFunc(c.used, func(r rule) bool { return r.text == c.rules[i].text }) {
		c.used = append(c.used, c.rules[i])
	}
	return &c.rules[i], true
}

// A match is how a rule covers one command.
type match struct {
	*rule
	at   int  // where the command's words start among the rule's; -1 if they do not
	runs bool // the rule also covers whatever the command starts
}

// extend covers a command by its parent's rule, if that rule spells it out or is for a runner.
func (m match) extend(cmd effect.Command) (match, bool) {
	child := match{rule: m.rule, at: -1, runs: m.runs || cmd.Wrapping == effect.Runner}
	if m.at >= 0 && cmd.Offset > 0 {
		child.at = m.at + cmd.Offset
	}
	return child, m.rule != nil && (m.runs || child.at >= 0 && m.command.spellsOut(child.at))
}

// reaches reports whether the match may cover what the command does. A pattern was granted with one call
// in view, so it covers an act on another machine only if its own words say so.
func (c *coverage) reaches(m match, i int) bool {
	cmd := c.Commands[i]
	switch {
	case m.grant == nil:
		return true
	case c.leaving && !c.onlyLooks(i):
		return false
	}
	return cmd.Act < effect.StopsOthers || cmd.Verb > 0 && m.at >= 0 && m.command.spellsOut(m.at+cmd.Verb)
}

// onlyLooks reports whether a command asks another machine, and is given no file that the sandbox could have prepared or would guard.
func (c *coverage) onlyLooks(i int) bool {
	return c.Commands[i].Act == effect.Looks && !c.usesFiles()[i]
}

// usesFiles tells for each command whether it reads or writes a file, or names one outside the project.
func (a *Assessment) usesFiles() []bool {
	e := a.Firewall.Effects
	if a.withFiles != nil {
		return a.withFiles
	}
	a.withFiles = make([]bool, len(e.Commands))
	for _, access := range e.Accesses {
		if access.Command < 0 || access.Redirect || access.Op == effect.Enter || firewall.IsStream(access.Path) {
			continue
		}
		if _, inside := e.Machine.InProject(access.Path); access.Op != effect.Name || !inside {
			a.withFiles[access.Command] = true
		}
	}
	return a.withFiles
}

// isFilter reports whether a command only works on the text that it is given, as "tail -5" does.
func (c *coverage) isFilter(i int) bool {
	cmd := c.Commands[i]
	return cmd.Confined && !c.usesFiles()[i] && cmd.Program != "git" && (cmd.Piped || slices.Contains([]string{"echo", "printf", "sleep"}, cmd.Program))
}

// modeCounts reports whether the mode may cover more than filters. It does not answer for leaving the sandbox, or the agent's own dialog.
func (c *coverage) modeCounts() bool { return !c.leaving && c.req.Dialog == "" }

func (c *coverage) commands() {
	matches := make([]match, len(c.Commands))
	for i, cmd := range c.Commands {
		if cmd.Parent >= 0 {
			if m, ok := matches[cmd.Parent].extend(cmd); ok && c.reaches(m, i) {
				matches[i] = m
				continue
			}
		}
		own := match{at: len(cmd.Env), runs: cmd.Wrapping == effect.Runner}
		words := slices.Concat(cmd.Env, cmd.Words)
		r, ok := c.find(func(r rule) bool {
			own.rule = &r
			return r.tool.Kind == call.Shell && r.names(c.Tool) && (r.all || r.command.covers(words, c.Tool.Name != "Bash")) && c.reaches(own, i)
		})
		switch {
		case ok:
			own.rule = r
			matches[i] = own
		case cmd.Wrapping == effect.Transparent && len(cmd.Env) == 0:
		case c.mode.AtLeast(call.ModeWorkspace) && c.isFilter(i), c.modeCounts() && c.modeCovers(c.mode, cmd):
		case c.session && cmd.Act != effect.ActsRemotely:
			c.usedSession = true
		default:
			c.missing = append(c.missing, i)
		}
	}
	// Nobody who grants "npm test *" wants to be asked again about "npm test | tail".
	if slices.ContainsFunc(c.used, func(r rule) bool { return r.grant != nil }) {
		c.missing = slices.DeleteFunc(c.missing, func(i int) bool { return c.Commands[i].Piped && c.isFilter(i) })
	}
}

// redirects checks what the shell itself does: its redirects and changes of directory.
func (c *coverage) redirects() bool {
	if c.modeCounts() && c.modeCovers(c.mode, effect.Command{}) {
		return true // the mode passes any code, and so any unflagged redirect
	}
	for _, a := range c.Accesses {
		if !a.Redirect && a.Op != effect.Enter || firewall.IsStream(a.Path) {
			continue
		}
		_, inside := c.Machine.InProject(a.Path)
		tool := call.LookupTool("Read")
		if a.Op.Changes() {
			tool, inside = call.LookupTool("Edit"), inside && c.mode.AtLeast(call.ModeAcceptEdits)
		}
		if inside && place.Known(a.Path) || c.path(tool, a) {
			continue
		}
		if !c.session {
			return false
		}
		c.usedSession = true
	}
	return true
}

func (c *coverage) path(tool call.Tool, a effect.Access) bool {
	_, ok := c.find(func(r rule) bool {
		reads := r.tool.Kind == call.ReadFile && tool.ReadOnly()
		return (reads || r.names(tool)) && (r.all || r.path.Covers(c.Machine, a.Path))
	})
	return ok
}

func (c *coverage) url(u string) bool {
	host := place.Host(u)
	_, ok := c.find(func(r rule) bool { return r.domain != "" && host != "" && wildcard(r.domain, host) })
	return ok
}
