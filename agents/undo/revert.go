package undo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/agents/checkpoint"
	"github.com/elfbot/elfbot/agents/sandbox"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/internal/settings"
)

// ownProgram stands where an agent's name would, in the entry of an undo.
const ownProgram = "elfbot"

// Choice picks the entries to take back. The zero Choice is the latest one.
type Choice struct {
	ID     int64
	Since  time.Time
	DryRun bool
}

// Reverted is what an undo did, or would do.
type Reverted struct {
	Entries []checkpoint.Entry
	// Passed are later entries that were left alone, since they may hold the user's own edits.
	Passed []checkpoint.Entry
	Plan   *checkpoint.Plan
	// ID is the undo's own entry; zero if it changed nothing.
	ID int64
}

// open locks the store, and records the project as it is now.
func (p Project) open(ctx context.Context) (*checkpoint.Store, error) {
	store, err := p.Shelf.Open(ctx, p.Root)
	if err != nil {
		return nil, err
	}
	if _, err := (Session{Project: p, ID: nobody}).review(ctx, store, Pause{}); err != nil {
		store.Close()
		return nil, fmt.Errorf("nothing was changed, since the project could not first be recorded as it is now: %w", err)
	}
	return store, nil
}

// Undo takes entries back, and records that as an entry of its own.
func (p Project) Undo(ctx context.Context, choice Choice) (r Reverted, err error) {
	store, err := p.open(ctx)
	if err != nil {
		return r, err
	}
	defer store.Close()
	if r.Entries, r.Passed, err = choice.pick(store.Entries()); err != nil {
		return r, err
	}
	var changes []checkpoint.Change
	var ids []string
	for _, e := range r.Entries {
		changes, ids = append(changes, store.Changes(e.ID)...), append(ids, fmt.Sprint(e.ID))
	}
	if r.Plan, err = store.Plan(changes, unfinished(store, r.Entries[0].ID), p.guard()); err != nil || choice.DryRun {
		return r, err
	}
	if len(ids) > 2 {
		ids = []string{ids[0] + " to " + ids[len(ids)-1]}
	}
	r.ID, err = p.apply(ctx, store, r.Plan, "undo "+strings.Join(ids, " and "))
	p.reportUndo(ctx, store, r)
	return r, err
}

// stopped ends the summary of an undo that did not finish.
const stopped = " (it was stopped midway)"

func putBackSummary(id int64) string { return fmt.Sprint("put back what ", id, " destroyed") }

// unfinished lists the changes of the earlier tries at taking one entry back that did not finish.
// A try at several entries needs no such help, since the same time picks that try as well.
func unfinished(store *checkpoint.Store, id int64) (changes []checkpoint.Change) {
	for _, e := range store.Entries() {
		if e.Program == ownProgram && (e.Summary == fmt.Sprint("undo ", id, stopped) || e.Summary == putBackSummary(id)+stopped) {
			changes = append(changes, store.Changes(e.ID)...)
		}
	}
	return changes
}

// pick chooses the entries. It leaves out what came while a command ran in the background, unless that holds a loss or is asked for by its id.
func (c Choice) pick(all []checkpoint.Entry) (picked, passed []checkpoint.Entry, err error) {
	for _, e := range slices.Backward(all) {
		switch {
		case c.ID != 0 && e.ID == c.ID:
			return []checkpoint.Entry{e}, nil, nil
		case c.ID != 0 || e.At.Before(c.Since):
		case e.Unsure && len(e.Losses) == 0:
			passed = append(passed, e)
		case c.Since.IsZero():
			return []checkpoint.Entry{e}, passed, nil
		default:
			picked = append(picked, e)
		}
	}
	slices.Reverse(picked)
	switch {
	case len(picked) > 0:
	case c.ID != 0:
		err = fmt.Errorf("there is no change %d; `elfbot changes` lists them", c.ID)
	case len(passed) > 0:
		err = fmt.Errorf("the only changes came while a command ran in the background, and may be your own; `elfbot undo %d` takes the latest back", passed[0].ID)
	case c.Since.IsZero():
		err = errors.New("no call has changed anything")
	default:
		err = fmt.Errorf("no call has changed anything since %s", c.Since.Local().Format(time.DateTime))
	}
	return picked, passed, err
}

// apply carries a plan out as a call of elfbot's own, so that even half of it can be undone. It returns that entry's id.
func (p Project) apply(ctx context.Context, store *checkpoint.Store, plan *checkpoint.Plan, summary string) (int64, error) {
	if len(plan.Steps) == 0 {
		return 0, nil
	}
	c := &checkpoint.Call{Name: rand.Text(), Session: nobody, Program: ownProgram, Summary: summary + stopped, Began: time.Now(), Only: slices.Collect(maps.Keys(plan.Steps))}
	if err := store.Put(c); err != nil {
		return 0, err
	}
	applyErr := plan.Apply()
	if applyErr == nil {
		c.Summary = summary
	}
	_, err := p.record(context.WithoutCancel(ctx), store, store.Running(), c)
	if err != nil {
		return 0, errors.Join(applyErr, err)
	}
	store.Forget(c)
	return store.EntryOf(c), applyErr
}

