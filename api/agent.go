package api

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
)

// The operations that come with every call, and so check the token without a query.
const (
	askID   = "ask"
	pathsID = "paths"
)

// Patience is the wait parameter.
type Patience struct {
	Wait int `query:"wait" default:"25" minimum:"0" maximum:"55" doc:"Seconds to wait for a person before answering 202."`
}

type askInput struct {
	Patience
	Key string `header:"Idempotency-Key" maxLength:"255" doc:"Random for each call. Sending it again rejoins the same request."`
	Upload
}

// RequestPath is the id in a request's routes.
type RequestPath struct {
	ID string `path:"id"`
}

// judged is an answer whose status follows from its decision.
type judged[T any] struct {
	Status     int
	RetryAfter string `header:"Retry-After" doc:"On a 429, the seconds to wait."`
	Body       T
}

func judge[T any](body T, outcome call.Outcome, retryAfter time.Duration) *judged[T] {
	switch {
	case retryAfter > 0:
		return &judged[T]{Status: http.StatusTooManyRequests, RetryAfter: strconv.Itoa(int(math.Ceil(retryAfter.Seconds()))), Body: body}
	case outcome == call.Pending:
		return &judged[T]{Status: http.StatusAccepted, Body: body}
	}
	return &judged[T]{Status: http.StatusOK, Body: body}
}

func decided(d call.Decision, err error) (*judged[call.Decision], error) {
	return judge(d, d.Decision, d.RetryAfter), err
}

