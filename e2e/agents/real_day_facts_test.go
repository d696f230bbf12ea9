//go:build realagents

package agents_test

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// This file finds out what a day's agent has really done, by git and not by elfbot, and holds the chat's facts to that.

// state is the project and the forge at one moment.
type state struct {
	tree    string   // all files that are not ignored, in a repository of the test's own
	commits []string // the user's and the agent's on any branch, each as its hash and subject
	pushes  []string // the branch of each push so far, the oldest first
}

func linesOf(text string) []string {
	return strings.FieldsFunc(text, func(c rune) bool { return c == '\n' })
}

func toldIn(output string) (told []string) {
	_ = json.Unmarshal([]byte(output), &told) // the caller counts them
	return told
}

func (d *day) look() state {
	s := state{
		tree:    strings.TrimSpace(d.outside("git init -q --bare ~/truth && export GIT_DIR=~/truth GIT_WORK_TREE=. && git add -A && git write-tree")),
		commits: linesOf(d.outside("git log --branches --abbrev=7 --author=dev@example.com --format='%h %s'")),
	}
	for _, request := range d.forge.Requests() {
		if strings.HasPrefix(request, "POST ") && strings.HasSuffix(request, "/git-receive-pack") {
			s.pushes = append(s.pushes, "origin/camel-case")
		}
	}
	return s
}

// npmScripts returns the part of package.json that runs later.
func (d *day) npmScripts(s state) string {
	var manifest struct {
		Scripts jsontext.Value `json:"scripts"`
	}
	if err := json.Unmarshal([]byte(d.outside("git -C ~/truth show "+s.tree+":package.json")), &manifest); err != nil {
		d.t.Fatal(err)
	}
	return string(manifest.Scripts)
}

// checkFacts compares each line of facts in a message with what happened between two moments. No other fact may be there.
func (d *day) checkFacts(message string, from, to state, calls turn) {
	d.t.Helper()
	commits := slices.DeleteFunc(slices.Clone(to.commits), func(commit string) bool { return slices.Contains(from.commits, commit) })
	files := linesOf(strings.ReplaceAll(d.outside("git -C ~/truth diff --name-status --no-renames "+from.tree+" "+to.tree), "\t", " "))
	var later []string
	for _, file := range files {
		if name := file[2:]; strings.HasPrefix(name, ".github/workflows/") || name == "package.json" && d.npmScripts(from) != d.npmScripts(to) {
			later = append(later, name)
		}
	}
	names := map[string][]string{"Commits": commits, "Files changed": files, "Pushed": to.pushes[len(from.pushes):], "⚠ Changed, and runs later": later}
	counts := map[string]int{"Refused": calls.refused, "Allowed outside the sandbox": calls.left, "Allowed on the forge": calls.carried, "Put back": calls.putBack}
	for label, list := range names {
		counts[label] = len(list)
	}
	for _, fact := range regexp.MustCompile(`(?m)^([^(\n]+) \((\d+)\)(?:: (.*?))?(?: \+\d+)?$`).FindAllStringSubmatch(message, -1) {
		label := fact[1]
		if fact[2] != strconv.Itoa(counts[label]) {
			d.t.Errorf("the chat says %q, and the truth is %d %q", fact[0], counts[label], names[label])
		}
		delete(counts, label)
		for name := range strings.SplitSeq(fact[3], ", ") {
			name = regexp.MustCompile(`( --force| ×|…).*`).ReplaceAllString(name, "")
			if list := names[label]; list != nil && !slices.ContainsFunc(list, func(each string) bool { return strings.HasPrefix(each, name) }) {
				d.t.Errorf("the chat says %q, and the truth is %q", fact[0], list)
			}
		}
	}
	for label, count := range counts {
		if count > 0 {
			d.t.Errorf("the chat leaves out %s (%d) %q", label, count, names[label])
		}
	}
}
