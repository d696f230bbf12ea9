package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// adminRoute registers a route for the admin token. Checking the token has made the roster current.
func adminRoute[In, Out any](s *server, id, method, path, summary string, handle func(context.Context, *In) (*Out, error)) {
	route(s, adminToken, huma.Operation{OperationID: id, Method: method, Path: path, Summary: summary}, handle)
}

type (
	noInput   struct{}
	bodyInput struct{ RawBody []byte }

	answerInput struct {
		RequestPath
		RawBody []byte
	}
	personInput struct {
		Person string `path:"person" example:"telegram:42"`
	}
	roleInput struct {
		Person  string `path:"person" example:"telegram:42"`
		RawBody []byte
	}
	agentInput struct {
		Name string `path:"name"`
	}
	agentChangeInput struct {
		Name    string `path:"name"`
		RawBody []byte
	}
)

func (s *server) adminRoutes() {
	adminRoute(s, "answer", http.MethodPost, "/v1/requests/{id}/answer", "Answer a request", s.answer)
	takes[Answer](s, "/v1/requests/{id}/answer")
	adminRoute(s, "list-requests", http.MethodGet, "/v1/admin/requests", "List open requests, at most 1,000", s.listRequests)

	adminRoute(s, "list-people", http.MethodGet, "/v1/admin/people", "List people", s.listPeople)
	adminRoute(s, "set-role", http.MethodPut, "/v1/admin/people/{person}", "Set a role", s.setRole)
	takes[RoleChange](s, "/v1/admin/people/{person}")
	adminRoute(s, "remove-person", http.MethodDelete, "/v1/admin/people/{person}", "Remove a person", s.removePerson)

	adminRoute(s, "list-agents", http.MethodGet, "/v1/admin/agents", "List agents", s.listAgents)
	adminRoute(s, "add-agent", http.MethodPost, "/v1/admin/agents", "Add an agent", s.addAgent)
	takes[NewAgent](s, "/v1/admin/agents")
	adminRoute(s, "change-agent", http.MethodPatch, "/v1/admin/agents/{name}", "Change, pause or resume an agent", s.changeAgent)
	takes[AgentChange](s, "/v1/admin/agents/{name}")
	adminRoute(s, "rotate-agent", http.MethodPost, "/v1/admin/agents/{name}/rotate", "Replace an agent's token", s.rotateAgent)
	adminRoute(s, "remove-agent", http.MethodDelete, "/v1/admin/agents/{name}", "Remove an agent", s.removeAgent)

	adminRoute(s, "list-grants", http.MethodGet, "/v1/admin/grants", "List grants", s.listGrants)
	adminRoute(s, "revoke-grant", http.MethodDelete, "/v1/admin/grants/{id}", "Revoke a grant", s.revokeGrant)

	adminRoute(s, "read-pause", http.MethodGet, "/v1/admin/pause", "Read the pause switch", s.readPause)
	adminRoute(s, "set-pause", http.MethodPut, "/v1/admin/pause", "Pause or resume", s.setPause)
	takes[Pause](s, "/v1/admin/pause")

	adminRoute(s, "reload", http.MethodPost, "/v1/admin/reload", "Accept elfbot.yaml as it is now", s.reload)
	adminRoute(s, "restored", http.MethodPost, "/v1/admin/restored", "End the requests, grants and sign-ins that a restored backup brought back", s.restored)

	adminRoute(s, "new-pairing", http.MethodPost, "/v1/admin/pairing", "Make a pairing code", s.newPairing)
	adminRoute(s, "new-sign-in", http.MethodPost, "/v1/admin/signin", "Make a sign-in link for the approvals page", s.newSignIn)
}

func (s *server) answer(ctx context.Context, in *answerInput) (*reply[call.Decision], error) {
	body, err := decode[Answer](in.RawBody)
	if err != nil {
		return nil, err
	}
	a := gate.Answer{Request: in.ID, From: call.AdminToken, Reason: body.Reason, Options: body.Options}
	if body.Option != 0 {
		a.Options = append(a.Options, body.Option)
	}
	a.Kind, err = call.ParseAnswer(body.Answer)
	if asked, _ := s.DB.Request(ctx, in.ID); asked.Terms.Question && a.Kind != call.AnswerDeny {
		// Any word but deny is the answer itself, except that allow carries one as its reason.
		if len(a.Options) == 0 {
			a.Options = asked.Call.OptionsSpelt(body.Answer)
		}
		if len(a.Options) == 0 && a.Kind != call.AnswerAllow {
			a.Reason = strings.TrimSpace(body.Answer + "\n" + body.Reason)
		}
		a.Kind, err = call.AnswerAllow, nil
	}
	if err != nil {
		return nil, invalid(fmt.Errorf(`"answer": %w`, err))
	}
	if a.For, err = optional("for", body.For, 0, settings.ParseDuration); err != nil {
		return nil, invalid(err)
	}
	r, err := s.Gate.Answer(ctx, a)
	return ok(r.Decision(), err)
}

func (s *server) listRequests(ctx context.Context, _ *noInput) (*reply[OpenRequests], error) {
	open, err := s.DB.OpenRequests(ctx, 1000)
	var list OpenRequests
	for _, r := range open {
		list.Requests = append(list.Requests, OpenRequest{
			ID: r.ID, Code: r.Code, Agent: r.Agent, Channel: r.Channel.String(), Call: r.Call,
			Flag: r.Terms.Flag, Risk: r.Terms.Risk, Pattern: r.Terms.Pattern, Votes: r.Votes, ExpiresAt: r.ExpiresAt,
		})
	}
	return ok(list, err)
}

