package undo

import (
	"context"
	"crypto/rand"
	"path"
	"slices"
	"time"

	"github.com/elfbot/elfbot/agents/checkpoint"
)

// Session is one agent's session in one project.
type Session struct {
	Project
	ID string
}

// News says whether a checkpoint has left the session with a loss about which nobody has been asked.
type News struct{ Unsettled bool }

// Begin takes the checkpoint before a call, and counts the call as running from now on.
func (s Session) Begin(ctx context.Context, c checkpoint.Call) (News, error) {
	return s.begin(ctx, c, false)
}

// Restart is Begin for a call that had begun already, and was then held up by a dialog. What changed meanwhile is not its work.
func (s Session) Restart(ctx context.Context, c checkpoint.Call) (News, error) {
	return s.begin(ctx, c, true)
}

func (s Session) begin(ctx context.Context, c checkpoint.Call, again bool) (News, error) {
	return s.locked(ctx, func(store *checkpoint.Store) error {
		calls := store.Running()
		if held := s.find(calls, c.ID, c.Key); again && held != nil && !held.Background {
			c.ID, c.Approved = held.ID, append(c.Approved, held.Approved...)
			c.Confined, c.Lingers = c.Confined || held.Confined, c.Lingers || held.Lingers
			calls = slices.DeleteFunc(calls, func(other *checkpoint.Call) bool { return other == held })
			store.Forget(held)
		}
		if _, err := s.record(ctx, store, calls, nil); err != nil {
			return err
		}
		for _, earlier := range calls {
			// An edit that failed may report no end, and must not be credited with what later calls do to its files.
			if earlier.Session == s.ID && earlier.Active() && len(earlier.Only) > 0 {
				earlier.Presumed = true
				_ = store.Put(earlier) // otherwise the turn's end does it
			}
		}
		c.Name, c.Session, c.Began = rand.Text(), s.ID, time.Now()
		return store.Put(&c)
	})
}

// Has reports whether a call has begun in the project. It takes no lock.
func (s Session) Has(id, key string) bool { return s.find(s.Shelf.Running(s.Root), id, key) != nil }

// Busy reports whether any of the session's calls may be running in the project. It takes no lock.
func (s Session) Busy() bool {
	return slices.ContainsFunc(s.Shelf.Running(s.Root), func(c *checkpoint.Call) bool { return c.Session == s.ID && c.Active() })
}

// find picks the session's latest call by the agent's name for it, or else by what it does.
func (s Session) find(calls []*checkpoint.Call, id, key string) *checkpoint.Call {
	for _, c := range slices.Backward(calls) {
		named := id != "" && c.ID != ""
		if c.Session == s.ID && c.Ended.IsZero() && (named && c.ID == id || !named && c.Key == key) {
			return c
		}
	}
	return nil
}

// End takes the checkpoint after a call. A task is the agent's name for a command that goes on in the background.
func (s Session) End(ctx context.Context, id, key, task string) (News, error) {
	return s.locked(ctx, func(store *checkpoint.Store) error {
		calls := store.Running()
		c := s.find(calls, id, key)
		if c == nil {
			return nil
		}
		if c.Presumed {
			c.Presumed, c.Background = false, false
		}
		if _, err := s.record(ctx, store, calls, c); err != nil {
			return err // the call stays, and a later checkpoint gets its changes
		}
		if task == "" && !c.Lingers {
			store.Forget(c)
			return nil
		}
		c.Background, c.Task, c.Ended = true, task, time.Now()
		return store.Put(c)
	})
}

// Cancel forgets a call that will not run after all.
func (s Session) Cancel(ctx context.Context, key string) error {
	_, err := s.locked(ctx, func(store *checkpoint.Store) error {
		if c := s.find(store.Running(), "", key); c != nil && !c.Background {
			store.Forget(c)
		}
		return nil
	})
	return err
}

// locked works on the project's store. A failure is kept for the user to learn of.
func (s Session) locked(ctx context.Context, work func(*checkpoint.Store) error) (news News, err error) {
	store, err := s.Shelf.Open(ctx, s.Root)
	if err == nil {
		defer store.Close()
		if err = work(store); err == nil {
			news.Unsettled = len(store.Unsettled(s.ID)) > 0
		}
	}
	if err != nil && ctx.Err() != context.Canceled {
		s.Failed(err)
	}
	return news, err
}

// record takes a checkpoint, and credits each change to the call that may have made it. Ending may be nil.
func (p Project) record(ctx context.Context, store *checkpoint.Store, calls []*checkpoint.Call, ending *checkpoint.Call) (checkpoint.Taken, error) {
	taken, err := store.Take(ctx)
	if err != nil {
		return taken, err
	}
	for c, changes := range share(taken.Changes, calls, ending) {
		if !slices.ContainsFunc(changes, func(change checkpoint.Change) bool { return !store.Minor(change) }) {
			continue
		}
		var losses []checkpoint.Loss
		if c.Program != ownProgram {
			i := newInquiry(p, store, c, changes)
			losses = i.losses(ctx)
			if c == ending {
				i.claimWork()
			}
			i.reportCall(ctx, losses)
		}
		store.Credit(c, changes, losses)
	}
	if err := store.Save(); err != nil {
		return taken, err
	}
	p.succeeded(taken.LeftOut)
	return taken, nil
}

// share deals changes out among the running calls. An edit tool gets the files that it names. The rest go to the
// command that is ending, or else the latest one, or else the latest in the background. With none, they are the user's.
func share(changes []checkpoint.Change, calls []*checkpoint.Call, ending *checkpoint.Call) map[*checkpoint.Call][]checkpoint.Change {
	if len(changes) == 0 {
		return nil
	}
	named := map[string]*checkpoint.Call{}
	var command *checkpoint.Call
	for _, c := range append(slices.Clone(calls), ending) {
		if c == nil || !c.Active() {
			continue
		}
		if len(c.Only) == 0 && (command == nil || command.Background || !c.Background) {
			command = c
		}
		for _, file := range c.Only {
			for ; named[file] != c; file = path.Dir(file) { // with the folders that it makes
				named[file] = c
			}
		}
	}
	shares := map[*checkpoint.Call][]checkpoint.Change{}
	for _, change := range changes {
		if c := named[change.Path]; c != nil {
			shares[c] = append(shares[c], change)
		} else if command != nil {
			shares[command] = append(shares[command], change)
		}
	}
	return shares
}
