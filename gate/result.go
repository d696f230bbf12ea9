package gate

import (
	"context"
	"strings"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/redact"
	"github.com/elfbot/elfbot/store"
)

// ReportResult records an agent's word on how an allowed call went, once, and shows it on the prompt that allowed it.
// For an instruction, it says whether that has reached the model.
func (g *Gate) ReportResult(ctx context.Context, caller Caller, id string, result call.Result) error {
	result.Text = strings.TrimSpace(redact.Text(result.Text))
	return g.db.Write(ctx, func(tx *store.Tx) error {
		r, waited := tx.Request(id)
		ending, ended := tx.Ending(id)
		switch {
		case r.Agent != caller.Agent && ending.Agent != caller.Agent || r.IsNotice():
			return errNoRequest
		case !ended || ending.Decision != call.Allow || r.Terms.Question && !r.Terms.TakesInstruction():
			return Errorf(ErrConflict, "only a call that was allowed has a result")
		case len(tx.EventsOf(id, audit.ResultReported)) > 0:
			return Errorf(ErrConflict, "the call's result has been reported already")
		}
		event := audit.Event{Event: audit.ResultReported, Severity: audit.Info, Request: id, Agent: caller.Agent, Detail: audit.Detail{
			Tool: ending.Tool, Summary: ending.Summary, Requester: ending.Requester, Channel: ending.Channel, Session: ending.Session, Code: ending.Code, Result: &result,
		}}
		tx.Audit(event)
		if !waited && ending.Answer == call.AnswerAllow && len(ending.GivenOn) > 0 {
			r, waited = tx.Request(ending.GivenOn[0]) // its prompt is the one that took the late yes
		}
		if waited {
			r.End.Result = &call.Result{OK: result.OK, Text: audit.Summarize(result.Text)}
			tx.AmendEnd(&r)
			tx.ScheduleDelivery(r, store.Arrival, tx.Now)
			g.redraw(tx, r)
		}
		return nil
	})
}
