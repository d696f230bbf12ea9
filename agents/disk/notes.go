package disk

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall/effect"
)

const (
	mostNoted = 256 // files for one call
	notesLife = 7 * 24 * time.Hour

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
		s.Blob = blobOf(readSmall(file, mostHashed))
	}
	return s
}

// A note records one allowed call that may change files.
type note struct {
	At     time.Time        `json:"at"`
	Code   bool             `json:"code,omitzero"` // it runs code, which may change any file
	Before map[string]state `json:"before,omitempty"`
}

func (l *look) notesFile() string {
	if l.options.Notes == "" || l.req.Session == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(l.req.Session))
	return filepath.Join(l.options.Notes, hex.EncodeToString(sum[:12])+".jsonl")
}

// willChange remembers a file as it is before the call writes it.
func (l *look) willChange(file string) {
	if _, known := l.changed[file]; known || len(l.changed) == mostNoted || l.notesFile() == "" {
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
			s.Next = blobOf([]byte(strings.ReplaceAll(string(readSmall(file, mostHashed)), old, in.Text("new_string"))))
		} else if in["content"] != nil {
			s.Next = blobOf([]byte(in.Text("content")))
		}
	}
	l.changed[file] = s
}

// note adds the call to its session's notes. If that fails, deleting those files later asks.
func (l *look) note() {
	file := l.notesFile()
	runsCode := slices.ContainsFunc(l.Commands, func(c effect.Command) bool { return !c.FilesOnly })
	isNew := file != "" && !exists(file)
	if file == "" || len(l.changed) == 0 && (!runsCode || isNew) {
		return
	}
	if isNew {
		_ = os.MkdirAll(l.options.Notes, 0o700)
		forgetOld(l.options.Notes)
	}
	line, err := json.Marshal(note{At: time.Now(), Code: runsCode, Before: l.changed})
	if err != nil {
		return
	}
	if f, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = f.Write(append(line, '\n'))
		_ = f.Close()
	}
}

func forgetOld(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if info, err := e.Info(); err == nil && filepath.Ext(e.Name()) == ".jsonl" && time.Since(info.ModTime()) > notesLife {
			_ = os.Remove(filepath.Join(dir, e.Name()))
		}
	}
}

// A history is a session's notes, the oldest first.
type history []note

func (l *look) readNotes() (h history) {
	for line := range bytes.Lines(readSmall(l.notesFile(), 16<<20)) {
		var n note
		if json.Unmarshal(line, &n) == nil {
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
func (n note) madeAbove(file string) bool {
	for dir := parent(file); len(n.Before) > 0 && dir != parent(dir); dir = parent(dir) {
		if before, named := n.Before[dir]; named && before.Changed.IsZero() {
			return true
		}
	}
	return false
}