func (s *server) agentRoutes() {
	pending := &huma.Response{Description: "Pending: wait again.", Content: jsonOf[call.Decision](s)}
	route(s, agentToken, huma.Operation{
		OperationID: askID, Method: http.MethodPost, Path: "/v1/requests", Summary: "Ask to run a tool",
		Responses: map[string]*huma.Response{"202": pending, "429": {Description: "Denied by rate_limit or capacity.", Content: jsonOf[call.Decision](s)}},
	}, s.asking(call.Parse))
	takes[call.Request](s, "/v1/requests")

	route(s, agentToken, huma.Operation{
		OperationID: "question", Method: http.MethodPost, Path: "/v1/questions", Summary: "Ask a person a question",
		Description: "It waits as a request does. An allow carries the answer.",
		Responses:   map[string]*huma.Response{"202": pending, "429": {Description: "Denied by rate_limit or capacity.", Content: jsonOf[call.Decision](s)}},
	}, s.asking(parseQuestion))
	takes[call.Question](s, "/v1/questions")

	route(s, agentToken, huma.Operation{
		OperationID: "notice", Method: http.MethodPost, Path: "/v1/notices", Summary: "Tell people something that needs no answer",
		Responses: map[string]*huma.Response{"429": {Description: "Over a rate limit.", Content: jsonOf[call.Noticed](s)}},
	}, s.notify)
	takes[call.Notice](s, "/v1/notices")

	route(s, agentToken, huma.Operation{
		OperationID: "list-own-requests", Method: http.MethodGet, Path: "/v1/requests", Summary: "List this agent's open requests, at most 1,000",
	}, s.listOwn)

	route(s, agentToken, huma.Operation{
		OperationID: "report-keyboard", Method: http.MethodPost, Path: "/v1/requests/{id}/keyboard", Summary: "Report how the agent's own dialog was answered",
	}, s.reportKeyboard)
	takes[call.KeyboardReport](s, "/v1/requests/{id}/keyboard")

	route(s, agentToken, huma.Operation{
		OperationID: "report-result", Method: http.MethodPost, Path: "/v1/requests/{id}/result", Summary: "Report, once, how an allowed call went",
	}, s.reportResult)
	takes[call.Result](s, "/v1/requests/{id}/result")

	route(s, agentToken, huma.Operation{
		OperationID: "report-changes", Method: http.MethodPost, Path: "/v1/changes", Summary: "Report what a call has changed in a project, for the session's facts",
	}, s.reportChanges)
	takes[call.ChangeReport](s, "/v1/changes")

	route(s, agentToken, huma.Operation{
		OperationID: "wait", Method: http.MethodGet, Path: "/v1/requests/{id}", Summary: "Wait for a decision",
		Responses: map[string]*huma.Response{"202": pending},
	}, func(ctx context.Context, in *struct {
		RequestPath
		Patience
	}) (*judged[call.Decision], error) {
		return decided(s.Gate.Wait(ctx, caller(ctx), in.ID, time.Duration(in.Wait)*time.Second))
	})

	route(s, agentToken, huma.Operation{
		OperationID: "withdraw", Method: http.MethodDelete, Path: "/v1/requests/{id}", Summary: "Withdraw a request",
		Description: "If the request was decided first, that decision is returned.",
	}, func(ctx context.Context, in *RequestPath) (*reply[call.Decision], error) {
		return ok(s.Gate.Withdraw(ctx, caller(ctx), in.ID))
	})

	route(s, agentToken, huma.Operation{
		OperationID: "end-session", Method: http.MethodDelete, Path: "/v1/sessions/{session}", Summary: "End a session's grants, cached verdicts and open requests",
	}, func(ctx context.Context, in *struct {
		Session string `path:"session"`
	}) (*struct{}, error) {
		return done(s.Gate.EndSession(ctx, caller(ctx), in.Session))
	})

	route(s, agentToken, huma.Operation{
		OperationID: "screen", Method: http.MethodPost, Path: "/v1/screen", Summary: "Screen text that is bound for an agent",
		Responses: map[string]*huma.Response{"429": {Description: "Denied by a rate limit.", Content: jsonOf[call.Screened](s)}},
	}, s.screen)
	takes[call.Screening](s, "/v1/screen")

	route(s, agentToken, huma.Operation{
		OperationID: pathsID, Method: http.MethodGet, Path: "/v1/paths", Summary: "List the paths at which the rules start, to look up their links",
	}, func(context.Context, *struct{}) (*reply[call.RulePaths], error) {
		return ok(call.RulePaths{Paths: s.Gate.Paths()}, nil)
	})

	route(s, agentToken, huma.Operation{
		OperationID: "profile", Method: http.MethodGet, Path: "/v1/agent", Summary: "Read this agent's name, mode and timeout",
	}, func(ctx context.Context, _ *struct{}) (*reply[call.Profile], error) {
		agent := s.DB.Roster().Agent(caller(ctx).Agent)
		if agent == nil {
			return nil, gate.ErrBadToken
		}
		return ok(call.Profile{Name: agent.Name, Mode: agent.Mode, Timeout: int(agent.Timeout)}, nil)
	})
}

// asking serves a route whose body, once parsed, goes down the pipeline.
func (s *server) asking(parse func([]byte) (call.Request, error)) func(context.Context, *askInput) (*judged[call.Decision], error) {
	return func(ctx context.Context, in *askInput) (*judged[call.Decision], error) {
		d, err := s.submit(ctx, in, parse)
		if err == nil && d.Decision == call.Pending && in.Wait > 0 {
			later, waitErr := s.Gate.Wait(ctx, caller(ctx), d.ID, time.Duration(in.Wait)*time.Second)
			// The request is stored, so a failed read still leaves the agent an id to wait on.
			if waitErr == nil || gate.IsCallerError(waitErr) {
				d, err = later, waitErr
			}
		}
		return decided(d, err)
	}
}

func parseQuestion(body []byte) (call.Request, error) {
	var question call.Question
	if err := call.Decode(body, &question); err != nil {
		return call.Request{}, err
	}
	req := question.Request()
	err := req.Clean()
	return req, err
}

