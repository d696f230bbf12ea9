package gate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/guardian"
	"github.com/elfbot/elfbot/security/redact"
	"github.com/elfbot/elfbot/store"
)

// review is what the guardian made of a call.
type review struct {
	verdict guardian.Verdict // zero if it gave none
	failure error            // why it gave none
	cached  bool             // the verdict was given earlier in the session
	action  guardian.Action
	risk    call.Risk // the verdict's, raised by a firewall flag
}

// consultGuardian fills a.review from the cache or the model. A review that
// does not block is logged here; one that does is the request's ending.
func (g *Gate) consultGuardian(ctx context.Context, a *asking) error {
	mode, instructions := g.cfg.GuardianMode, a.policy.GuardianInstructions()
	if !mode.Reviews(a.assessment.Tool) {
		// A flag counts even on a tool that the model is not asked about.
		a.review = &review{}
		a.review.action, a.review.risk = mode.Judge(guardian.Verdict{}, true)
		return nil
	}
	digest := g.cfg.Guardian.CacheKey(a.masked, instructions)
	cached, err := g.db.Verdict(ctx, a.caller.Agent, a.masked.Session, digest)
	if err != nil && !errors.Is(err, store.ErrNotFound) && !g.cfg.AuditAsync {
		return err
	}
	r := &review{verdict: guardian.Verdict{Risk: cached.Risk, Reason: cached.Reason}}
	r.cached = mode.Cacheable(r.verdict)
	if !r.cached {
		r.verdict, r.failure = g.rate(ctx, a.id, func() (guardian.Verdict, error) { return g.cfg.Guardian.Review(ctx, a.masked, instructions) })
		// An agent that hangs up must not turn a review into "no verdict".
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	r.action, r.risk = mode.Judge(r.verdict, a.flagged())
	if mode == guardian.Guard && r.action == guardian.Proceed && errors.Is(r.failure, guardian.ErrTooLong) {
		r.action = guardian.NeedPerson // or padding a call would be a way around the guardian
	}
	a.review = r
	if r.cached || r.action == guardian.Block {
		return nil
	}

	event := a.reviewEvent()
	record := func(tx *store.Tx) error {
		tx.Audit(event)
		if mode.Cacheable(r.verdict) && r.action == guardian.Proceed {
			tx.PutVerdict(store.Verdict{
				Agent: a.caller.Agent, Session: a.masked.Session, Digest: digest, Risk: r.verdict.Risk, Reason: r.verdict.Reason,
			}, tx.Now.Add(sessionLife))
		}
		return nil
	}
	if g.cfg.AuditAsync {
		g.db.WriteLater(record, func(error) { g.cfg.Observer.AuditLost() })
		return nil
	}
	return g.db.Write(ctx, record)
}

func (a *asking) reviewEvent() audit.Event {
	event := about(a.id, a.caller.Agent, a.masked, audit.GuardianReview, audit.Info)
	event.Risk, event.Reason = a.review.risk, a.review.explain()
	return event
}

// rate times and logs one question to the model.
func (g *Gate) rate(ctx context.Context, id string, ask func() (guardian.Verdict, error)) (guardian.Verdict, error) {
	started := time.Now()
	verdict, err := ask()
	g.cfg.Observer.Reviewed(time.Since(started), err != nil)
	if err != nil {
		g.log.WarnContext(ctx, "the guardian gave no verdict", "request", id, "error", err)
		return guardian.Verdict{}, err
	}
	verdict.Reason = redact.Text(verdict.Reason)
	return verdict, nil
}

func (r *review) explain() string {
	if r.failure != nil {
		return redact.Text("no verdict: " + r.failure.Error())
	}
	return r.verdict.Reason
}

func (a *asking) blockedByGuardian() audit.Event {
	r := a.review
	reason := fmt.Sprintf("the risk is %s: %s", r.risk, r.explain())
	switch {
	case r.risk != r.verdict.Risk && a.flagged():
		reason = fmt.Sprintf("the firewall flagged this call, which counts as %s risk: %s", r.risk, a.assessment.Firewall.Reason)
	case r.failure != nil:
		reason = "every call needs a review, and there was " + r.explain()
	}
	return a.ending(call.Deny, call.ByGuardian, "[guardian] Blocked: "+reason)
}
