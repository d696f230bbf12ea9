package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/limits"
	"github.com/elfbot/elfbot/security/redact"
	"github.com/elfbot/elfbot/store"
)

// fullChannelRetry is the Retry-After of a capacity refusal; nobody knows when a person will answer.
const fullChannelRetry = 2 * time.Second

var errFull = errors.New("the channel is full")

// terms fixes why a person is needed, who may answer, and which lasting answers they may give.
func (a *asking) terms(held []store.Grant) store.Terms {
	t := store.Terms{
		Mode: a.mode(), Role: a.role, Panel: a.panel(), AskRule: redact.Text(a.assessment.AskRule), Masked: a.secrets,
		Risk: a.review.risk, RiskReason: a.review.verdict.Reason, Unreviewed: a.review.failure != nil,
		AgentKey: a.caller.reasonKey().PublicKey().Bytes(),
	}
	if a.flagged() {
		t.FlagRule, t.Flag = a.assessment.Firewall.Rule, a.scrub(a.assessment.Firewall.Reason)
	}
	if t.Panel.Quorum > 1 {
		return t
	}
	offer := a.assessment.Offer(a.facts(), coverage(held))
	t.Session = offer.Session.Kind != ""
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
	if cause := g.unanswerable(roster, a, chat, terms.Panel); cause != "" {
		event := a.ending(call.Deny, call.ByUndeliverable, cause)
		event.Channel = chat.Channel().String()
		return g.conclude(ctx, a, event, nil)
	}

	channel := chat.Channel()
	full := &limits.Excess{
		By: call.ByCapacity, Wait: fullChannelRetry, Channel: channel.String(),
		Reason: fmt.Sprintf("%s already has %d open requests (ELFBOT_MAX_PENDING). Ask again once one is answered.", channel, g.cfg.MaxPending),
	}
	admitted, err := g.admit(ctx, channel, store.Slot{Request: a.id, Deadline: time.Now().Add(a.timeout())})
	if err != nil {
		return call.Decision{}, err
	}
	if !admitted {
		return g.throttle(ctx, a, full)
	}
	opened := false
	defer func() {
		if !opened {
			g.cfg.Coordinator.Release(ctx, channel, a.id)
		}
	}()
	if excess := g.cfg.Limits.Prompt(ctx, cmp.Or(string(a.call.Requester), "agent:"+a.caller.Agent)); excess != nil {
		return g.throttle(ctx, a, excess)
	}

	var r store.Request
	err = g.commit(ctx, a, func(tx *store.Tx) (err error) {
		r, err = g.open(tx, a, chat, terms)
		return err
	})
	switch {
	case errors.Is(err, errFull):
		return g.throttle(ctx, a, full)
	case err != nil:
		return call.Decision{}, err
	}
	opened = true
	return r.Decision(), nil
}

// admit asks the coordinator for a slot. Its refusal stands only if SQL agrees, since a release can be lost.
func (g *Gate) admit(ctx context.Context, channel call.Chat, slot store.Slot) (bool, error) {
	if g.cfg.Coordinator.Admit(ctx, channel, slot, g.cfg.MaxPending) {
		return true, nil
	}
	slots, err := g.db.Slots(ctx, channel)
	slots = slices.DeleteFunc(slots, func(s store.Slot) bool { return time.Now().After(s.Deadline) })
	if err != nil || len(slots) >= g.cfg.MaxPending {
		return false, err
	}
	g.cfg.Coordinator.Reset(ctx, channel, append(slots, slot))
	return true, nil
}

// open stores the request, after counting the channel's open ones again under the lock.
func (g *Gate) open(tx *store.Tx, a *asking, chat call.Chat, terms store.Terms) (store.Request, error) {
	slots := tx.Slots(chat.Channel())
	lapsed := slices.DeleteFunc(slices.Clone(slots), func(s store.Slot) bool { return tx.Now.Before(s.Deadline) })
	if len(slots)-len(lapsed) >= g.cfg.MaxPending {
		return store.Request{}, errFull
	}
	for _, slot := range lapsed {
		g.loadAndExpire(tx, slot.Request)
	}
	r := store.Request{
		ID: a.id, Code: newCode(tx), Agent: a.caller.Agent, Channel: chat.Channel(), Call: a.masked, Terms: terms,
		CreatedAt: tx.Now, ExpiresAt: tx.Now.Add(a.timeout()),
	}
	var escalateAt time.Time
	if a.escalates(chat) {
		escalateAt = tx.Now.Add(a.agent.EscalateAfter.Duration())
	}
	tx.InsertRequest(r, escalateAt)
	if chat.Platform != call.Web { // the page shows every open request, and needs no delivery
		tx.AddDelivery(store.Delivery{Request: r.ID, Chat: chat})
	}
	if a.review.cached {
		tx.Audit(a.reviewEvent()) // the approver sees it, so it belongs in this request's story too
	}
	event := aboutRequest(r, audit.PermissionRequested, audit.Info)
	event.Rule, event.Reason = cmp.Or(terms.AskRule, terms.FlagRule), terms.Flag
	tx.Audit(event)
	g.changed(tx, r)
	return r, nil
}

func (a *asking) escalates(from call.Chat) bool {
	to := a.agent.EscalateTo
	return to.ID != "" && to != from && a.agent.EscalateAfter.Duration() < a.timeout()
}

// newCode alternates digits and letters, so that a code is never a word, and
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