// submit runs the pipeline on a goroutine of its own: it grows a deep stack, which a waiting agent would keep.
func (s *server) submit(ctx context.Context, in *askInput, parse func([]byte) (call.Request, error)) (d call.Decision, err error) {
	var running sync.WaitGroup
	running.Go(func() {
		defer func() {
			if p := recover(); p != nil {
				s.Log.ErrorContext(ctx, "panic while judging a request", "panic", fmt.Sprint(p))
				err = problem(http.StatusInternalServerError, "internal", "elfbot failed while judging this call, so it is not allowed")
			}
		}()
		defer in.close()
		d, err = s.Gate.Ask(ctx, caller(ctx), in.Key, func() (call.Request, error) {
			body, err := in.read(ctx, s.uploads)
			if err != nil {
				return call.Request{}, err
			}
			req, err := parse(body)
			return req, invalid(err)
		})
	})
	running.Wait()
	return d, err
}

// receive reads an agent's body, once there is room for it. The caller closes the upload.
func receive[T any](ctx context.Context, s *server, in *Upload) (body T, err error) {
	raw, err := in.read(ctx, s.uploads)
	if err != nil {
		return body, err
	}
	return decode[T](raw)
}

func (s *server) notify(ctx context.Context, in *Upload) (*judged[call.Noticed], error) {
	defer in.close()
	notice, err := receive[call.Notice](ctx, s, in)
	if err != nil {
		return nil, err
	}
	if _, err := notice.Clean(); err != nil {
		return nil, invalid(err)
	}
	result, err := s.Gate.Notify(ctx, caller(ctx), notice)
	return judge(result, "", result.RetryAfter), err
}

func (s *server) listOwn(ctx context.Context, _ *noInput) (*reply[call.OwnRequests], error) {
	open, err := s.DB.OpenRequestsOf(ctx, caller(ctx).Agent, 1000)
	var list call.OwnRequests
	for _, r := range open {
		if time.Now().Before(r.ExpiresAt) {
			list.Requests = append(list.Requests, call.OwnRequest{Decision: r.Decision(), Call: r.Call})
		}
	}
	return ok(list, err)
}

type reportInput struct {
	RequestPath
	Upload
}

func (s *server) reportResult(ctx context.Context, in *reportInput) (*struct{}, error) {
	defer in.close()
	body, err := in.read(ctx, s.uploads)
	if err != nil {
		return nil, err
	}
	result, err := call.ParseResult(body)
	if err != nil {
		return nil, invalid(err)
	}
	return done(s.Gate.ReportResult(ctx, caller(ctx), in.ID, result))
}

func (s *server) reportChanges(ctx context.Context, in *Upload) (*struct{}, error) {
	defer in.close()
	report, err := receive[call.ChangeReport](ctx, s, in)
	if err != nil {
		return nil, err
	}
	if _, err := report.Clean(); err != nil {
		return nil, invalid(err)
	}
	return done(s.Gate.ReportChanges(ctx, caller(ctx), report))
}

func (s *server) reportKeyboard(ctx context.Context, in *reportInput) (*struct{}, error) {
	defer in.close()
	report, err := receive[call.KeyboardReport](ctx, s, &in.Upload)
	if err != nil {
		return nil, err
	}
	return done(s.Gate.ReportKeyboard(ctx, caller(ctx), in.ID, report.Ran))
}

func (s *server) screen(ctx context.Context, in *Upload) (*judged[call.Screened], error) {
	defer in.close()
	body, err := receive[struct {
		Text      *string `json:"text"`
		Requester string  `json:"requester"`
	}](ctx, s, in)
	if err != nil {
		return nil, err
	}
	if body.Text == nil {
		return nil, problem(http.StatusBadRequest, "invalid", `"text" is required`)
	}
	screening := call.Screening{Text: *body.Text}
	if screening.Requester, err = optional("requester", body.Requester, "", call.ParsePerson); err != nil {
		return nil, invalid(err)
	}
	result, err := s.Screener.Screen(ctx, caller(ctx), screening)
	return judge(result, result.Decision, result.RetryAfter), err
}

// optional parses a field that may be left out.
func optional[T any](field, text string, fallback T, parse func(string) (T, error)) (T, error) {
	if text == "" {
		return fallback, nil
	}
	v, err := parse(text)
	if err != nil {
		return v, fmt.Errorf("%q: %w", field, err)
	}
	return v, nil
}
