package facts

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
)

// Facts returns what has been counted, with at most so many lines of each kind.
func (t *Tally) Facts(most int) call.Facts {
	lines := map[call.FactKind][]string{
		call.FactLost: slices.Sorted(maps.Keys(t.lost)), call.FactPutBack: distinct(t.putBack),
	}
	totals := map[call.FactKind]int{call.FactFiles: t.unlisted}
	add := func(kind call.FactKind, more ...string) { lines[kind] = append(lines[kind], more...) }
	for _, name := range slices.Sorted(maps.Keys(t.files)) {
		// A file that ran later and was changed back may have run meanwhile, so it stays listed.
		file := t.files[name]
		if file.RunsLater {
			add(call.FactRunsLater, name)
		}
		if file.Before != file.After {
			add(call.FactFiles, letter(file)+" "+name)
		}
	}
	for _, commit := range slices.Backward(t.commits) {
		add(call.FactCommits, fmt.Sprintf("%.7s %s", commit.ID, commit.Subject))
	}
	calls := map[call.FactKind][]string{call.FactPushes: t.pushes}
	for _, o := range slices.Backward(t.calls) {
		calls[o.kind] = append(calls[o.kind], o.line)
		if o.left && o.kind != call.FactRefused && o.kind != call.FactLapsed {
			calls[call.FactLeft] = append(calls[call.FactLeft], o.line)
		}
		if t.root == "" && o.kind == "" {
			add(call.FactEdits, o.named...)
			add(call.FactRunsLater, o.later...)
		}
	}
	facts := t.facts
	for _, kind := range call.FactKinds {
		merged := repeated(calls[kind])
		all := append(distinct(lines[kind]), merged...)
		if total := totals[kind] + len(all); total > 0 {
			facts.Lists = append(facts.Lists, call.FactList{Kind: kind, Total: total, Lines: all[:min(len(all), most)], Repeats: len(calls[kind]) - len(merged)})
		}
	}
	return facts
}

// letter is git's for what happened to a file.
func letter(file call.FileChange) string {
	switch {
	case file.Before == "":
		return "A"
	case file.After == "":
		return "D"
	}
	return "M"
}

// distinct keeps the first of like lines.
func distinct(lines []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		was := seen[line]
		seen[line] = true
		return was
	})
}

// repeated is distinct that says how often a line came.
func repeated(lines []string) []string {
	counts := map[string]int{}
	for _, line := range lines {
		counts[line]++
	}
	lines = distinct(lines)
	for i, line := range lines {
		if counts[line] > 1 {
			lines[i] = fmt.Sprintf("%s ×%d", line, counts[line])
		}
	}
	return lines
}

// Summary puts a report into one line, for the log's lists.
func Summary(c call.Changes) string {
	var t Tally
	t.Add(audit.Event{Detail: audit.Detail{Changes: &c}})
	var parts []string
	for _, list := range t.Facts(20).Lists {
		parts = append(parts, strings.ReplaceAll(string(list.Kind), "_", " ")+": "+strings.Join(list.Lines, ", "))
	}
	if len(c.Dropped) > 0 {
		parts = append(parts, "commits dropped: "+strings.Join(c.Dropped, ", "))
	}
	return audit.Summarize(strings.Join(parts, "; "))
}
