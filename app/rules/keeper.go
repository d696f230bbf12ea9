// Package rules keeps elfbot.yaml in force. Nobody can tell whether a saved file is whole, so what a change
// tightens applies at once, and what it loosens waits until an admin accepts it.
package rules

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/gate/reply"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
)

// heldFor is how long a start remembers that a text was waiting or refused.
const heldFor = 365 * 24 * time.Hour

// Keeper holds the accepted elfbot.yaml, and any change to it that waits. Its exported fields must be set before Watch or Reload.
type Keeper struct {
	Gate  *gate.Gate
	Admin *admin.Admin
	Log   *slog.Logger

	db      *store.DB
	started *settings.Settings // as the process read them
	now     atomic.Pointer[state]

	mu      sync.Mutex // held while the file is acted on
	watched watched
}

// A state is the versions in force. It is immutable.
type state struct {
	accepted *version
	waiting  *version // the last valid file, if it differs; else nil
	inForce  *policy.InForce
}

// Open puts the last accepted rules in force, or the file's if none are on record. It writes nothing.
func Open(ctx context.Context, db *store.DB, s *settings.Settings) (*Keeper, error) {
	k := &Keeper{db: db, started: s}
	text, err := store.RulesAccepted.Read(ctx, db)
	if err != nil {
		return nil, err
	}
	accepted, err := recall(s, text)
	if err != nil {
		accepted, err = load(s)
	}
	if err != nil {
		// A mistake in the file must not keep an admin from pausing. A server refuses it in Start.
		accepted, err = load(s.WithPolicyOf(settings.File{}))
	}
	if err == nil {
		k.put(accepted, nil, nil)
	}
	return k, err
}

// Start accepts a file that changed while the server was down, unless that text was waiting or refused,
// or is empty where there were rules. It returns the settings to run on.
func (k *Keeper) Start(ctx context.Context) (*settings.Settings, error) {
	file, err := load(k.started)
	if err != nil {
		return nil, err
	}
	before, held := k.now.Load().accepted, false
	var sources store.DefaultSources
	err = k.db.Do(ctx, func(tx *store.Tx) {
		last := store.RulesAccepted.Get(tx)
		sources = tx.DefaultSources()
		held = file.drops(before) || last != "" && store.RulesHeld(file.hash).Get(tx) != "" && !isAccepted(tx, file)
		if !held && last != file.record() {
			remember(tx, file)
			if last != "" {
				tx.Audit(audit.Change(audit.RulesReloaded, audit.Warn, call.Settings, audit.Detail{Reason: file.path() + "; it changed while the server was down"}))
			}
		}
	})
	if err != nil || !held {
		k.put(file, nil, nil)
		return k.started, err
	}
	k.put(before, file, sources.Edits(k.started.AgentInFile))
	running, err := k.started.WithFile(k.started.File.GuardedAs(before.settings.File))
	if err == nil {
		running.AgentInFile = sources.File
	}
	return running, err
}

// isAccepted reports whether a version has been accepted elsewhere: by another replica, by a command, or by a yes to its request.
func isAccepted(tx *store.Tx, v *version) bool {
	r, asked := tx.Request(store.RulesHeld(v.hash).Get(tx))
	return asked && r.End.Decision == call.Allow || store.RulesAccepted.Get(tx) == v.record()
}

func remember(tx *store.Tx, v *version) {
	store.RulesAccepted.Put(tx, v.record(), 0)
	store.RulesHeld(v.hash).Drop(tx)
}

func (k *Keeper) put(accepted, waiting *version, edits settings.Changes) {
	next := &state{accepted: accepted, waiting: waiting, inForce: accepted.policy.Alone()}
	if waiting != nil {
		next.inForce = accepted.policy.With(waiting.policy, edits)
	}
	k.now.Store(next)
}

// InForce is the rules that a call must pass.
func (k *Keeper) InForce() *policy.InForce { return k.now.Load().inForce }

// Words is the accepted answer words.
func (k *Keeper) Words() *reply.Words { return k.now.Load().accepted.words }

// Fingerprint is the same on replicas that have the same rules in force.
func (k *Keeper) Fingerprint() string {
	now := k.now.Load()
	if now.waiting != nil {
		return now.accepted.settings.File.Fingerprint() + " and " + now.waiting.settings.File.Fingerprint()
	}
	return now.accepted.settings.File.Fingerprint()
}

// Waits reports whether the file holds a change that has not been accepted.
func (k *Keeper) Waits() bool { return k.now.Load().waiting != nil }

// Reload accepts the file as it is now, on an admin's word that it is whole. It says what else the change needs.
func (k *Keeper) Reload(ctx context.Context, actor call.Person) (remark string, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	r := k.read()
	k.see(ctx, r)
	if problem := k.watched.problem; problem != nil {
		k.watched.settled = k.refuse(ctx, problem) == nil
		return "", gate.Errorf(gate.ErrInvalid, "%v", problem)
	}
	remark, err = k.accept(ctx, k.watched.version, actor)
	k.watched.settled = err == nil
	return remark, err
}

// accept makes a version the accepted one, and applies it to the default agent and to the open requests.
func (k *Keeper) accept(ctx context.Context, v *version, actor call.Person) (remark string, err error) {
	remark = k.remarkOn(v)
	err = k.db.Write(ctx, func(tx *store.Tx) error {
		if err := k.Admin.ApplyFile(tx, v.settings.AgentInFile); err != nil {
			return err
		}
		remember(tx, v)
		k.Gate.WithdrawProposals(tx, store.ProposeRules, "", "The file has been accepted.")
		tx.Audit(audit.Change(audit.RulesReloaded, audit.Warn, actor, audit.Detail{Reason: strings.TrimSuffix(v.path()+"; "+remark, "; ")}))
		return nil
	})
	if err != nil {
		return "", err
	}
	k.put(v, nil, nil)
	k.Log.Info("reloaded the policy", "file", v.path(), "remark", remark)
	return remark, k.Gate.RulesChanged(ctx)
}

// remarkOn names the changed settings that accepting a version does not put in force.
func (k *Keeper) remarkOn(v *version) string {
	var restart, remarks []string
	for _, name := range v.settings.File.ChangedSettings(k.started.File) {
		if k.started.AgentGiven[name] != "" {
			remarks = append(remarks, fmt.Sprintf("%s stays as %s or its flag gives it", name, settings.Variable(name)))
		} else if v.settings.AgentInFile[name]+k.started.AgentInFile[name] == "" {
			restart = append(restart, name)
		}
	}
	if restart != nil {
		remarks = append(remarks, "a restart is needed for "+strings.Join(restart, ", "))
	}
	return strings.Join(remarks, "; ")
}
