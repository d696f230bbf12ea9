package hook

import (
	"context"
	"errors"
	"time"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/call"
)

// lapseMargin lets a request lapse on the server before the hook gives up. Only a lapsed one takes a late yes.
const lapseMargin = 2 * time.Second

// judge puts a tool call, or the agent's dialog about one, to the server.
func (r *run) judge(ctx context.Context) (agents.Answer, error) {
	request, err := r.sender.Request(r.payload)
	inDialog := r.event.Kind == agents.Dialog
	switch tool := request.Tool; {
	case r.anotherHookAsks(request.Workspace):
		return agents.Answer{Outcome: agents.NoOpinion}, nil
	case r.sender.AsksUser(tool) && inDialog == r.sender.AnswersInDialog && err == nil:
		return r.askQuestions(ctx, request), nil
	case tool == r.sender.PlanTool && tool != "" && inDialog && err == nil:
		return r.askAboutPlan(ctx, request), nil
	case r.sender.IsBookkeeping(tool) || r.sender.AsksUser(tool):
		return agents.Answer{Outcome: agents.NoOpinion}, nil
	case err != nil:
		return agents.Answer{}, r.badInput(err)
	case inDialog && r.payload.Planning() && !call.LookupTool(tool).Safe():
		_, _ = r.notify(ctx, call.NoticeWaiting, "In plan mode, it asks about "+tool+": "+request.Subject())
		return agents.Answer{Outcome: agents.NoOpinion}, nil
	}

	if inDialog {
		request.Dialog = call.DialogPermission
	}
	confinement := r.confine(ctx, &request)
	if request.Dialog != "" && r.sender.RuleAsks(r.sender, request) {
		request.Dialog = call.DialogByRule
	}
	if call.LookupTool(request.Tool).Kind != call.Other {
		request.Reason = request.Input.Text("description")
	}
	decision, err := r.ask(ctx, request)
	r.expectResult(request, decision)
	v := r.answerOf(request, decision)
	if err != nil || v.Outcome == agents.Denied {
		// Where the dialog is open at the keyboard too, a yes there may have started the call. A no there interrupts the hook.
		if inDialog && (!r.attended() || decision.By == call.ByHuman || errors.Is(ctx.Err(), context.Canceled)) {
			r.cancelCall(ctx)
		}
		return v, err
	}
	r.expectEdit(request)
	if r.beforeCall(ctx, request, decision) {
		// The gate may have been paused or changed during that wait, so it is asked again.
		r.heldUp = true
		return r.judge(ctx)
	}
	if confinement.carried != "" {
		if err := r.beginWithCourier(ctx, confinement.carried, request); err != nil {
			return v, err
		}
	}
	v.Input = confinement.input
	if err = r.readySandbox(ctx, request, confinement); err == nil && confinement.pass {
		err = r.sender.Kit().GivePass(confinement.id, request.Confinement.WritesOnly)
	}
	return v, err
}

// ask gets the server's decision. It is pending only where the agent is to open its own dialog, whose event waits on.
func (r *run) ask(ctx context.Context, request call.Request) (call.Decision, error) {
	server, err := connection.Open(r.Server)
	if err != nil {
		return call.Decision{}, err
	}
	inDialog, receipt := r.event.Kind == agents.Dialog, r.receipt(request)
	if inDialog && receipt.take() {
		return call.Decision{Decision: call.Allow, By: call.ByHuman}, nil
	}
	deadline, _ := ctx.Deadline()
	request.Timeout = max(1, int((time.Until(deadline) - lapseMargin).Seconds()))
	request.Origin = r.origin(request.Workspace)
	request.Keyboard = (inDialog || r.event.Asks) && r.attended()
	if r.effects, err = server.Prepare(ctx, &request, r.addedDirs(request.Workspace)); err != nil {
		return call.Decision{}, err
	}
	if request.Disk != nil {
		r.disk = *request.Disk
	}

	request.Confinement.Futile = r.futile(request)

	dialog := r.dialog()
	if request.Keyboard {
		r.unguardAfterCalls(request.Workspace)
	}
	decision, claimed := dialog.claim(inDialog)
	if !claimed {
		decision, err = server.Client.Submit(ctx, request)
	}
	if decision.Decision == call.Pending {
		defer r.markAwaited(ctx, decision.ID)()
	}
	switch {
	case err != nil || decision.Decision != call.Pending:
	case inDialog:
		decision, err = dialog.wait(ctx, server.Client, decision)
	case decision.Keyboard && request.Keyboard && r.followsDialogs(request.Workspace) && dialog.handOver(decision) == nil:
		return decision, nil
	default:
		decision, err = server.Client.WaitOrWithdraw(ctx, decision.ID)
	}
	if err != nil || !decision.Allowed() {
		return decision, server.Advise(err)
	}
	if inDialog || !r.sender.Has(agents.Dialog) {
		return decision, nil
	}
	// A dialog follows every way out of the sandbox, and a grant for one use would not last until then.
	grantedExit := decision.By == call.ByGrant && request.Leaving() && !r.sender.RuleAsks(r.sender, request)
	if decision.By == call.ByHuman || grantedExit {
		receipt.leave()
	}
	return decision, nil
}

// attended reports whether someone may be at the agent's keyboard, with its dialog open while the hook waits.
func (r *run) attended() bool { return r.sender.Attended != nil && r.sender.Attended(r.payload) }

// anotherHookAsks reports whether the same call reaches another of elfbot's entries, so that nobody is asked twice.
func (r *run) anotherHookAsks(workspace string) bool {
	sender, first := r.sender, r.sender.Events[0].Name
	if sender != r.Agent && sender.Hooked(first, "") {
		return true
	}
	if sender.LaterEvent == nil {
		return false
	}
	later := sender.LaterEvent(r.payload)
	if later == "" {
		return false
	}
	// An agent skips the file of a project that it does not trust. That file counts only if this run must have come from it.
	fromProject := sender == r.Agent && !sender.Hooked(first, "")
	return sender.Hooked(later, "") || fromProject && sender.Hooked(later, workspace)
}

// answerOf turns the server's allow into the hook's only where that may skip the agent's own checks.
func (r *run) answerOf(request call.Request, d call.Decision) agents.Answer {
	safe, inDialog := call.LookupTool(request.Tool).Safe(), r.event.Kind == agents.Dialog
	switch {
	case d.Decision == call.Pending:
		return agents.Answer{Outcome: agents.AtKeyboard, Reason: "elfbot needs a person's yes, here or in the chat"}
	case !d.Allowed():
		return agents.Answer{Reason: connection.Refusal(d, nil)}
	case r.payload.Planning() && !inDialog:
		return agents.Answer{Outcome: agents.NoOpinion}
	case d.By == call.ByMode && (request.Leaving() || request.Dialog != ""):
		// A mode has no objection, but it neither opens the agent's sandbox nor answers its dialog.
		return agents.Answer{Outcome: agents.NoOpinion}
	case safe && !inDialog && d.By != call.ByHuman && d.By != call.ByGrant:
		return agents.Answer{Outcome: agents.NoOpinion}
	}
	return agents.Answer{Outcome: agents.Allowed, Reason: "Allowed by elfbot (" + string(d.By) + ")"}
}

// failure denies a call that could not be checked.
func failure(err error) agents.Answer {
	return agents.Answer{Reason: connection.Refusal(call.Decision{}, err)}
}
