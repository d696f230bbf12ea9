package hook

import (
	"context"
	"errors"
	"net/http"

	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/agents/undo"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/client"
)

// sendChanges tells the server what the checkpoints have seen the session change. What does not get through is
// kept for a later event, unless the server will never take it, as an older one does not.
func (r *run) sendChanges(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), connection.ReportLimit)
	defer cancel()
	undo.SendChanges(ctx, r.session, func(report call.ChangeReport) bool {
		server, err := connection.Open(r.Server)
		if err == nil {
			report.Requester, report.Chat = call.Person(r.Server.Requester), r.Server.Chat
			err = server.Client.ReportChanges(ctx, report)
		}
		problem, answered := errors.AsType[*client.Problem](err)
		return err == nil || answered && problem.Status < http.StatusInternalServerError && problem.Status != http.StatusTooManyRequests
	})
}
