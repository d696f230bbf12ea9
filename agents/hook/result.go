package hook

import (
	"context"
	"strings"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/agents/session"
	"github.com/elfbot/elfbot/call"
)

// approvedKind is the files of the calls whose approver has yet to hear how they went. Each holds the request's id, and the agent's for the call.
const approvedKind = "approved"

// approvedName names the call's file by the agent's id for it, or with an empty one by what it does.
func (r *run) approvedName(callID string) string {
	if callID == "" {
		return session.Name(approvedKind, "", r.callKey())
	}
	return session.Name(approvedKind, callID)
}

// expectResult has a call reported on later if a person allowed it. A new call first drops
// what a like one left that never ran, so that nobody's yes is given another call's result.
func (r *run) expectResult(request call.Request, d call.Decision) {
	if r.event.Kind == agents.BeforeTool {
		r.session.Take(r.approvedName(""))
	}
	if d.Allowed() && d.By == call.ByHuman && d.ID != "" {
		r.awaitResult(d.ID)
		r.unguardAfterCalls(request.Workspace)
	}
}

func (r *run) awaitResult(request string) {
	_ = r.session.Write(r.approvedName(r.payload.CallID), request+" "+r.payload.CallID)
}

// reportResult tells the approver of the call that has just run how it went. A failure to do so is nobody's concern.
func (r *run) reportResult(ctx context.Context) {
	for _, name := range []string{r.approvedName(r.payload.CallID), r.approvedName("")} {
		request, _, _ := strings.Cut(r.session.Read(name), " ")
		switch {
		case request == "":
		case r.sender.Result == nil:
			_ = r.session.Write(name, request+" "+r.payload.CallID) // the dialog's event had no id to look up
		default:
			if result, known := r.sender.Result(r.payload); known {
				r.report(ctx, name, request, result)
			}
		}
	}
	r.lookUpResults(ctx)
}

// lookUpResults reports on the approved calls that have ended by now, for an agent whose events do not say.
func (r *run) lookUpResults(ctx context.Context) {
	if r.sender.LookUpResult == nil {
		return
	}
	for _, name := range r.session.List(approvedKind) {
		if request, callID, _ := strings.Cut(r.session.Read(name), " "); callID != "" {
			if result, known := r.sender.LookUpResult(r.payload, callID); known {
				r.report(ctx, name, request, result)
			}
		}
	}
}

func (r *run) report(ctx context.Context, name, request string, result call.Result) {
	if _, first := r.session.Take(name); first {
		connection.ReportResult(ctx, r.Server, request, result)
	}
}
