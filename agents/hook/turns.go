package hook

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/settings"
)

// prolongedName has a line for each time that the hook has kept the turn going since the session's last call.
const prolongedName = "prolonged"

// waitOpensLimit bounds a closing message that may wait. It is longer than a notice's, since a slow server would otherwise end the day.
const waitOpensLimit = 15 * time.Second

// closeTurn sends the turn's closing message, and waits for the next instruction if the server has someone to wait for.
func (r *run) closeTurn(ctx context.Context) error {
	notice := call.Notice{Kind: call.NoticeClosing, Text: cmp.Or(r.payload.LastMessage, r.payload.Response)}
	if !r.payload.Prolonged {
		r.session.Take(prolongedName)
	}
	// An entry with no deadline has only a few seconds from its agent.
	if canWait := r.sender.CanWait; r.Deadline > 0 && canWait != nil && canWait(r.payload, len(strings.Fields(r.session.Read(prolongedName)))) {
		deadline, _ := ctx.Deadline()
		notice.Wait = int(min(settings.MaxTimeout, max(0, time.Until(deadline)-lapseMargin)).Seconds())
	}
	noticed, err := r.send(ctx, notice)
	if err != nil || !noticed.Waiting {
		return err
	}
	return r.awaitInstruction(ctx, noticed.ID)
}

// awaitInstruction holds the turn until someone replies to its closing message, and tells the server whether the reply got this far.
func (r *run) awaitInstruction(ctx context.Context, id string) error {
	server, err := connection.Open(r.Server)
	if err != nil {
		return err
	}
	server.Client.Patience = r.Deadline // nothing else waits on it, so an outage need not end the day
	defer r.markAwaited(ctx, id)()
	d, err := server.Client.WaitOrWithdraw(ctx, id)
	if err == nil && !d.Allowed() {
		return nil
	}
	connection.ReportResult(context.WithoutCancel(ctx), r.Server, id, call.Result{OK: err == nil})
	if err != nil {
		return server.Advise(err)
	}
	// Agents hand this to the model as a hook's objection, so it must say whose words these are.
	r.instruction = fmt.Sprintf("elfbot: this is no error. The user (%s) is away from the keyboard, has read your last message, and has replied. "+
		"Take their reply as your next instruction. Each tool call is still checked as before.\n\n%s", d.Approver, d.Answer)
	r.newRound()
	return r.rememberTask(d.Answer)
}
