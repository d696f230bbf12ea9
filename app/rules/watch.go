package rules

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
)

const (
	// Poll is how often the file is read.
	Poll = 250 * time.Millisecond
	// quiet is how long the file must stay as it is before anyone hears of it, so that a save in progress makes no noise.
	quiet = time.Second
)

// A reading is what was in elfbot.yaml at one moment, or why it could not be read.
type reading struct {
	file settings.File
	err  error
}

func (k *Keeper) read() reading {
	file, err := settings.ReadFile(k.started.File.Path)
	return reading{file, err}
}

func (r reading) same(other reading) bool {
	return r.file.Same(other.file) && fmt.Sprint(r.err) == fmt.Sprint(other.err)
}

// watched is the latest reading, and how far it has been acted on.
type watched struct {
	reading
	since   time.Time
	version *version // nil if the reading is not valid
	problem error    // why it cannot be accepted; nil if it can
	settled bool     // it has been accepted, refused or put to the admins
	fresh   bool     // it was saved while the server ran
}

// Watch follows the file until ctx ends. It polls the content, which works the same for a rename, a link that is swapped and a network disk.
func (k *Keeper) Watch(ctx context.Context) {
	first := reading{file: k.started.File}
	if now := k.read(); now.file.Same(first.file) {
		first = now // which may say that the file is missing
	}
	k.mu.Lock()
	k.see(ctx, first)
	k.watched.fresh = false
	k.mu.Unlock()
	for failing := false; ctxtime.Sleep(ctx, Poll); {
		err := k.step(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			k.Log.Error("following elfbot.yaml", "error", err)
		}
		failing = err != nil
	}
}

func (k *Keeper) step(ctx context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if r := k.read(); !r.same(k.watched.reading) {
		k.see(ctx, r)
	}
	switch w := &k.watched; {
	case time.Since(w.since) < quiet:
	case !w.settled:
		err := k.settle(ctx)
		w.settled = err == nil
		return err
	case w.problem == nil && k.Waits():
		return k.collectAnswer(ctx, w.version)
	}
	return nil
}

// see puts in force whatever a reading tightens. One that is not valid leaves the last valid one standing.
func (k *Keeper) see(ctx context.Context, r reading) {
	now, before := k.now.Load(), k.watched.version
	k.watched = watched{reading: r, since: time.Now(), fresh: true}
	w, missing := &k.watched, errors.Is(r.err, os.ErrNotExist)
	if w.problem = r.err; r.err == nil || missing {
		w.version, w.problem = k.parse(r.file)
	}
	if before != nil && now.waiting != nil && (w.version == nil || w.version.hash != before.hash) {
		k.withdraw(ctx, before)
	}
	switch {
	case w.problem != nil:
	case w.version.hash == now.accepted.hash && !w.version.drops(now.accepted):
		k.put(w.version, nil, nil)
	default:
		sources, _ := k.db.DefaultSources(ctx) // without them, every value in the file counts as an edit, which can only tighten
		k.put(now.accepted, w.version, sources.Edits(w.version.settings.AgentInFile))
		if w.version.drops(now.accepted) {
			w.problem = fmt.Errorf("%s is %s; to drop every rule, write `rules: {}` in it", r.file.Path, map[bool]string{true: "missing", false: "empty"}[missing])
		}
	}
}

func (k *Keeper) parse(file settings.File) (*version, error) {
	s, err := k.started.WithFile(file)
	if err != nil {
		return nil, err
	}
	if file.Empty() {
		return load(s)
	}
	return loadWhole(s)
}

// withdraw closes the request about a text that the file no longer holds, and voids a yes to it that has not been collected.
func (k *Keeper) withdraw(ctx context.Context, v *version) {
	_ = k.db.Do(ctx, func(tx *store.Tx) { // if this fails, the next request or acceptance closes it
		if held := store.RulesHeld(v.hash); held.Get(tx) != "" {
			if r, found := tx.Request(held.Get(tx)); found && r.Open() {
				k.Gate.Cancel(tx, []store.Request{r}, "The file has changed again.")
			}
			held.Put(tx, "withdrawn", heldFor)
		}
	})
}

