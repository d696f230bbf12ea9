package checkpoint

import (
	"fmt"
	"time"
)

// An Entry is a call that changed something, or an undo.
type Entry struct {
	ID      int64
	At      time.Time
	Session string
	Program string
	Summary string
	// Unsure says that its changes came while the user may have been working too.
	Unsure bool
	Losses []Loss
}

// A Loss is work of the user's that a call destroyed.
type Loss struct {
	Path string
	How  string
	// Settled says that a person has been asked about it.
	Settled bool
}

// Credit records one checkpoint's changes as a call's, with the losses among them.
// What a background call changes is an entry of its own at each checkpoint.
func (s *Store) Credit(c *Call, changes []Change, losses []Loss) {
	checkpoint, name, at := changes[0].Checkpoint, c.Name, c.Began
	if c.Background {
		name, at = fmt.Sprint(name, "/", checkpoint), time.Now()
	}
	id := s.number("SELECT id FROM entries WHERE name = ?", name)
	if id == 0 {
		id = s.exec("INSERT INTO entries (name, at, session, program, summary, unsure) VALUES (?, ?, ?, ?, ?, ?)",
			name, at.UnixNano(), c.Session, c.Program, c.Summary, c.Background)
	}
	for _, change := range changes {
		s.exec("INSERT INTO changes VALUES (?, ?, ?)", id, checkpoint, change.Path)
	}
	for _, loss := range losses {
		s.exec("INSERT INTO losses VALUES (?, ?, ?, ?, ?)", id, checkpoint, loss.Path, loss.How, loss.Settled)
	}
	if len(losses) > 0 {
		s.exec("UPDATE checkpoints SET keep_until = ? WHERE id IN (SELECT checkpoint FROM changes WHERE entry = ?)", time.Now().Add(LossKeep).UnixNano(), id)
	}
}

// Entries lists the entries, the oldest first.
func (s *Store) Entries() []Entry { return s.entries("true") }

// Unsettled lists a session's entries with losses about which nobody has been asked.
func (s *Store) Unsettled(session string) []Entry {
	if s.number("SELECT EXISTS (SELECT 1 FROM losses WHERE NOT settled)") == 0 {
		return nil
	}
	return s.entries("session = ? AND id IN (SELECT entry FROM losses WHERE NOT settled)", session)
}

func (s *Store) entries(where string, args ...any) (entries []Entry) {
	var e Entry
	var at int64
	s.each("SELECT id, at, session, program, summary, unsure FROM entries WHERE "+where+" ORDER BY id", args,
		[]any{&e.ID, &at, &e.Session, &e.Program, &e.Summary, &e.Unsure}, func() {
			e.At = time.Unix(0, at)
			entries = append(entries, e)
		})
	losses := map[int64][]Loss{}
	var loss Loss
	s.each("SELECT entry, path, how, settled FROM losses ORDER BY rowid", nil, []any{&e.ID, &loss.Path, &loss.How, &loss.Settled}, func() {
		losses[e.ID] = append(losses[e.ID], loss)
	})
	for i := range entries {
		entries[i].Losses = losses[entries[i].ID]
	}
	return entries
}

// Settle records that nobody need be asked about an entry's losses any more.
func (s *Store) Settle(entry int64) { s.exec("UPDATE losses SET settled = 1 WHERE entry = ?", entry) }

// Changes lists what an entry changed, by checkpoint and then by path.
func (s *Store) Changes(entry int64) (changes []Change) {
	var c Change
	s.each("SELECT checkpoint, path FROM changes WHERE entry = ? ORDER BY checkpoint, path", []any{entry}, []any{&c.Checkpoint, &c.Path}, func() {
		changes = append(changes, c)
	})
	for i, c := range changes {
		changes[i].Before, changes[i].After = s.At(c.Path, c.Checkpoint-1), s.At(c.Path, c.Checkpoint)
	}
	return changes
}

// EntryOf returns the id of a call's entry; zero if it has changed nothing.
func (s *Store) EntryOf(c *Call) int64 {
	return s.number("SELECT id FROM entries WHERE name = ?", c.Name)
}