func (s *server) listPeople(ctx context.Context, _ *noInput) (*reply[People], error) {
	roster := s.DB.Roster()
	return ok(People{People: roster.People, Names: s.DB.NamesOf(ctx, roster.Everyone()...)}, nil)
}

func (s *server) setRole(ctx context.Context, in *roleInput) (*reply[RoleSet], error) {
	body, err := decode[RoleChange](in.RawBody)
	if err != nil {
		return nil, err
	}
	who, personErr := call.ParsePerson(in.Person)
	role, roleErr := roles.Parse(body.Role)
	if err := errors.Join(personErr, roleErr); err != nil {
		return nil, invalid(err)
	}
	paused, err := s.Admin.SetRole(ctx, call.AdminToken, who, role)
	return ok(RoleSet{Member: store.Member{Person: who, Role: role}, PausedAgents: paused}, err)
}

func (s *server) removePerson(ctx context.Context, in *personInput) (*judged[*RoleSet], error) {
	who, err := call.ParsePerson(in.Person)
	if err != nil {
		return nil, invalid(err)
	}
	paused, err := s.Admin.RemovePerson(ctx, call.AdminToken, who)
	if err != nil {
		return nil, err
	}
	// The removal stands even if the platform does not say which role it gives them.
	role, _ := s.Admin.RoleOf(ctx, who)
	if len(paused) == 0 && role == roles.Guest {
		return &judged[*RoleSet]{Status: http.StatusNoContent}, nil
	}
	now := store.Member{Person: who, Role: role, Mapped: role != roles.Guest}
	return &judged[*RoleSet]{Status: http.StatusOK, Body: &RoleSet{Member: now, PausedAgents: paused}}, nil
}

func (s *server) listAgents(_ context.Context, _ *noInput) (*reply[Agents], error) {
	return ok(Agents{s.DB.Roster().Agents}, nil)
}

func (s *server) addAgent(ctx context.Context, in *bodyInput) (*reply[admin.Secrets], error) {
	fields, err := decode[call.Input](in.RawBody)
	if err != nil {
		return nil, err
	}
	changes, err := settings.ChangesFromJSON(fields.Without("name"))
	if err != nil {
		return nil, invalid(err)
	}
	return ok(s.Admin.AddAgent(ctx, call.AdminToken, fields.Text("name"), changes))
}

func (s *server) changeAgent(ctx context.Context, in *agentChangeInput) (*reply[admin.ChangedAgent], error) {
	fields, err := decode[call.Input](in.RawBody)
	if err != nil {
		return nil, err
	}
	if len(fields) == 0 {
		return nil, invalid(errors.New(`there is nothing to change; give "paused" or a setting, such as {"mode": "workspace"}`))
	}
	var change admin.AgentChange
	if paused, given := fields["paused"]; given {
		if paused.Kind() != 't' && paused.Kind() != 'f' {
			return nil, invalid(errors.New(`"paused" must be true or false`))
		}
		change.Paused = new(paused.Kind() == 't')
	}
	if change.Settings, err = settings.ChangesFromJSON(fields.Without("paused")); err != nil {
		return nil, invalid(err)
	}
	return ok(s.Admin.ChangeAgent(ctx, call.AdminToken, in.Name, change))
}

func (s *server) rotateAgent(ctx context.Context, in *agentInput) (*reply[admin.Secrets], error) {
	token, err := s.Admin.RotateAgent(ctx, call.AdminToken, in.Name)
	return ok(admin.Secrets{Token: token}, err)
}

func (s *server) removeAgent(ctx context.Context, in *agentInput) (*struct{}, error) {
	return done(s.Admin.RemoveAgent(ctx, call.AdminToken, in.Name))
}

func (s *server) listGrants(ctx context.Context, _ *noInput) (*reply[Grants], error) {
	grants, err := s.DB.Grants(ctx)
	return ok(Grants{grants}, err)
}

func (s *server) revokeGrant(ctx context.Context, in *RequestPath) (*struct{}, error) {
	return done(s.Admin.Revoke(ctx, call.AdminToken, in.ID))
}

func (s *server) readPause(_ context.Context, _ *noInput) (*reply[Pause], error) {
	return ok(Pause{new(s.DB.Roster().Paused)}, nil)
}

func (s *server) setPause(ctx context.Context, in *bodyInput) (*reply[Pause], error) {
	body, err := decode[Pause](in.RawBody)
	if err != nil {
		return nil, err
	}
	if body.Paused == nil {
		return nil, invalid(errors.New(`"paused" is required: true or false`))
	}
	return ok(body, s.Admin.SetPaused(ctx, call.AdminToken, *body.Paused))
}

func (s *server) reload(ctx context.Context, _ *noInput) (*reply[Reloaded], error) {
	remark, err := s.Reload(ctx, call.AdminToken)
	return ok(Reloaded{remark}, err)
}

func (s *server) restored(ctx context.Context, _ *noInput) (*reply[admin.Ended], error) {
	return ok(s.Admin.AfterRestore(ctx, call.AdminToken))
}

func (s *server) newPairing(ctx context.Context, _ *noInput) (*reply[Pairing], error) {
	code, err := s.Pairing.NewCode(ctx, call.AdminToken)
	return ok(Pairing{code}, err)
}

func (s *server) newSignIn(ctx context.Context, _ *noInput) (*reply[SignIn], error) {
	link, err := s.SignIns.NewLink(ctx, call.AdminToken)
	return ok(SignIn{link}, err)
}
