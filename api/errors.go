package api

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
)

const problemType = "application/problem+json"

// Problem is the body of every error.
type Problem struct {
	Status int    `json:"status"`
	Title  string `json:"title"`
	Detail string `json:"detail" doc:"The cause, and what to do about it."`
	Code   string `json:"code" doc:"Stable, for programs."`
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus tells huma the status.
func (p *Problem) GetStatus() int { return p.Status }

// GetHeaders tells huma the headers that go with the status.
func (p *Problem) GetHeaders() http.Header {
	switch p.Status {
	case http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {"Bearer"}}
	case http.StatusTooManyRequests:
		return http.Header{"Retry-After": {"2"}}
	}
	return nil
}

// ContentType tells huma the media type.
func (p *Problem) ContentType(string) string { return problemType }

func problem(status int, code, detail string) *Problem {
	return &Problem{Status: status, Title: http.StatusText(status), Detail: detail, Code: code}
}

var statuses = []struct {
	err    error
	status int
	code   string
}{
	{gate.ErrInvalid, http.StatusBadRequest, "invalid"},
	{gate.ErrBadToken, http.StatusUnauthorized, "bad_token"},
	{gate.ErrForbidden, http.StatusForbidden, "forbidden"},
	{gate.ErrNotEntitled, http.StatusForbidden, "not_entitled"},
	{gate.ErrNotFound, http.StatusNotFound, "not_found"},
	{gate.ErrEnded, http.StatusConflict, "ended"},
	{gate.ErrPaused, http.StatusConflict, "paused"},
	{gate.ErrVoid, http.StatusConflict, "void"},
	{gate.ErrConflict, http.StatusConflict, "conflict"},
	{gate.ErrLastAdmin, http.StatusConflict, "last_admin"},
	{gate.ErrKeyReused, http.StatusUnprocessableEntity, "key_reused"},
	{gate.ErrNotOffered, http.StatusUnprocessableEntity, "not_offered"},
	{gate.ErrTooMany, http.StatusTooManyRequests, "too_many"},
}

// explain maps an error to a problem. What a store said goes to the log alone: it can name hosts and users.
func (s *server) explain(ctx context.Context, operation string, err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	for _, known := range statuses {
		if errors.Is(err, known.err) {
			return problem(known.status, known.code, err.Error())
		}
	}
	reference := strings.ToLower(rand.Text()[:10])
	if ctx.Err() == nil {
		s.Log.ErrorContext(ctx, "a request failed", "operation", operation, "reference", reference, "error", err)
	}
	return problem(http.StatusServiceUnavailable, "unavailable",
		"elfbot's database, or a platform that it had to consult, did not answer, so nothing is allowed; the server's log has the cause under "+reference)
}

// invalid marks an error as the sender's fault.
func invalid(err error) error {
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[*call.LimitError](err); ok {
		return problem(http.StatusRequestEntityTooLarge, "too_large", err.Error())
	}
	return problem(http.StatusBadRequest, "invalid", err.Error())
}

var errBodyTooLarge = problem(http.StatusRequestEntityTooLarge, "too_large", fmt.Sprintf("the body is over the limit of %d MiB", call.MaxBody>>20))

// useProblems gives the errors that huma raises by itself the same shape.
var useProblems = sync.OnceFunc(func() {
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		if status == http.StatusRequestEntityTooLarge {
			return errBodyTooLarge
		}
		for _, cause := range causes {
			if d, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
				message += fmt.Sprintf("; %.80s: %s", d.Location, d.Message)
			}
		}
		return problem(status, "invalid", message)
	}
})
