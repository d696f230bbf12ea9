package disk

import (
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/security/firewall/effect"
)

const (
	mostRemembered = 256 // files for one call
	historyName    = "history"

	// No hook is told when a call ends, so a change counts as the call's own for this long after it was allowed.
	editTakes = 10 * time.Second
	codeTakes = 2 * time.Minute
	clockStep = 20 * time.Millisecond // a file's time may lag the clock
)

// A state is a file at one moment. The zero value is one that does not exist.
type state struct {
	Blob    string    `json:"blob,omitempty"` // empty if it is too large, or no regular file
	Changed time.Time `json:"changed,omitzero"`
	Next    string    `json:"next,omitempty"` // the blob that the call would leave, if its text tells
}

func stateOf(file string) state {
	info, err := os.Lstat(file)
	if err != nil {
		return state{}
	}
	s := state{Changed: info.ModTime()}
	if info.Mode().IsRegular() && info.Size() <= mostHashed {
		s.Blob = repo.Blob(files.Start(file, mostHashed))
	}
	return s
}

// A step records one allowed call that may change files.
type step struct {
	At     time.Time        `json:"at"`
	Code   bool             `json:"code,omitzero"` // it runs code, which may change any file
	Before map[string]state `json:"before,omitempty"`
}

// willChange remembers a file as it is before the call writes it.
func (l *look) willChange(file string) {
	if _, known := l.changed[file]; known || len(l.changed) == mostRemembered || l.req.Session == "" {
		return
	}
	if _, inside := l.Machine.InProject(l.Machine.Clean(file)); !inside && exists(file) {
		return // it is not read, since the call may yet be refused for naming it
	}
	if l.changed == nil {
		l.changed = map[string]state{}
	}
	s := stateOf(file)
	if in := l.req.Input; s.Blob != "" && call.LookupTool(l.req.Tool).Kind == call.EditFile {
		if old := in.Text("old_string"); old != "" {
			s.Next = repo.Blob([]byte(strings.ReplaceAll(string(files.Start(file, mostHashed)), old, in.Text("new_string"))))
		} else if in["content"] != nil {
			s.Next = repo.Blob([]byte(in.Text("content")))
		}
	}
	l.changed[file] = s
}

// remember adds the call to its session's history. If that fails, deleting those files later asks.
func (l *look) remember() {
	runsCode := slices.ContainsFunc(l.Commands, func(c effect.Command) bool { return !c.FilesOnly })
	if l.req.Session == "" || len(l.changed) == 0 && !runsCode {
		return
	}
	if line, err := json.Marshal(step{At: time.Now(), Code: runsCode, Before: l.changed}); err == nil {
		_ = l.options.Session.Append(historyName, string(line))
	}
}

// A history is a session's steps, the oldest first.
type history []step

func (l *look) readHistory() (h history) {
	for line := range strings.Lines(l.options.Session.Read(historyName)) {
		var n step
		if json.Unmarshal([]byte(line), &n) == nil {
			h = append(h, n)
		}
	}
	return h
}

// isOwn reports whether all that sets a file apart from git's blob of it, if there is one, is the session's work.
func (h history) isOwn(file, kept string) bool {
	own, next := false, ""
	var until, codeUntil, from time.Time // a change between from and either end is the session's
	explained := func(s state) bool {
		within := func(end time.Time) bool { return s.Changed.After(from.Add(-clockStep)) && s.Changed.Before(end) }
		return within(codeUntil) || next == "" && within(until) || next != "" && next == s.Blob
	}
	now := stateOf(file)
	for _, n := range h {
		before, named := n.Before[file]
		switch {
		case named:
			own = before.Changed.IsZero() || kept != "" && before.Blob == kept || own && explained(before)
			from, until, codeUntil, next = n.At, n.At.Add(editTakes), time.Time{}, before.Next
			if own && now.Changed.Equal(before.Changed) {
				from, next = before.Changed, "" // the call has not changed it after all
			}
		case n.madeAbove(file):
			own, from, until, next = true, n.At, n.At.Add(editTakes), ""
		}
		if n.Code && own && !n.At.After(now.Changed.Add(clockStep)) {
			codeUntil = n.At.Add(codeTakes)
		}
	}
	return own && explained(now)
}

// madeAbove reports whether the call made a directory that holds the file.
func (n step) madeAbove(file string) bool {
	for dir := parent(file); len(n.Before) > 0 && dir != parent(dir); dir = parent(dir) {
		if before, named := n.Before[dir]; named && before.Changed.IsZero() {
			return true
		}
	}
	return false
}
