package gate

import (
	"context"
	"errors"
	"fmt"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/guardian"
	"github.com/elfbot/elfbot/store"
)

// review is what the guardian made of a call. The zero review lets it go on.
type review struct {
	done    bool
	rating  guardian.Rating // zero if it gave none
	failure error           // why it gave none
	cached  bool            // the verdict was given earlier in the session
	action  guardian.Action
	risk    call.Risk // the verdict's, raised by a firewall flag
}

// needsReview is true for a flag even on a tool that the model is not asked about, since the guardian's mode counts flags too.
func (g *Gate) needsReview(a *asking) bool {
	return g.asksModel(a) || a.flagged()
}

func (g *Gate) asksModel(a *asking) bool {
	return g.cfg.GuardianMode.Reviews(a.assessment.Tool) && a.assessment.Tool.Kind != call.ForPerson
}

// consultGuardian fills a.review, once, from the cache or the model. A review
// that does not block is logged here; one that does is the request's ending.
func (g *Gate) consultGuardian(ctx context.Context, a *asking) error {
	mode, instructions, r := g.cfg.GuardianMode, a.rules.Accepted().GuardianInstructions(), &a.review
	if r.done {
		return nil
	}
	if !g.asksModel(a) {
		if a.flagged() {
			r.action, r.risk = mode.Judge(guardian.Rating{}, true)
		}
		return nil
	}
	stored := store.CachedRating{Agent: a.caller.Agent, Session: a.masked.Session, Digest: g.cfg.Guardian.CacheKey(a.masked, instructions)}
	cached, err := g.db.CachedRating(ctx, stored.Agent, stored.Session, stored.Digest)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	r.done, r.rating = true, guardian.Rating{Risk: cached.Risk, Reason: cached.Reason}
	r.cached = mode.Cacheable(r.rating)
	if !r.cached {
		r.rating, r.failure = g.cfg.Guardian.Review(ctx, a.masked, instructions)
		// An agent that hangs up must not turn a review into "no verdict".
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	r.action, r.risk = mode.Judge(r.rating, a.flagged())
	if mode == guardian.Guard && r.action == guardian.Proceed && errors.Is(r.failure, guardian.ErrTooLong) {
		r.action = guardian.NeedPerson // or padding a call would be a way around the guardian
	}
	if r.cached || r.action == guardian.Block {
		return nil
	}

	event, keep := a.reviewEvent(), mode.Cacheable(r.rating) && r.action == guardian.Proceed
	stored.Risk, stored.Reason = r.rating.Risk, r.rating.Reason
	return g.db.Log(ctx, "", store.Unchecked, func(tx *store.Tx) {
		tx.Audit(event)
		if keep {
			tx.CacheRating(stored, tx.Now.Add(sessionLife))
		}
	})
}

func (a *asking) reviewEvent() audit.Event {
	event := a.event(audit.GuardianReview, audit.Info)
	event.Reason = guardian.Explain(a.review.rating, a.review.failure)
	return event
}

func (a *asking) blockedByGuardian() audit.Event {
	r := a.review
	said := guardian.Explain(r.rating, r.failure)
	reason := fmt.Sprintf("the risk is %s: %s", r.risk, said)
	switch {
	case r.risk != r.rating.Risk && a.flagged():
		reason = fmt.Sprintf("the firewall flagged this call, which counts as %s risk: %s", r.risk, a.assessment.Firewall.Reason)
	case r.failure != nil:
		reason = "every call needs a review, and there was " + said
	}
	return a.ending(call.Deny, call.ByGuardian, "[guardian] Blocked: "+reason)
}
