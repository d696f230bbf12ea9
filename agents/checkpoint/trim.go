package checkpoint

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// LossKeep is how long the checkpoint before a loss is kept, whatever is written later.
const LossKeep = 30 * 24 * time.Hour

// Largest is the size of the largest file that is stored though git does not track it.
func (h Shelf) Largest() int64 { return h.Bytes / 16 }

// Size is what a project's store takes on disk.
func (h Shelf) Size(root string) int64 {
	info, err := os.Stat(filepath.Join(h.Dir(root), databaseFile))
	if err != nil {
		return 0
	}
	return info.Size()
}

// room is how much more the shelf may hold, with what this store has not saved yet.
func (s *Store) room() int64 {
	room := s.shelf.Bytes - (s.number("PRAGMA page_count")-s.number("PRAGMA freelist_count"))*s.number("PRAGMA page_size")
	for _, root := range s.shelf.Roots() {
		if root != s.Root {
			room -= s.shelf.Size(root)
		}
	}
	return room
}

// makeRoom drops the oldest checkpoints of all projects until a file fits, and returns the room that there is then.
func (s *Store) makeRoom(need int64) int64 {
	room := s.room()
	for age := s.shelf.Keep; room < need && age > 0 && s.err == nil; room = s.room() {
		if age /= 2; age < time.Millisecond {
			age = 0
		}
		s.shelf.trim(time.Now().Add(-age), s.Root)
		s.trim(time.Now().Add(-age))
	}
	return room
}

// expire drops this project's checkpoints that are past their age.
func (s *Store) expire() {
	if s.shelf.Keep > 0 {
		s.trim(time.Now().Add(-s.shelf.Keep))
	}
}

// Expire drops every project's checkpoints that are past their age.
func (h Shelf) Expire() {
	if h.Keep > 0 {
		h.trim(time.Now().Add(-h.Keep), "")
	}
}

// trim drops the checkpoints from before a time in all stores but one, and but those that are locked.
// A store that has not been used since, and has nothing left to undo, also gives up its copy of the project.
func (h Shelf) trim(before time.Time, except string) {
	impatient, cancel := context.WithCancel(context.Background())
	cancel()
	for _, root := range slices.DeleteFunc(h.Roots(), func(root string) bool { return root == except }) {
		s, err := h.Open(impatient, root)
		if err != nil {
			continue
		}
		s.trim(before)
		used, err := os.Stat(filepath.Join(s.dir, lockFile))
		idle := err == nil && used.ModTime().Before(before) && (len(s.Running()) == 0 || time.Since(used.ModTime()) > h.Keep)
		idle = idle && s.number("SELECT count(*) FROM checkpoints") == 0
		if s.Save() == nil && idle {
			// The lock's file stays, since another process may be waiting on it.
			entries, _ := os.ReadDir(s.dir)
			for _, entry := range entries {
				if entry.Name() != lockFile {
					_ = os.RemoveAll(filepath.Join(s.dir, entry.Name()))
				}
			}
		}
		s.Close()
	}
}

// trim drops the checkpoints from before a time, and all that only they needed.
// It spares those around a loss, those of a call that is still running, and the one that is being taken.
func (s *Store) trim(before time.Time) {
	for _, c := range s.Running() {
		if c.Active() && !c.Background && c.Began.Before(before) && time.Since(c.Began) < s.shelf.Keep {
			before = c.Began
		}
	}
	const old = "FROM checkpoints WHERE at < ? AND keep_until < ? AND id != ?"
	args := []any{before.UnixNano(), time.Now().UnixNano(), s.newest}
	if s.number("SELECT count(*) "+old, args...) == 0 {
		return
	}
	s.exec("DELETE "+old, args...)
	s.exec("DELETE FROM changes WHERE checkpoint NOT IN (SELECT id FROM checkpoints)")
	s.exec("DELETE FROM losses WHERE checkpoint NOT IN (SELECT id FROM checkpoints)")
	s.exec("DELETE FROM entries WHERE NOT EXISTS (SELECT 1 FROM changes WHERE entry = id)")
	// A checkpoint needs the versions that were current just before it and just after it.
	blobs := column[string](s, `DELETE FROM versions WHERE until < 9223372036854775807
		AND NOT EXISTS (SELECT 1 FROM checkpoints WHERE id BETWEEN since AND until) RETURNING blob`)
	for _, blob := range blobs {
		s.dropChunks(column[int64](s, "DELETE FROM parts WHERE blob = ?1 AND NOT EXISTS (SELECT 1 FROM versions WHERE blob = ?1) RETURNING chunk", blob))
	}
}
