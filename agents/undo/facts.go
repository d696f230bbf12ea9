package undo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/agents/checkpoint"
	"github.com/elfbot/elfbot/agents/disk"
	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/agents/session"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/place"
	"github.com/elfbot/elfbot/security/redact"
)

// What a call or an undo has changed waits among the session's files, until a hook has told the server.
const unsentKind = "changes"

// SendChanges hands over a session's reports, the oldest first, and keeps those from the first for which send reports false.
func SendChanges(ctx context.Context, s session.Store, send func(call.ChangeReport) bool) {
	if s.List(unsentKind) == nil {
		return
	}
	unlock, err := s.Lock(ctx, "sending")
	if err != nil {
		return
	}
	defer unlock()
	for _, name := range s.List(unsentKind) {
		var report call.ChangeReport
		if json.Unmarshal([]byte(s.Read(name)), &report) == nil && !send(report) {
			return
		}
		s.Take(name)
	}
}

// keepForServer masks and cuts a report, and leaves it for [SendChanges].
func (i *inquiry) keepForServer(c call.Changes) {
	if c.IsZero() {
		return
	}
	c.Unlisted = max(0, len(c.Files)-call.MaxChanges)
	c.Files, c.Commits, c.Dropped, c.Pushes, c.Lost, c.PutBack = start(c.Files), start(c.Commits), start(c.Dropped), start(c.Pushes), start(c.Lost), start(c.PutBack)
	report := call.ChangeReport{Changes: c.Map(shorten), Context: call.Context{Workspace: strings.ToValidUTF8(i.Root, "?"), Session: i.call.Session}}
	if text, err := json.Marshal(report); err == nil {
		_ = i.session.Write(fmt.Sprintf("%s-%020d", unsentKind, time.Now().UnixNano()), string(text)) // the checkpoint counts for more
	}
}

func start[T any](list []T) []T { return list[:min(len(list), call.MaxChanges)] }

// shorten masks a text, and cuts out its middle if it is too long to report.
func shorten(text string) string {
	text = redact.Text(strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "?"), "?"))
	if half := call.MaxChangeText/2 - len("…"); len(text) > call.MaxChangeText {
		return strings.ToValidUTF8(text[:half]+"…"+text[len(text)-half:], "")
	}
	return text
}

// reportCall keeps for the server what the call has changed, and the losses that nobody had approved.
func (i *inquiry) reportCall(ctx context.Context, losses []checkpoint.Loss) {
	report := i.describe(ctx)
	for _, loss := range losses {
		if !loss.Settled {
			report.Lost = append(report.Lost, i.Name(loss.Path))
		}
	}
	i.keepForServer(report)
}

// reportUndo keeps for the server what an undo has restored, as a fact of each session whose calls it took back.
func (p Project) reportUndo(ctx context.Context, store *checkpoint.Store, r Reverted) {
	restored := store.Changes(r.ID)
	touched := map[string]map[string]bool{}
	for _, e := range r.Entries {
		if touched[e.Session] == nil {
			touched[e.Session] = map[string]bool{}
		}
		for _, c := range store.Changes(e.ID) {
			touched[e.Session][c.Path] = true
		}
	}
	for id, paths := range touched {
		changes := slices.DeleteFunc(slices.Clone(restored), func(c checkpoint.Change) bool { return !paths[c.Path] })
		if id == nobody || len(changes) == 0 {
			continue
		}
		i := newInquiry(p, store, &checkpoint.Call{Session: id}, changes)
		report, gitDirs := i.describe(context.WithoutCancel(ctx)), map[string]bool{}
		report.Commits, report.Pushes = nil, nil // history that comes back is not new
		for _, c := range changes {
			if gitDir := i.outerGitDir(c.Path); gitDir != "" {
				gitDirs[p.Name(gitDir)] = true
			}
		}
		report.PutBack = slices.Sorted(maps.Keys(gitDirs))
		for _, file := range report.Files {
			report.PutBack = append(report.PutBack, file.Name)
		}
		i.keepForServer(report)
	}
}

// describe lists the files, the commits and the pushes among the changes. Files that run later come first, so that no cut drops them.
func (i *inquiry) describe(ctx context.Context) (report call.Changes) {
	ctx, cancel := context.WithTimeout(ctx, gitPatience)
	defer cancel()
	m, mark, isOutput := place.NewMachine(i.Root, "", "", false), i.store.Marker(), i.untrackedOutput(ctx)
	var rest []call.FileChange
	for _, c := range i.changes {
		file := call.FileChange{Name: i.Name(c.Path), Before: mark(c.Before), After: mark(c.After)}
		switch {
		case file.Before == file.After || i.store.Minor(c):
		case i.runsLater(m, c, isOutput(c)):
			file.RunsLater = true
			report.Files = append(report.Files, file)
		case i.outerGitDir(c.Path) == "" && !isScratch(c.Path) && !isOutput(c):
			rest = append(rest, file)
		}
	}
	report.Files = append(report.Files, rest...)
	for _, gitDir := range i.movedRepositories() {
		i.describeRefs(ctx, gitDir, &report)
	}
	return report
}

// untrackedOutput returns a test of whether a changed file is build output that git does not track. It asks git only if some file looks like output.
func (i *inquiry) untrackedOutput(ctx context.Context) func(checkpoint.Change) bool {
	checkout := repo.At(i.Root)
	looksBuilt, found := i.outputTest(ctx, checkout, i.changes), map[string]bool{}
	var names []string
	for _, c := range i.changes {
		if i.outerGitDir(c.Path) == "" && looksBuilt(checkpoint.Change{Path: c.Path, Before: cmp.Or(c.After, c.Before)}) {
			found[c.Path], names = true, append(names, i.Name(c.Path))
		}
	}
	if names != nil && checkout.Root != "" {
		for file := range checkout.Blobs(ctx, "", names) {
			delete(found, file)
		}
	}
	return func(c checkpoint.Change) bool { return found[c.Path] }
}

// routineSetting matches the lines that git itself writes into a repository's settings as it makes and tracks branches.
var routineSetting = regexp.MustCompile(`(?m)^\s*(\[(core|user|branch "[^"\n]*")\]|` +
	`(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|name|email|merge) = .*|remote = [\w.-]+)\n`)

// runsLater reports whether a change is to something that another program will run: what the firewall
// protects as such, a task runner's recipe that no build made, or in a git directory a hook or a setting.
func (i *inquiry) runsLater(m *place.Machine, c checkpoint.Change, built bool) bool {
	texts := func() (string, string) {
		return i.store.Text(c.Before, mostCompared), i.store.Text(c.After, mostCompared)
	}
	gitDir, rest := i.store.GitDir(c.Path)
	switch name := path.Base(rest); {
	case gitDir == "":
		return firewall.RunsLater(m, m.Clean(c.Path)) || !built && disk.ChangesRecipe(c.Path, texts)
	case strings.Contains("/"+rest, "/refs/"):
		return false
	case name == "config" || name == "config.worktree":
		before, after := texts()
		return routineSetting.ReplaceAllString(before, "") != routineSetting.ReplaceAllString(after, "") || c.After.Size > 0 && after == ""
	default:
		return strings.Contains("/"+rest+"/", "/hooks/") && path.Ext(name) != ".sample"
	}
}
