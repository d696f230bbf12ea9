package gate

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
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// PairingLife is how long a pairing code works.
const PairingLife = 15 * time.Minute

const pairingNote = "pairing"

// needsPairing reports whether there is a bot, but no admin or no chat for it.
func (g *Gate) needsPairing(roster *store.Roster) bool {
	if g.channels[call.Telegram] == nil && g.channels[call.Discord] == nil {
		return false
	}
	agent := roster.Agent(store.DefaultAgent)
	hasChat := agent != nil && slices.ContainsFunc(agent.Chats, func(c call.Chat) bool { return g.channels[c.Platform] != nil })
	mappedAdmins := g.directory != nil && g.cfg.ChatsFixed
	return !hasChat || !hasNamedAdmin(roster) && !mappedAdmins
}

// FirstPairingCode is the code that all replicas print while set-up is unfinished, and empty after.
func (g *Gate) FirstPairingCode(ctx context.Context) (code string, err error) {
	err = g.db.Write(ctx, func(tx *store.Tx) error {
		if code = ""; g.needsPairing(tx.Roster()) {
			if code = tx.Note(pairingNote); code == "" {
				code = newPairingCode(tx, call.Settings)
			}
		}
		return nil
	})
	return code, err
}

// NewPairingCode lets an admin add another admin and chat without looking up ids. It replaces any earlier code.
func (g *Gate) NewPairingCode(ctx context.Context, actor call.Person) (code string, err error) {
	err = g.asAdmin(ctx, actor, "make a pairing code", func(tx *store.Tx) error {
		code = newPairingCode(tx, actor)
		return nil
	})
	return code, err
}

func newPairingCode(tx *store.Tx, actor call.Person) string {
	// 50 bits, without the letters that pass for digits.
	code := strings.NewReplacer("I", "8", "O", "9").Replace(rand.Text()[:10])
	tx.SetNote(pairingNote, code, PairingLife)
	tx.Audit(change(audit.PairingOffered, audit.Warn, actor, audit.Detail{Reason: "whoever sends the code becomes an admin"}))
	return code
}

// Pair uses up the code: the sender becomes an admin, and the chat one of the default agent's.
func (g *Gate) Pair(ctx context.Context, code string, who call.Person, chat call.Chat) error {
	if g.cfg.Coordinator.Allow(ctx, "pair:"+string(who), store.Limit{Rate: 1, Per: time.Minute, Burst: 5}) > 0 ||
		g.cfg.Coordinator.Allow(ctx, "pair", store.Limit{Rate: 60, Per: time.Minute, Burst: 60}) > 0 {
		return ErrTooMany
	}
	code = strings.ToUpper(strings.Join(strings.Fields(width.Fold.String(code)), ""))
	var refusal error
	err := g.db.Write(ctx, func(tx *store.Tx) error {
		want := tx.Note(pairingNote)
		if refusal = nil; want == "" || subtle.ConstantTimeCompare([]byte(code), []byte(want)) != 1 {
			refusal = ErrBadCode
			tx.Audit(change(audit.ActionRefused, audit.Warn, who, audit.Detail{Channel: chat.String(), Reason: "a wrong or expired pairing code"}))
			return nil
		}
		tx.DropNote(pairingNote)
		tx.Audit(change(audit.ChatPaired, audit.Warn, who, audit.Detail{Channel: chat.String()}))
		g.putRole(tx, who, store.Member{Person: who, Role: roles.Admin})
		if agent := *tx.Roster().Agent(store.DefaultAgent); !g.cfg.ChatsFixed && !slices.Contains(agent.Chats, chat) {
			agent.Chats = append(slices.Clone(agent.Chats), chat)
			g.putAgent(tx, who, agent)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return refusal
}
