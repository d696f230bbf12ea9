// Package pairing makes someone an admin, and their chat the default agent's, for a one-time code.
package pairing

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/width"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/gate/limits"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// Life is how long a code works.
const Life = 15 * time.Minute

// Pairing is ready once its fields are set.
type Pairing struct {
	DB         *store.DB
	Gate       *gate.Gate
	Admin      *admin.Admin
	Buckets    limits.Buckets
	ChatsFixed bool // the settings name the default agent's chats, so pairing adds none
}

// needed reports whether there is a bot, but no admin or no chat for it.
func (p *Pairing) needed(roster *store.Roster) bool {
	if !slices.ContainsFunc(call.ChatPlatforms(), p.Gate.Reaches) {
		return false
	}
	hasChat := slices.ContainsFunc(roster.Agent(store.DefaultAgent).Chats, func(c call.Chat) bool { return p.Gate.Reaches(c.Platform) })
	hasAdmin := roster.HasNamedAdmin() || p.ChatsFixed && slices.ContainsFunc(call.ChatPlatforms(), p.Admin.Maps)
	return !hasChat || !hasAdmin
}

// DropUnneededCode ends a code that was printed before the settings finished the set-up.
func (p *Pairing) DropUnneededCode(ctx context.Context) error {
	return p.DB.Do(ctx, func(tx *store.Tx) {
		if !p.needed(tx.Roster()) {
			store.PairingCode.Drop(tx)
		}
	})
}

// FirstCode is the code that all replicas print while set-up is unfinished, and empty after.
func (p *Pairing) FirstCode(ctx context.Context) (code string, err error) {
	err = p.DB.Do(ctx, func(tx *store.Tx) {
		code = store.PairingCode.Get(tx)
		if !p.needed(tx.Roster()) {
			code = ""
		} else if code == "" {
			code = newCode(tx, call.Settings)
		}
	})
	return code, err
}

// NewCode lets an admin add another admin and chat without looking up ids. It replaces any earlier code.
func (p *Pairing) NewCode(ctx context.Context, actor call.Person) (code string, err error) {
	err = p.Admin.Do(ctx, actor, "make a pairing code", func(tx *store.Tx) error {
		code = newCode(tx, actor)
		return nil
	})
	return code, err
}

func newCode(tx *store.Tx, actor call.Person) string {
	// 50 bits, without the letters that pass for digits.
	code := strings.NewReplacer("I", "8", "O", "9").Replace(rand.Text()[:10])
	store.PairingCode.Put(tx, code, Life)
	tx.Audit(audit.Change(audit.PairingOffered, audit.Warn, actor, audit.Detail{Reason: "whoever sends the code becomes an admin"}))
	return code
}

// Pair uses up the code: the sender becomes an admin, and the chat one of the default agent's.
func (p *Pairing) Pair(ctx context.Context, code string, who call.Person, chat call.Chat) error {
	if p.Buckets.Allow(ctx, "pair:"+string(who), store.Limit{Rate: 1, Per: time.Minute, Burst: 5}) > 0 ||
		p.Buckets.Allow(ctx, "pair", store.Limit{Rate: 60, Per: time.Minute, Burst: 60}) > 0 {
		return gate.ErrTooMany
	}
	code = strings.ToUpper(strings.Join(strings.Fields(width.Fold.String(code)), ""))
	var right bool
	err := p.DB.Do(ctx, func(tx *store.Tx) {
		want := store.PairingCode.Get(tx)
		right = want != "" && subtle.ConstantTimeCompare([]byte(code), []byte(want)) == 1
		if !right {
			tx.Audit(audit.Change(audit.ActionRefused, audit.Warn, who, audit.Detail{Channel: chat.String(), Reason: "a wrong or expired pairing code"}))
			return
		}
		store.PairingCode.Drop(tx)
		tx.Audit(audit.Change(audit.ChatPaired, audit.Warn, who, audit.Detail{Channel: chat.String()}))
		p.Admin.PutRole(tx, who, store.Member{Person: who, Role: roles.Admin})
		agent := *tx.Roster().Agent(store.DefaultAgent)
		if !p.ChatsFixed && !slices.Contains(agent.Chats, chat) {
			agent.Chats = append(slices.Clone(agent.Chats), chat)
			p.Admin.PutAgent(tx, who, agent)
		}
	})
	if err == nil && !right {
		return gate.ErrBadCode
	}
	return err
}
