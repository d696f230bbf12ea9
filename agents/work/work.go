// Package work says which content is a session's own, so that it may discard that unasked.
// It goes by content alone: a file that anyone else has changed no longer matches.
package work

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/agents/session"
)

const ledgerName = "work"

// A Step says that the session turned one content of a file into another. Both are git's blob ids.
type Step struct {
	Path string `json:"path"`
	From string `json:"from,omitempty"` // empty if all of the new content is the session's
	To   string `json:"to"`
}

// Record adds steps to a session's ledger. If that fails, discarding those files later asks.
func Record(s session.Store, steps []Step) {
	var lines []string
	for _, step := range steps {
		if line, err := json.Marshal(step); err == nil {
			lines = append(lines, string(line))
		}
	}
	if len(lines) > 0 {
		_ = s.Append(ledgerName, strings.Join(lines, "\n"))
	}
}

// Ledger holds a session's steps, by real path, the oldest first.
type Ledger map[string][]Step

// Read loads a session's ledger.
func Read(s session.Store) Ledger {
	ledger := Ledger{}
	for line := range strings.Lines(s.Read(ledgerName)) {
		var step Step
		if json.Unmarshal([]byte(line), &step) == nil {
			ledger[step.Path] = append(ledger[step.Path], step)
		}
	}
	return ledger
}

// Owns reports whether the session's steps alone lead to a content, from nothing or from one that git has kept.
func (l Ledger) Owns(path, blob string, kept ...string) bool {
	own := map[string]bool{}
	for _, step := range l[path] {
		if step.From == "" || own[step.From] || slices.Contains(kept, step.From) {
			own[step.To] = true
		}
	}
	return own[blob]
}
