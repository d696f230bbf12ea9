package api

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/elfbot/elfbot/audit"
)

type auditInput struct {
	Text     string    `query:"q" doc:"Literal text anywhere in the call, in any letter case; or a whole prompt code, request id or person."`
	Session  string    `query:"session"`
	Person   string    `query:"person" example:"telegram:42" doc:"As requester, approver, actor, or whom a change concerns."`
	Day      string    `query:"day" example:"2027-01-31" doc:"In UTC."`
	Request  string    `query:"request"`
	Story    bool      `query:"story" doc:"With request: also the uses and the revocation of the grants given on it, and the creation of those that allowed it."`
	Event    string    `query:"event" example:"permission_granted"`
	Severity string    `query:"severity" doc:"info, warn or critical."`
	Agent    string    `query:"agent"`
	Since    time.Time `query:"since"`
	Until    time.Time `query:"until"`
	Order    string    `query:"order" enum:"newest,oldest" default:"newest" doc:"Which events come first."`
	Limit    int       `query:"limit" default:"100" minimum:"1" maximum:"10000"`
	Cursor   int64     `query:"cursor" minimum:"0" doc:"The last page's next, or any seq: the page starts just past it."`
	Next     int64     `query:"next" minimum:"0" doc:"The same as cursor."`
}

type verifyInput struct {
	Head string `query:"head" doc:"SEQ:HASH from an earlier check. With it, a cut-off or rewritten log is found too."`
}

func (s *server) auditRoutes() {
	adminRoute(s, "read-audit", http.MethodGet, "/v1/audit", "Read the audit log", s.readAudit)
	adminRoute(s, "verify-audit", http.MethodGet, "/v1/admin/audit/verify", "Check the audit log's hash chain",
		func(ctx context.Context, in *verifyInput) (*reply[audit.Report], error) {
			earlier, err := optional("head", in.Head, audit.Head{}, audit.ParseHead)
			if err != nil {
				return nil, invalid(err)
			}
			return ok(s.DB.Verify(ctx, earlier))
		})
}

func (s *server) readAudit(ctx context.Context, in *auditInput) (*reply[Page], error) {
	f, err := in.filter()
	if err != nil {
		return nil, invalid(err)
	}
	events, more, err := s.DB.Events(ctx, f)
	for i, e := range events {
		events[i].Names = s.DB.NamesOf(ctx, e.People()...)
	}
	page := Page{Events: events}
	if more {
		page.Next = strconv.FormatInt(events[len(events)-1].Seq, 10)
	}
	return ok(page, err)
}

func (in *auditInput) filter() (f audit.Filter, err error) {
	f, err = audit.Query{
		Text: in.Text, Session: in.Session, Person: in.Person, Day: in.Day, Request: in.Request, Event: in.Event, Severity: in.Severity, Agent: in.Agent,
	}.Filter(time.UTC)
	f = f.Within(in.Since, in.Until)
	f.Story, f.Limit, f.Forward = in.Story, in.Limit, in.Order == "oldest"
	if cursor := max(in.Cursor, in.Next); f.Forward {
		f.After = cursor
	} else {
		f.Before = cursor
	}
	return f, err
}
