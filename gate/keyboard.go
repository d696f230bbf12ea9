package gate

import (
	"context"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// offersKeyboard reports whether whoever sits at the agent may answer too. Nobody
// knows who that is, so it is never offered where it matters who answers.
func (a *asking) offersKeyboard(panel roles.Panel) bool {
	return a.call.Keyboard && a.agent.Keyboard && !panel.NamedOnly() && panel.Approvers != roles.Admins && len(panel.Groups) == 0 && a.role != roles.Member
}

// ReportKeyboard records how the agent's own dialog was answered, and closes the prompts. It is the
// hook's word after the fact, and never gives an allow. A call that ran across a no is reported to the chat.
func (g *Gate) ReportKeyboard(ctx context.Context, caller Caller, id string, ran bool) error {
	return g.db.Write(ctx, func(tx *store.Tx) error {
		r, found := tx.Request(id)
		switch {
		case !found || r.Agent != caller.Agent:
			return errNoRequest
		case !r.Terms.Keyboard:
			return Errorf(ErrForbidden, "the keyboard was not offered for this request")
		}
		g.bringUpToDate(tx, &r)
		if r.End.Decision != call.Allow {
			// The call has run or was refused, so no yes is still owed to it.
			voidLateYeses(tx, r, "", "the call was answered at the keyboard")
			r, _ = tx.Request(id)
		}
		switch {
		case r.Open() && ran:
			g.end(tx, &r, store.End{Decision: call.Allow, By: call.ByKeyboard, Reason: "The hook reports that it was allowed at the keyboard, and ran."})
		case r.Open():
			g.end(tx, &r, denial(call.ByKeyboard, "It was refused at the keyboard."))
		case ran && r.End.Decision == call.Deny && !r.End.RanAnyway:
			r.End.RanAnyway = true
			tx.AmendEnd(&r)
			event := aboutRequest(r, audit.KeyboardCrossed, audit.Critical)
			event.Approver, event.Reason = r.End.Approver, "The call ran after a yes at the keyboard, though it was denied here by "+string(r.End.By)+"."
			tx.Audit(event)
			followUp(tx, r, store.RanAnyway, tx.Now)
			g.redraw(tx, r)
		}
		return nil
	})
}
