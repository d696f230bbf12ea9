package api

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
)

type tokenKind string

const (
	noToken    tokenKind = "public"
	agentToken tokenKind = "agent"
	adminToken tokenKind = "admin"
)

type callerKey struct{}

func caller(ctx context.Context) gate.Caller {
	c, _ := ctx.Value(callerKey{}).(gate.Caller)
	return c
}

// require checks the token before any of the body is read.
func (s *server) require(kind tokenKind, asks bool) func(huma.Context, func(huma.Context)) {
	identify := s.Gate.Identify
	if asks {
		identify = s.Gate.IdentifyAsker
	}
	return func(ctx huma.Context, next func(huma.Context)) {
		r, _ := humago.Unwrap(ctx)
		who, err := s.authenticate(r, identify)
		switch {
		case err != nil:
		case kind == agentToken && who.Admin:
			err = problem(http.StatusForbidden, "wrong_token", "this route needs an agent token; the admin token can never ask")
		case kind == adminToken && !who.Admin:
			err = problem(http.StatusForbidden, "wrong_token", "this route needs the admin token; an agent token can never answer or administer")
		case r.ContentLength > call.MaxBody:
			err = errBodyTooLarge
		}
		if err == nil {
			next(huma.WithValue(ctx, callerKey{}, who))
			return
		}
		p := s.explain(ctx.Context(), "authenticate", err)
		for name, values := range p.GetHeaders() {
			ctx.SetHeader(name, values[0])
		}
		ctx.SetHeader("Content-Type", problemType)
		ctx.SetStatus(p.Status)
		_ = s.api.Marshal(ctx.BodyWriter(), problemType, p)
	}
}

var errGuessing = problem(http.StatusTooManyRequests, "too_many_bad_tokens", "too many bad tokens came from this address; check the token, and wait before trying again")

func (s *server) authenticate(r *http.Request, identify func(context.Context, string) (gate.Caller, error)) (gate.Caller, error) {
	if s.InProcess {
		_, err := s.DB.Refresh(r.Context())
		return gate.Caller{Admin: true}, err
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if token = strings.TrimSpace(token); token == "" || !strings.EqualFold(scheme, "Bearer") {
		return gate.Caller{}, problem(http.StatusUnauthorized, "no_token", `send a token, as "Authorization: Bearer TOKEN"`)
	}
	attempt := attempt{from: clientNetwork(r, s.TrustedProxies, s.ProxyHeader), token: gate.HashToken(token)}
	if !s.guesses.mayTry(r.Context(), attempt) {
		return gate.Caller{}, errGuessing
	}
	who, err := identify(r.Context(), token)
	if errors.Is(err, gate.ErrBadToken) {
		if throttled := s.guesses.failed(attempt); throttled {
			return who, errGuessing
		}
		s.Log.WarnContext(r.Context(), "a bad token was sent", "from", attempt.from.String())
	} else if err == nil {
		s.guesses.passed(attempt)
	}
	return who, err
}
