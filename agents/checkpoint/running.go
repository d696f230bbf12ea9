package checkpoint

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/internal/files"
)

// Call is a call that has been let go, and may be changing the project.
// Each has a small file beside the store, so that a call that changes nothing writes nothing to the store itself.
type Call struct {
	Name    string `json:"name"` // unique
	Session string `json:"session"`
	// ID is the agent's own name for it, and Key digests what it does. An event after the call has at least one of them.
	ID      string    `json:"id,omitempty"`
	Key     string    `json:"key"`
	Program string    `json:"program"`
	Summary string    `json:"summary"` // masked
	Began   time.Time `json:"began"`
	Ended   time.Time `json:"ended,omitzero"` // when the agent took it for done

	// Only lists the files that an edit tool writes. Empty means that it may change any.
	Only Paths `json:"only,omitempty"`
	// Writes lists the files that a command names, if it can do nothing but read and write files.
	Writes Paths `json:"writes,omitempty"`
	// Approved holds patterns for what a person has agreed to lose.
	Approved Paths `json:"approved,omitempty"`
	// Confined says that it runs in the agent's sandbox, where files are hidden from it.
	Confined bool `json:"confined,omitzero"`
	// Lingers says that it starts something that may go on after it.
	Lingers bool `json:"lingers,omitzero"`
	// AtKeyboard says that it starts at some later time, after a yes in the agent's own dialog.
	AtKeyboard bool `json:"at_keyboard,omitzero"`

	// Background says that it goes on while the user may be working too. Task is the agent's name for it then, if it has one.
	Background bool   `json:"background,omitzero"`
	Task       string `json:"task,omitempty"`
	// Presumed says that it is taken to be over, though the agent has not said so.
	Presumed bool `json:"presumed,omitzero"`
}

// Paths are written as bytes, since a file's name need not be UTF-8.
type Paths []string

// MarshalJSON implements json.Marshaler.
func (p Paths) MarshalJSON() ([]byte, error) { return json.Marshal([]byte(strings.Join(p, "\x00"))) }

// UnmarshalJSON implements json.Unmarshaler.
func (p *Paths) UnmarshalJSON(data []byte) error {
	var joined []byte
	err := json.Unmarshal(data, &joined)
	*p = splitList(string(joined))
	return err
}

// Active reports whether changes may be the call's.
func (c Call) Active() bool { return !c.Presumed }

// Running lists a project's calls, the oldest first. It takes no lock.
func (h Shelf) Running(root string) (calls []*Call) {
	for _, file := range files.Matching(filepath.Join(h.Dir(root), runningDir), "*") {
		text, _ := os.ReadFile(file)
		c := &Call{}
		if json.Unmarshal(text, c) == nil && c.Name == filepath.Base(file) { // a killed hook may have left half of one
			calls = append(calls, c)
		}
	}
	slices.SortFunc(calls, func(a, b *Call) int { return a.Began.Compare(b.Began) })
	return calls
}

// Running lists the project's calls, the oldest first.
func (s *Store) Running() []*Call { return s.shelf.Running(s.Root) }

// Put writes a call's file.
func (s *Store) Put(c *Call) error {
	text, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.dir, runningDir, c.Name), text, 0o600)
}

// Forget removes a call's file.
func (s *Store) Forget(c *Call) { _ = os.Remove(filepath.Join(s.dir, runningDir, c.Name)) }