// settle acts on a reading that has stayed: it refuses it, accepts it, or puts it to the admins.
func (k *Keeper) settle(ctx context.Context) error {
	w, now := k.watched, k.now.Load()
	if err := k.Gate.RulesChanged(ctx); err != nil {
		return err
	}
	switch {
	case w.problem != nil:
		return k.refuse(ctx, w.problem)
	case now.waiting == nil && !w.fresh:
		return k.db.Do(ctx, func(tx *store.Tx) {
			k.Gate.WithdrawProposals(tx, store.ProposeRules, "", "The file has changed again.")
		})
	case now.waiting == nil:
		return k.acceptOrRefuse(ctx, w.version, call.Settings)
	}
	roster, err := k.db.Refresh(ctx)
	if err != nil {
		return err
	}
	sources, err := k.db.DefaultSources(ctx)
	if err != nil {
		return err
	}
	agent := roster.Agent(store.DefaultAgent).AgentSettings
	wanted, err := admin.DefaultSettings(agent, sources.WithFile(w.version.settings.AgentInFile))
	switch {
	case err != nil:
		return k.refuse(ctx, fmt.Errorf("%s: %w", w.version.path(), err))
	case w.version.loosens(now.accepted) || loosensAgent(agent, wanted):
		return k.propose(ctx, w, now.accepted)
	}
	return k.acceptOrRefuse(ctx, w.version, call.Settings)
}

// loosensAgent reports whether the wanted settings differ in anything but being stricter, or how long a request waits.
func loosensAgent(agent, wanted settings.Agent) bool {
	agent.Timeout, agent.EscalateAfter = wanted.Timeout, wanted.EscalateAfter
	return !reflect.DeepEqual(agent.TightenedBy(wanted).Values(), wanted.Values())
}

func (k *Keeper) acceptOrRefuse(ctx context.Context, v *version, actor call.Person) error {
	_, err := k.accept(ctx, v, actor)
	if gate.IsCallerError(err) {
		k.watched.problem = err
		return k.refuse(ctx, err)
	}
	return err
}

// propose puts a change to the admins, unless a replica has done so, or they refused it before this start.
func (k *Keeper) propose(ctx context.Context, w watched, accepted *version) error {
	chat, held := k.Gate.AdminsChat(ctx), store.RulesHeld(w.version.hash)
	k.Log.Warn("a change that may loosen the rules waits for an admin; `elfbot reload` accepts it", "file", w.version.path())
	return k.db.Do(ctx, func(tx *store.Tx) {
		r, asked := tx.Request(held.Get(tx))
		refused := r.End.By == call.ByHuman && !w.fresh
		if !isAccepted(tx, w.version) && (!asked || !r.Open() && !refused) {
			r = k.Gate.Propose(tx, chat, store.ProposeRules, call.Request{Tool: settings.FileName, Input: call.TextInput("difference", w.version.difference(accepted))})
			held.Put(tx, r.ID, heldFor)
		}
		k.Gate.WithdrawProposals(tx, store.ProposeRules, r.ID, "The file has changed again.")
	})
}

// collectAnswer accepts the waiting version once someone has.
func (k *Keeper) collectAnswer(ctx context.Context, v *version) error {
	id, err := store.RulesHeld(v.hash).Read(ctx, k.db)
	if r, _ := k.db.RequestState(ctx, id); r.End.Decision == call.Allow {
		return k.acceptOrRefuse(ctx, v, r.End.Approver)
	}
	if id == "" && store.RulesAccepted.Recall(ctx, k.db) == v.record() {
		return k.acceptOrRefuse(ctx, v, call.Settings)
	}
	return err
}

// refuse logs why the file cannot be used, and tells the admins.
func (k *Keeper) refuse(ctx context.Context, cause error) error {
	reason := cause.Error()
	k.Log.Error("the reload failed, and the old policy stays in force", "error", reason)
	if err := k.db.Record(ctx, audit.Change(audit.RulesRefused, audit.Warn, call.Settings, audit.Detail{Reason: reason})); err != nil {
		return err
	}
	// Replicas that share the file all refuse it at about the same time, and one of them speaks.
	const together = time.Minute
	first, err := k.db.Claim(ctx, store.RulesRefusalTold(gate.HashToken(k.now.Load().accepted.hash+reason)), together)
	if first {
		err = k.Gate.TellAdmins(ctx, call.NoticeRulesRefused, reason)
	}
	return err
}
