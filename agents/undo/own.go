package undo

import (
	"slices"

	"github.com/elfbot/elfbot/agents/checkpoint"
	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/agents/work"
)

// claimWork adds to the session's own work the files that a command has made, and those of its own
// that the command is known to have written. An edit tool's are added from its input, before it runs.
func (i *inquiry) claimWork() {
	if c := i.call; c.Background || c.AtKeyboard || len(c.Only) > 0 || c.Session == "" {
		return
	}
	var steps []work.Step
	for _, c := range i.changes {
		gitDir, rest := i.store.GitDir(c.Path)
		own := false
		switch {
		case !c.After.IsFile() || c.After.LeftOut() || gitDir != "" && repo.PartOf(rest) != repo.Position:
		case !c.Before.Exists:
			own = !i.takenFromUser(c)
		case gitDir != "" || slices.Contains(i.call.Writes, c.Path):
			own = i.ledger().Owns(c.Path, c.Before.Blob)
		}
		if own {
			steps = append(steps, work.Step{Path: c.Path, To: c.After.Blob})
		}
	}
	work.Record(i.session, steps)
}

// madeEarlier lists the files that the call had made when another's checkpoint came in between, such as a test's temporary ones.
func (i *inquiry) madeEarlier() map[string]checkpoint.Change {
	made := map[string]checkpoint.Change{}
	if !i.call.Background {
		for _, c := range net(i.store.Changes(i.store.EntryOf(i.call))) {
			if !c.Before.Exists {
				made[c.Path] = c
			}
		}
	}
	return made
}

// takenFromUser reports whether a new file holds what was the user's, and is no longer where the user had it.
// That is a file that was moved, or has come back from a stash or an archive.
func (i *inquiry) takenFromUser(made checkpoint.Change) (taken bool) {
	state := made.After
	if state.Size == 0 {
		return false
	}
	for _, holder := range i.store.Holders(state.Blob, made.Checkpoint) {
		if !i.ledger().Owns(holder, state.Blob) {
			if i.store.At(holder, made.Checkpoint-1).Blob == state.Blob && i.store.At(holder, checkpoint.Latest).Blob == state.Blob {
				return false // it is a copy
			}
			taken = true
		}
	}
	return taken
}