// guard finds what the sandboxes cover, and whether a command may be running in one. A project's secrets are hidden from every other's too.
func (p Project) guard() checkpoint.Guard {
	var deny []string
	if s, err := settings.Load(settings.Given{"data": p.Shelf.Data}); err == nil {
		if rules, err := policy.Load(s); err == nil {
			deny, _, _ = rules.Sandbox()
		}
	}
	home, _ := os.UserHomeDir()
	g, alive := checkpoint.Guard{Covers: sandbox.Covers(home, p.Root, deny)}, processesOnce(context.Background())
	for _, root := range p.Shelf.Roots() {
		g.Running = g.Running || slices.ContainsFunc(p.Shelf.Running(root), func(c *checkpoint.Call) bool {
			return c.Confined && c.Active() && mayBeAlive(c, alive)
		})
	}
	return g
}

// Unsettled returns the session's oldest entry with a loss that nobody has been asked about, and that has not been mended since.
// It returns only those losses.
func (s Session) Unsettled(ctx context.Context) (entry checkpoint.Entry, found bool, err error) {
	_, err = s.locked(ctx, func(store *checkpoint.Store) error {
		for _, entry = range store.Unsettled(s.ID) {
			plan, err := store.Plan(destroyed(store, entry), unfinished(store, entry.ID), checkpoint.Guard{})
			if err != nil {
				return err
			}
			entry.Losses = slices.DeleteFunc(entry.Losses, func(loss checkpoint.Loss) bool { return loss.Settled || !touches(plan, loss.Path) })
			if found = len(entry.Losses) > 0; found {
				break
			}
			store.Settle(entry.ID)
		}
		return store.Save()
	})
	return entry, found && err == nil, err
}

// touches reports whether a plan changes a path, or anything below it.
func touches(plan *checkpoint.Plan, file string) bool {
	if _, planned := plan.Steps[file]; planned {
		return true
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(plan.Steps)), func(step string) bool { return files.Within(step, file) })
}

// destroyed picks the changes that putting a loss back reverts: the lost files and history, and all else that the call deleted.
// Its other changes stay, since the person was not shown those.
func destroyed(store *checkpoint.Store, e checkpoint.Entry) []checkpoint.Change {
	lost, histories, spared := map[string]bool{}, []string{}, map[string]bool{}
	for _, loss := range e.Losses {
		lost[loss.Path], spared[loss.Path] = !loss.Settled, loss.Settled
		if loss.How == call.LostHistory && !loss.Settled {
			histories = append(histories, loss.Path)
		}
	}
	return slices.DeleteFunc(store.Changes(e.ID), func(c checkpoint.Change) bool {
		deleted := c.Before.Exists && (!c.After.Exists || c.After.Mode.Type() != c.Before.Mode.Type())
		if gitDir, rest := store.GitDir(c.Path); gitDir != "" {
			return !slices.ContainsFunc(histories, func(dir string) bool { return files.Within(c.Path, dir) }) &&
				(!deleted || !strings.HasPrefix(rest, "worktrees") && store.At(gitDir+"/HEAD", c.Checkpoint).Exists)
		}
		return !c.Before.Exists || !lost[c.Path] && (!deleted || spared[c.Path])
	})
}

// Settle records that a person has been asked about an entry's losses.
func (s Session) Settle(ctx context.Context, e checkpoint.Entry) error {
	_, err := s.locked(ctx, func(store *checkpoint.Store) error {
		store.Settle(e.ID)
		return store.Save()
	})
	return err
}

// PutBack restores what an entry destroyed, and settles it.
func (s Session) PutBack(ctx context.Context, id int64) (r Reverted, err error) {
	store, err := s.Shelf.Open(ctx, s.Root)
	if err != nil {
		return r, err
	}
	defer store.Close()
	if _, err := s.record(ctx, store, store.Running(), nil); err != nil {
		return r, err
	}
	if r.Entries, _, err = (Choice{ID: id}).pick(store.Entries()); err != nil {
		return r, err
	}
	if r.Plan, err = store.Plan(destroyed(store, r.Entries[0]), unfinished(store, id), s.guard()); err != nil {
		return r, err
	}
	r.ID, err = s.apply(ctx, store, r.Plan, putBackSummary(id))
	s.reportUndo(ctx, store, r)
	store.Settle(id)
	return r, errors.Join(err, store.Save())
}
