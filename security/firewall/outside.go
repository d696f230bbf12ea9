package firewall

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
	"github.com/elfbot/elfbot/security/firewall/shell"
)

// GitUse is the set of things that a call has git do. Each brings hooks and settings of its own into play.
type GitUse uint8

// The uses.
const (
	GitReads   GitUse = 1 << iota // the index or the work tree
	GitChanges                    // the work tree, the index or the history
	GitFetches
	GitPushes
	GitServes // a repository on the same machine is pushed to or fetched from
)

// A vouched is some programs, or subcommands of one, that run no code from the project by themselves.
type vouched struct {
	names string
	git   GitUse
}

var (
	// git rebase is missing because it follows a list of commands that lies in .git.
	vouchedGit = []vouched{
		{"push", GitPushes}, {"fetch ls-remote", GitFetches}, {"pull remote", GitFetches | GitChanges},
		{"add commit merge cherry-pick revert checkout switch restore reset stash branch tag rm mv", GitChanges},
	}
	vouchedForge = []vouched{
		{"pr:create", GitPushes | GitReads}, {"pr:checkout pr:merge pr:close issue:develop", GitFetches | GitChanges},
		{"api search status pr:view pr:list pr:diff pr:checks pr:status pr:comment pr:edit pr:review pr:ready pr:reopen issue run workflow label " +
			"release:view release:list repo:view repo:list auth:status", 0},
	}
	vouchedPrograms = []vouched{{"curl dig nslookup host ping ps pgrep kill pkill lsof df date whoami hostname wait", 0}}
)

func findVouched(rows []vouched, names ...string) (GitUse, bool) {
	for _, row := range rows {
		if hasAny(names, row.names) {
			return row.git, true
		}
	}
	return 0, false
}

// Vouch reports whether a command's text shows that it runs nothing from the project, and what it has git do.
// The disk may still show otherwise, by a hook or by what lies on the PATH.
func Vouch(c effect.Command) (use GitUse, ok bool) {
	switch {
	case len(c.Env) > 0:
		return 0, false
	case c.FilesOnly && c.Program == "git" && hasAny(c.Words, "checkout restore"):
		return GitChanges, true
	case c.FilesOnly && c.Program == "git":
		return GitReads, true
	case c.FilesOnly:
		return 0, true
	case len(c.Words) == 0 || !shell.Standard(c.Words[0]) || slices.ContainsFunc(c.Words, mayBeAnyOption):
		return 0, false
	}
	args := c.Words[1:]
	switch c.Program {
	case "git":
		for len(args) > 1 && (args[0] == "-C" || args[0] == "-P" || args[0] == "--no-pager") {
			args = args[1+strings.Count(args[0], "C"):]
		}
		return findVouched(vouchedGit, args[:min(1, len(args))]...)
	case "gh":
		args = append(slices.Clip(args), "", "")
		return findVouched(vouchedForge, args[0], args[0]+":"+args[1])
	case "curl": // a file of options could have it write any file
		if slices.ContainsFunc(args, func(arg string) bool {
			return strings.HasPrefix(arg, "--conf") || strings.HasPrefix(arg, "--eng") || strings.HasPrefix(arg, "-") && strings.Contains(arg, "K")
		}) {
			return 0, false
		}
	}
	_, ok = findVouched(vouchedPrograms, c.Program)
	return 0, ok || c.Act == effect.Looks
}

// mayBeAnyOption reports whether a word comes from a file, a variable or a file's name.
func mayBeAnyOption(word string) bool {
	return !place.Known(word) || word != "" && place.Wild(word[:1])
}

// ProjectCode is what a call may run that sandboxed code can write.
type ProjectCode struct {
	Names     []string // commands, files and settings, on one line each
	Unchecked bool     // no look at the disk has ruled out more
}

// Possible reports whether the call may run any such code.
func (c ProjectCode) Possible() bool { return len(c.Names) > 0 || c.Unchecked }

// mostNamed bounds a ProjectCode's names.
const mostNamed = 8

// ProjectCode names the code that the call may run and sandboxed code can write. Whatever is not known to be free of it counts.
func (r Result) ProjectCode(req call.Request) (code ProjectCode) {
	name := func(text string) {
		if text = show(text); len(code.Names) < mostNamed && !slices.Contains(code.Names, text) {
			code.Names = append(code.Names, text)
		}
	}
	if kind := call.ToolOf(req).Kind; kind != call.Shell {
		return ProjectCode{Unchecked: kind == call.Other || kind == call.OwnBusiness}
	}
	var disk call.Disk
	if req.Disk != nil {
		disk = *req.Disk
	}
	for _, found := range disk.Runs {
		name(found)
	}
	e := r.Effects
	named := make([]bool, len(e.Commands)) // it, or a command that starts it
	for i, c := range e.Commands {
		use, ok := Vouch(c)
		// A copy or a move could put another repository in place after the look.
		named[i] = !ok || use != 0 && len(e.Copies) > 0
		if c.Parent >= 0 && named[c.Parent] {
			named[i] = true
		} else if named[i] {
			name(briefly(c))
		}
	}
	code.Unchecked = !disk.RunsChecked || disk.Unsure
	return code
}

// briefly is the words that say what a command runs, without its options and its variables' values, which may be secret.
func briefly(c effect.Command) string {
	var words []string
	for _, setting := range c.Env {
		variable, _, _ := strings.Cut(setting, "=")
		words = append(words, variable+"=…")
	}
	for i, word := range c.Words {
		if i > 0 && strings.HasPrefix(word, "-") && word != "-m" || i > 1 && !hasAny(c.Words[i-1:i], "run exec -m") {
			break
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}
