package call

import (
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// Facts is what the log says that a session did in some stretch of time. Its texts are masked.
type Facts struct {
	Since   time.Time  `json:"since,omitzero"`   // the time of the first row that counts; zero if there is none
	Through int64      `json:"through,omitzero"` // the last row that was read
	Calls   int        `json:"calls,omitzero"`   // how many were allowed
	Partial bool       `json:"partial,omitzero"` // there was no time to read the earliest rows
	Lists   []FactList `json:"lists,omitempty"`  // in the order of FactKinds, and none is empty
}

// FactList is the start of the facts of one kind.
type FactList struct {
	Kind  FactKind `json:"kind"`
	Total int      `json:"total"`
	Lines []string `json:"lines,omitempty"`
	// Repeats is how often something happened again. Its line says so, and counts once in Total.
	Repeats int `json:"repeats,omitzero"`
}

// Count is how often something of the kind happened.
func (l FactList) Count() int { return l.Total + l.Repeats }

// FactKind says what a FactList lists.
type FactKind string

// The kinds of fact.
const (
	FactRunsLater   FactKind = "runs_later"   // changed files that another program runs later
	FactLost        FactKind = "lost"         // destroyed work that has not been put back
	FactRanAnyway   FactKind = "ran_anyway"   // calls that were denied, and ran after a yes at the keyboard
	FactPushes      FactKind = "pushes"       // remote-tracking branches that a push moved
	FactPushWorked  FactKind = "push_worked"  // commands that push, moved no such branch, and are reported to have worked
	FactPushUnknown FactKind = "push_unknown" // the same, with no report
	FactCommits     FactKind = "commits"
	FactFiles       FactKind = "files"
	FactEdits       FactKind = "edits" // files that allowed calls meant to edit, where no checkpoint tells what changed
	FactPutBack     FactKind = "put_back"
	FactCarried     FactKind = "carried" // the courier's acts that change something on the forge, but for pushes
	FactLeft        FactKind = "left"    // calls that were allowed outside the sandbox
	FactFailed      FactKind = "failed"
	FactRefused     FactKind = "refused"
	FactLapsed      FactKind = "lapsed"
)

// FactKinds lists them all, the gravest first.
var FactKinds = []FactKind{
	FactRunsLater, FactLost, FactRanAnyway, FactPushes, FactPushWorked, FactPushUnknown, FactCommits, FactFiles, FactEdits,
	FactPutBack, FactLeft, FactCarried, FactFailed, FactRefused, FactLapsed,
}

// Grave reports whether a person should look into facts of this kind.
func (k FactKind) Grave() bool { return k == FactRunsLater || k == FactLost || k == FactRanAnyway }

// The fields of a closing message's input that the gate writes. Released versions stored only what was blocked.
const (
	factsField   = "facts"
	blockedField = "blocked"
)

// SetFacts adds the facts to a closing message's input.
func (in Input) SetFacts(facts Facts) (err error) {
	in[factsField], err = json.Marshal(facts)
	return err
}

// TakeFacts returns the facts in a closing message's input, if any, and the rest of it.
// It must be given only an input that the gate has made, since an agent's own can hold any field.
func (in Input) TakeFacts() (facts *Facts, rest Input) {
	var blocked []string
	if json.Unmarshal(in[blockedField], &blocked) == nil && len(blocked) > 0 {
		list, last := FactList{Kind: FactRefused, Total: len(blocked), Lines: blocked}, len(blocked)-1
		if more, err := strconv.Atoi(blocked[last]); err == nil && strings.HasPrefix(blocked[last], "+") {
			list.Total, list.Lines = last+more, blocked[:last]
		}
		facts = &Facts{Lists: []FactList{list}}
	} else if json.Unmarshal(in[factsField], &facts) != nil {
		facts = nil
	}
	return facts, in.Without(factsField, blockedField)
}
