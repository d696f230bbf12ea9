package channels

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/forge"
)

// A Fact is one line that a prompt says of one of the courier's acts.
type Fact struct {
	Grave bool // it is a reason to look twice
	id    string
	args  []string
}

// English is the fact as the page says it.
func (f Fact) English() string { return english.sayFact(f, uncut).String() }

func (l locale) sayFact(f Fact, limit int) Text {
	var args []Text
	for _, arg := range f.args {
		if n, err := strconv.Atoi(arg); err == nil && strconv.Itoa(n) == arg {
			args = append(args, number(n))
		} else {
			args = append(args, code(arg, limit))
		}
	}
	if f.Grave {
		return l.say(f.id, args...).bold()
	}
	return l.say(f.id, args...)
}

// maxPushesSaid is how many refs get lines of their own. With more, a part lists them all.
const maxPushesSaid = 2

// takeAct shows an act as what it is: its facts in words, and its lists as parts.
func (v *View) takeAct(r call.Request) {
	act := new(firewall.Firewall).Check(r).Act
	if act == nil {
		v.takeRest(r.Input)
		return
	}
	say := func(applies, grave bool, id string, args ...string) {
		if applies {
			v.Facts = append(v.Facts, Fact{grave, id, args})
		}
	}
	// The heading names the program, which says more to its reader than the courier's name.
	switch v.Tool = "git"; {
	case len(act.Pushes) > 0:
		v.Tool = "git push"
	case strings.HasPrefix(r.Input.Text("command"), "gh "):
		v.Tool = "gh"
	}
	v.take(r.Input, "command", "", Shell)
	say(act.Script, true, "act_script")
	say(act.NewRemote, true, "act_new_remote", act.Remote, act.URL)
	say(!act.NewRemote && act.URL != "", false, "act_remote", act.Remote, act.URL)
	say(act.Branch != "", false, "act_branch", act.Branch)

	pushes := slices.Clone(act.Pushes)
	slices.SortStableFunc(pushes, func(a, b call.Push) int { return gravity(b) - gravity(a) })
	var refs, commits, dropped, files []string
	for i, p := range pushes {
		name, isBranch := p.Branch()
		lead := ""
		if len(pushes) > 1 {
			lead = name + ": "
		}
		refs = append(refs, p.Ref+" "+cmp.Or(p.Old[:min(8, len(p.Old))], "∅")+" → "+cmp.Or(p.New[:min(8, len(p.New))], "∅"))
		commits, dropped, files = listLines(commits, lead, p.Commits), listLines(dropped, lead, p.Dropped), listLines(files, lead, p.Files)
		if i >= maxPushesSaid {
			continue
		}
		id := "act_push_existing"
		switch {
		case p.New == "":
			id = "act_push_delete"
		case !isBranch:
			id = "act_push_ref"
		case p.Default:
			id = "act_push_default"
		case p.Old == "":
			id = "act_push_new"
		case p.Familiar:
			id = "act_push_familiar"
		}
		say(true, p.Default || p.New == "" || !isBranch, id, name, strconv.Itoa(p.Commits.Len()), strconv.Itoa(p.Files.Len()))
		say(p.Forced, true, "act_forced", name)
		say(p.DropsOthers, true, "act_drops_others", strconv.Itoa(p.Dropped.Len()))
		say(!p.DropsOthers && p.Dropped.Len() > 0, false, "act_drops_own", strconv.Itoa(p.Dropped.Len()))
	}
	say(len(pushes) > maxPushesSaid, true, "act_more_refs", strconv.Itoa(len(pushes)))
	say(len(act.Workflows) > 0, true, "act_workflows", someOf(act.Workflows))
	say(len(act.Secrets) > 0, true, "act_secrets", someOf(act.Secrets))
	say(len(act.NodeRepos) > 0, false, "act_nodes", someOf(slices.Compact(slices.Clone(act.NodeRepos))))
	say(act.Kind == forge.Release, false, "act_release")

	if len(refs) <= maxPushesSaid {
		refs = nil
	}
	for i, lines := range [][]string{refs, dropped, commits, files} {
		if len(lines) > 0 {
			v.add(actLabels[i], "", strings.Join(lines, "\n"))
		}
	}
	for _, file := range act.Files {
		v.add("./"+Line(strings.TrimPrefix(file.Path, "./"), uncut), "", file.Text)
	}
}

// actLabels name the lists of a push, in the order in which they are shown.
var actLabels = []string{"act_refs", "act_dropped", "act_commits", "act_files"}

// labelAct puts the labels of an act's parts into words.
func (l locale) labelAct(v View) View {
	for i, part := range v.Parts {
		if slices.Contains(actLabels, part.Label) {
			v.Parts[i].Label = l.say(part.Label).String()
		}
	}
	return v
}

func gravity(p call.Push) int {
	return 3 - slices.Index([]bool{p.Default, p.DropsOthers, p.New == "", true}, true)
}

// listLines adds a listing to lines, with each entry kept to one.
func listLines(lines []string, lead string, l call.Listing) []string {
	for _, line := range l.Lines {
		lines = append(lines, Line(lead+line, uncut))
	}
	if l.More > 0 {
		lines = append(lines, Line(lead, uncut)+"+"+strconv.Itoa(l.More))
	}
	return lines
}

func someOf(names []string) string {
	return join(" ", plain(strings.Join(names[:min(len(names), maxFound)], ", ")), rest(len(names), maxFound)).String()
}

func (c card) facts() Text {
	var lines []Text
	for _, f := range c.view.Facts {
		lines = append(lines, c.sayFact(f, c.detail))
	}
	return join("\n", lines...)
}
