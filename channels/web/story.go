package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/store"
)

// usesShown is how many of a grant's latest uses a story lists.
const usesShown = 50

// storyPage is all that happened to one request.
type storyPage struct {
	ID        string
	Card      *card         // nil if nothing holds the call, as after a 429
	Grants    []grantFate   // those that were given on it
	Approvals []audit.Event // the creation of those that allowed it
	Events    []audit.Event
}

// grantFate is what became of a grant, as the page shows it.
type grantFate struct{ store.GrantFate }

// IsLateYes reports whether the grant is for one use.
func (g grantFate) IsLateYes() bool { return g.Created.Answer == call.AnswerAllow }

// Expired reports whether its time is over.
func (g grantFate) Expired() bool { return !g.Created.GrantUntil().After(time.Now()) }

// HoldsLateYes reports whether a late yes is still waiting to be used.
func (p storyPage) HoldsLateYes() bool {
	return slices.ContainsFunc(p.Grants, func(g grantFate) bool { return g.IsLateYes() && g.InForce })
}

// ListsSomeUses reports whether a grant has more uses than the page lists.
func (p storyPage) ListsSomeUses() bool {
	return slices.ContainsFunc(p.Grants, func(g grantFate) bool { return g.Uses > usesShown })
}

var errNoStory = gate.Errorf(gate.ErrNotFound, "the log has no such request; retention may have dropped it")

func (s *site) story(w http.ResponseWriter, r *http.Request, v visitor) error {
	f, err := audit.Query{Request: r.PathValue("id")}.Filter(time.UTC)
	if err != nil || f.Request == "" {
		return errNoStory
	}
	f.Forward, f.Limit = true, 1000
	page := storyPage{ID: f.Request}
	if page.Events, _, err = s.DB.Events(r.Context(), f); err != nil {
		return err
	}
	if len(page.Events) == 0 {
		return errNoStory
	}
	request, err := s.DB.Request(r.Context(), page.ID)
	if errors.Is(err, store.ErrNotFound) {
		request = requestFrom(page.Events)
	} else if err != nil {
		return err
	}
	if request.ID != "" {
		page.Card = new(s.newCard(request, v))
	}
	if err := s.followGrants(r.Context(), &page); err != nil {
		return err
	}
	return show(s, w, r, v, http.StatusOK, "story", "Log", page)
}

// followGrants adds what became of the grants that the request gave, and where those that it used came from.
func (s *site) followGrants(ctx context.Context, page *storyPage) error {
	var related []audit.Event
	for _, e := range page.Events {
		approvals, err := s.DB.Approvals(ctx, e)
		if err != nil {
			return err
		}
		page.Approvals = append(page.Approvals, approvals...)
		if e.Event != audit.GrantCreated {
			continue
		}
		fate, err := s.DB.GrantFate(ctx, e)
		if err != nil {
			return err
		}
		if page.Grants = append(page.Grants, grantFate{fate}); fate.Revoked.Seq > 0 {
			related = append(related, fate.Revoked)
		}
	}
	if page.Grants == nil {
		return nil
	}
	// One more is asked for, since the request's own allow may be among them.
	uses, _, err := s.DB.Events(ctx, audit.Filter{Request: page.ID, Story: true, Event: audit.PermissionGranted, Limit: usesShown + 1})
	page.Events = slices.Concat(page.Events, related, uses)
	slices.SortFunc(page.Events, func(a, b audit.Event) int { return cmp.Compare(a.Seq, b.Seq) })
	page.Events = slices.CompactFunc(page.Events, func(a, b audit.Event) bool { return a.Seq == b.Seq })
	return err
}

// requestFrom makes up for a request that only the log has: one that needed no person, or ended long ago.
func requestFrom(events []audit.Event) (r store.Request) {
	var warnings audit.Warnings
	for _, e := range events {
		switch {
		case e.Call != nil && r.ID == "":
			r.ID, r.Code, r.Agent, r.Call = e.Request, e.Code, e.Agent, *e.Call
			r.End = store.End{Decision: e.Decision, By: e.By, Approver: e.Approver, Answer: e.Answer}
			if e.Event == audit.NoticeSent {
				r.End.Decision, r.Terms.Notice = store.Told, e.Notice
			}
			if e.HasOwnReason() {
				r.End.Reason = e.Reason
			}
			if e.By == call.ByHuman && len(e.GivenOn) > 0 {
				r.End.GivenOn = e.GivenOn[0]
			}
			r.Terms.Risk, warnings = e.Risk, cmp.Or(e.Warnings, warnings)
			_ = r.Channel.UnmarshalText([]byte(e.Channel)) // a call that needed no person has none
			if len(e.Approvers) > 1 && e.By == call.ByHuman {
				r.Votes = e.Approvers
			}
		case e.Event == audit.InstructionGiven || e.Event == audit.WaitEnded: // the notice had waited for a reply
			r.Terms.Question, r.End = true, store.End{Decision: e.Decision, By: e.By, Approver: e.Approver, Answer: e.Answer, Reason: e.Reason}
		case e.Event == audit.VoteCast:
			r.Votes = append(r.Votes, e.Approver)
		case e.Result != nil:
			r.End.Result = e.Result
		case e.Event == audit.KeyboardCrossed:
			r.End.RanAnyway = true
		// An ending that an older release wrote has no warnings, but these two rows do.
		case e.Event == audit.GuardianReview && e.Risk != "":
			warnings.RiskReason = e.Reason
		case e.Event == audit.GuardianReview:
			warnings.Unreviewed = true
		case e.Event == audit.PermissionRequested:
			if warnings.Flag = e.Reason; e.Why == call.ByRule {
				warnings.AskRule = e.Rule
			}
		}
	}
	r.Terms.Flag, r.Terms.AskRule, r.Terms.RiskReason = warnings.Flag, warnings.AskRule, warnings.RiskReason
	r.Terms.Unreviewed, r.Terms.Masked = warnings.Unreviewed, warnings.Masked
	return r
}
