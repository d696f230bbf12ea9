package call

import (
	"fmt"

	"github.com/go-json-experiment/json"
)

// LossTool asks a person whether to put back work that a call has destroyed. An allow means "put it back".
// Its input has a list of names under each way of losing, and the call's text as "after".
const LossTool = "LostWork"

// The ways in which work is lost.
const (
	LostHistory     = "history"
	LostDeleted     = "deleted"
	LostEmptied     = "emptied"
	LostReverted    = "reverted"
	LostOverwritten = "overwritten"
)

// WaysOfLosing lists them, the gravest first.
var WaysOfLosing = []string{LostHistory, LostDeleted, LostEmptied, LostReverted, LostOverwritten}

// Loss is the input of a LossTool request. It names files, and never holds their contents.
type Loss struct {
	After  string              // the call, masked
	Change int64               // what `elfbot undo` calls it
	Names  map[string][]string // by the way in which they were lost
}

// Request is the loss as the gate takes it.
func (l Loss) Request() Request {
	input := TextInput("after", l.After, "undo", fmt.Sprint("elfbot undo ", l.Change))
	for way, names := range l.Names {
		input[way], _ = json.Marshal(names) // if this fails, Clean says that there are none
	}
	return Request{Tool: LossTool, Input: input}
}

// IsLoss reports whether the request asks about putting work back.
func (r Request) IsLoss() bool { return ToolOf(r).Name == LossTool }

// Lost lists the names that a loss has under one way of losing.
func (r Request) Lost(way string) (names []string) {
	if r.IsLoss() && json.Unmarshal(r.Input[way], &names) != nil {
		return nil
	}
	return names
}
