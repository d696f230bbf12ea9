package agents

import (
	"context"
	"time"

	"github.com/elfbot/elfbot/call"
)

// lapseMargin lets a request lapse on the server before the hook gives up. Only a lapsed one takes a late yes.
const lapseMargin = 2 * time.Second

// judge puts a tool call, or the agent's dialog about one, to the server.
func (r *run) judge(ctx context.Context) (verdict, error) {
	request, err := r.sender.request(r.payload)
	inDialog := r.event.kind == dialog
	switch tool := request.Tool; {
	case r.anotherHookAsks(request.Workspace):
		return verdict{outcome: noOpinion}, nil
	case r.sender.asksUser(tool) && inDialog == r.sender.answersInDialog && err == nil:
		return r.askQuestions(ctx, request), nil
	case tool == r.sender.planTool && tool != "" && inDialog && err == nil:
		return r.askAboutPlan(ctx, request), nil
	case r.sender.isBookkeeping(tool) || r.sender.asksUser(tool):
		return verdict{outcome: noOpinion}, nil
	case err != nil:
		return verdict{}, r.badInput(err)
	case inDialog && r.payload.planning() && !call.LookupTool(tool).Safe():
		_ = r.notify(ctx, call.NoticeWaiting, "In plan mode, it asks about "+tool+": "+request.Subject())
		return verdict{outcome: noOpinion}, nil
	}

	if inDialog {
		request.Dialog = call.DialogPermission
	}
	confinement := r.confine(&request)
	if request.Dialog != "" && r.sender.ruleAsks(r.sender, request) {
		request.Dialog = call.DialogByRule
	}
	if call.LookupTool(request.Tool).Kind != call.Other {
		request.Reason = request.Input.Text("description")
	}
	decision, err := r.ask(ctx, request)
	if err != nil {
		return verdict{}, err
	}
	v := r.verdictOf(request, decision)
	if v.outcome == denied {
		return v, nil
	}
	v.input = confinement.input
	if confinement.passID != "" {
		err = r.sender.kit().GivePass(confinement.passID)
	}
	return v, err
}

// ask gets the server's decision. It is pending only where the agent is to open its own dialog, whose event waits on.
func (r *run) ask(ctx context.Context, request call.Request) (call.Decision, error) {
	server, err := Connect(r.Options)
	if err != nil {
		return call.Decision{}, err
	}
	inDialog, name := r.event.kind == dialog, callName(r.payload.Turn, request)
	if inDialog && takeReceipt(server.local, name) {
		return call.Decision{Decision: call.Allow, By: call.ByHuman}, nil
	}
	deadline, _ := ctx.Deadline()
	request.Timeout = max(1, int((time.Until(deadline) - lapseMargin).Seconds()))
	request.Origin = r.origin(request.Workspace)
	request.Keyboard = (inDialog || r.event.asks) && r.sender.attended != nil && r.sender.attended(r.payload)
	allowed, err := server.prepare(ctx, &request, r.addedDirs(request.Workspace))
	if err != nil {
		return call.Decision{}, err
	}

	note := r.dialogNote()
	decision, claimed := note.claim(inDialog)
	if !claimed {
		decision, err = server.Client.Submit(ctx, request)
	}
	switch {
	case err != nil || decision.Decision != call.Pending:
	case inDialog:
		decision, err = note.wait(ctx, server.Client, decision)
	case decision.Keyboard && request.Keyboard && r.followsDialogs(request.Workspace) && note.handOver(decision) == nil:
		return decision, nil
	default:
		decision, err = server.Client.WaitOrWithdraw(ctx, decision.ID)
	}
	if err != nil || !decision.Allowed() {
		return decision, server.advise(err)
	}
	allowed()
	if inDialog || !r.sender.hasDialog() {
		return decision, nil
	}
	// A dialog follows every way out of the sandbox, and a grant for one use would not last until then.
	grantedExit := decision.By == call.ByGrant && request.Leaving() && !r.sender.ruleAsks(r.sender, request)
	if decision.By == call.ByHuman || grantedExit {
		leaveReceipt(server.local, name)
	}
	return decision, nil
}

// anotherHookAsks reports whether the same call reaches another of elfbot's entries, so that nobody is asked twice.
func (r *run) anotherHookAsks(workspace string) bool {
	sender, first := r.sender, r.sender.events[0].name
	if sender != r.Agent && sender.hooked(first, "") {
		return true
	}
	if sender.laterEvent == nil {
		return false
	}
	later := sender.laterEvent(r.payload)
	if later == "" {
		return false
	}
	// An agent skips the file of a project that it does not trust. That file counts only if this run must have come from it.
	fromProject := sender == r.Agent && !sender.hooked(first, "")
	return sender.hooked(later, "") || fromProject && sender.hooked(later, workspace)
}
