package gate

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/redact"
	"github.com/elfbot/elfbot/store"
)

// terms fixes why a person is needed, who may answer, and which lasting answers they may give.
func (a *asking) terms(held []store.Grant) store.Terms {
	t := store.Terms{
		Basis: basisOf(a.rules, a.agent), Mode: a.mode(), Role: a.role, Panel: a.panel(), AskRule: redact.Text(a.assessment.AskRule), Masked: a.secrets,
		Risk: a.review.risk, RiskReason: a.review.rating.Reason, Unreviewed: a.review.failure != nil,
		Exact: a.exactDigest(), Question: a.call.IsQuestion(), AgentKey: a.caller.reasonKey().PublicKey().Bytes(),
	}
	t.Keyboard, t.Options = a.offersKeyboard(t.Panel), sealOptions(t.AgentKey, a.call.Options(), a.masked.Options())
	t.Runs, t.RunsUnchecked = a.scrub(strings.Join(a.assessment.Code.Names, ", ")), a.assessment.Code.Unchecked
	if a.flagged() {
		t.FlagRule, t.Flag = a.assessment.Firewall.Rule, a.scrub(a.assessment.Firewall.Reason)
		parts := a.assessment.Firewall.Flag
		if parts.Name = a.scrub(parts.Name); parts.English() == t.Flag { // so the parts are masked as the sentence is
			t.FlagParts = parts
		}
	}
	if !a.grantable() {
		return t
	}
	offer := a.assessment.Offer(a.facts(), coverage(held))
	if file := offer.Session.Pattern; redact.Text(file) == file {
		t.Session, t.File = offer.Session.Kind != "", file
	}
	if !a.secrets { // no hash or part of a secret is stored
		t.Digest, t.Pattern, t.Project = offer.Always.Digest, offer.Pattern.Pattern, offer.Pattern.Project
	}
	return t
}

// putToPerson opens a request, if someone could answer it and there is room.
func (g *Gate) putToPerson(ctx context.Context, a *asking, chat call.Chat, terms store.Terms) (call.Decision, error) {
	roster, err := g.db.Refresh(ctx)
	if err != nil {
		return call.Decision{}, err
	}
	if cause := g.unanswerable(roster, a.secondChat(chat), chat, terms.Panel); cause != "" {
		event := a.ending(call.Deny, call.ByUndeliverable, cause)
		event.Channel = chat.Channel().String()
		return g.conclude(ctx, a, event, nil)
	}

	channel := chat.Channel()
	full, err := g.admit(ctx, a, channel)
	if err != nil {
		return call.Decision{}, err
	}
	if full != nil {
		return g.refuseForCapacity(ctx, a, channel, full)
	}
	opened := false
	defer func() {
		if !opened {
			g.cfg.Coordinator.Release(ctx, channel, a.id)
		}
	}()
	if excess := g.cfg.Limits.Prompt(ctx, a.asker()); excess != nil {
		return g.throttle(ctx, a, excess)
	}

	var r store.Request
	err = g.db.WriteKeyed(ctx, a.key.Hash, func(tx *store.Tx) error {
		if err := g.checkCurrent(tx, a, nil); err != nil {
			return err
		}
		// The channel's open requests are counted again under the lock. One clock reading decides which count and which lapse.
		slots := tx.Slots(channel)
		full = g.excessIn(a, channel, slots, tx.Now, func() []store.Asker { return tx.Askers(channel) })
		if full != nil {
			return errFull
		}
		for _, slot := range slots {
			if !tx.Now.Before(slot.Deadline) {
				g.load(tx, slot.Request)
			}
		}
		r = g.open(tx, a, chat, terms)
		store.AskedIn(channel, a.party()).Put(tx, true, claimFor)
		a.useKey(tx)
		return nil
	})
	switch {
	case errors.Is(err, errFull):
		return g.refuseForCapacity(ctx, a, channel, full)
	case err != nil:
		return call.Decision{}, err
	}
	opened = true
	return r.Decision(), nil
}

// open stores the request and its prompts.
func (g *Gate) open(tx *store.Tx, a *asking, chat call.Chat, terms store.Terms) store.Request {
	r := store.Request{ID: a.id, Code: newCode(tx), Agent: a.caller.Agent, Channel: chat.Channel(), Call: a.masked, Terms: terms, CreatedAt: tx.Now}
	r.ExpiresAt = withinOwnTimeout(r, latest(tx.Now.Add(a.timeout()), awayUntil(tx.Roster(), terms.Panel, tx.Now)))
	a.keyUntil = r.ExpiresAt
	var escalateAt time.Time
	if a.secondChat(chat).ID != "" {
		escalateAt = tx.Now.Add(a.agent.EscalateAfter.Duration())
	}
	tx.InsertRequest(r, escalateAt)
	schedule(tx, r, chat)
	if a.review.cached {
		tx.Audit(a.reviewEvent()) // the approver sees it, so it belongs in this request's story too
	}
	event := aboutRequest(r, audit.PermissionRequested, audit.Info)
	event.Why, event.Mode, event.Rule, event.Reason = a.ruling().By, terms.Mode, cmp.Or(terms.AskRule, terms.FlagRule), terms.Flag
	tx.Audit(event)
	g.changed(tx, r)
	return r
}

// secondChat is where the request would be escalated from that chat; zero if nowhere.
func (a *asking) secondChat(from call.Chat) call.Chat {
	if to := a.agent.EscalateTo; to != from && a.agent.EscalateAfter.Duration() < a.timeout() {
		return to
	}
	return call.Chat{}
}

// newCode makes a short code that no other request has. It alternates digits and letters, so that a code is never a word, and
// leaves out the letters that end a duration or pass for a digit.
func newCode(tx *store.Tx) string {
	const digits, letters = "23456789", "abcefgjknpqrtuvxyz"
	for tries := 0; ; tries++ {
		var code []byte
		for range 2 + tries/16 {
			code = append(code, digits[rand.IntN(len(digits))], letters[rand.IntN(len(letters))])
		}
		// A late answer must not find its code given to another request.
		if !tx.CodeInUse(string(code), tx.Now.Add(-10*time.Minute)) {
			return string(code)
		}
	}
}
