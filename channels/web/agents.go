package web

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
)

// version names an agent's state, so that a form can say which it was drawn from.
func version(agent store.Agent) string {
	return gate.HashToken(fmt.Sprint(agent.Values(), agent.Paused, agent.TokenHash))[:16]
}

func agentAsSeen(r *http.Request, name string) admin.Condition {
	seen := r.PostFormValue("was")
	return func(roster *store.Roster) error {
		if agent := roster.Agent(name); agent == nil || version(*agent) != seen {
			return errStale(fmt.Sprintf("The agent %.64s", name))
		}
		return nil
	}
}

// seenAgent finds the agent that a form is about, if it is still as the form showed it.
func (s *site) seenAgent(r *http.Request) (store.Agent, admin.Condition, error) {
	name, roster := r.PostFormValue("name"), s.DB.Roster()
	asSeen := agentAsSeen(r, name)
	if err := asSeen(roster); err != nil {
		return store.Agent{}, nil, err
	}
	return *roster.Agent(name), asSeen, nil
}

type agentPage struct {
	store.Agent
	Fields  []field
	Problem string
	Secret  string // a new webhook's
}

type field struct {
	settings.Value
	FixedBy string // where it is given, if people cannot change it
}

func (s *site) agent(w http.ResponseWriter, r *http.Request, v visitor) error {
	agent := s.DB.Roster().Agent(r.PathValue("name"))
	if agent == nil {
		return gate.Errorf(gate.ErrNotFound, "there is no such agent")
	}
	return s.showAgent(w, r, v, http.StatusOK, agentPage{Agent: *agent})
}

func (s *site) showAgent(w http.ResponseWriter, r *http.Request, v visitor, status int, page agentPage) error {
	sources, err := s.DB.DefaultSources(r.Context())
	if err != nil {
		return err
	}
	for _, value := range page.Values() {
		f := field{Value: value}
		if page.Name == store.DefaultAgent && sources.Fixes(f.Name) {
			f.FixedBy = sources.Source(f.Name)
		} else if page.Problem != "" && r.PostForm.Has(f.Name) {
			f.Text = r.PostFormValue(f.Name)
		}
		page.Fields = append(page.Fields, f)
	}
	return show(s, w, r, v, status, "agent", "Access", page)
}

func (s *site) changeAgent(w http.ResponseWriter, r *http.Request, v visitor) error {
	agent, asSeen, err := s.seenAgent(r)
	if err != nil {
		return err
	}
	changes := settings.Changes{}
	for _, value := range agent.Values() {
		if text := strings.TrimSpace(r.PostFormValue(value.Name)); r.PostForm.Has(value.Name) && text != value.Text {
			changes[value.Name] = text
		}
	}
	if !confirmed(r) {
		losses, err := s.lossesFrom(r, agent, changes)
		if err != nil {
			return err
		}
		if losses != nil {
			return s.ask(w, r, v, question{Ask: "Change " + agent.Name + "?", Losses: losses, Verb: "Change", Back: "/agents/" + agent.Name})
		}
	}
	changed, err := s.Admin.ChangeAgent(r.Context(), v.Person, agent.Name, admin.AgentChange{Settings: changes}, asSeen)
	switch {
	case errors.Is(err, gate.ErrInvalid):
		return s.showAgent(w, r, v, http.StatusBadRequest, agentPage{Agent: agent, Problem: err.Error()})
	case err != nil:
		return err
	case changed.NewSecret != "":
		return s.showAgent(w, r, v, http.StatusOK, agentPage{Agent: changed.Agent, Secret: changed.NewSecret})
	}
	done := "Nothing about " + agent.Name + " was changed."
	if change := changed.DescribeChange(agent.AgentSettings); change != "" {
		done = agent.Name + " now has " + change + "."
	}
	return s.back(w, r, "/access", done, nil)
}

// lossesFrom lists what the changes would take away. Changes that are not valid take nothing.
func (s *site) lossesFrom(r *http.Request, old store.Agent, changes settings.Changes) (losses []string, _ error) {
	wanted, mistake := old.With(changes)
	open, err := s.DB.OpenRequestsOf(r.Context(), old.Name, mostShown)
	if mistake != nil || err != nil {
		return nil, err
	}
	open = slices.DeleteFunc(open, func(request store.Request) bool { return !admin.Outdated(request, old.AgentSettings, wanted) })
	if len(open) > 0 {
		losses = append(losses, "It cancels "+plural(len(open), "open request")+", made on looser terms.")
	}
	if !slices.Equal(old.Chats, wanted.Chats) {
		left, err := s.grantsLeftBehind(r, old.Name, wanted.Chats)
		if err != nil {
			return nil, err
		}
		if left > 0 {
			losses = append(losses, "It leaves "+plural(left, "grant")+" behind. A grant holds only in the chat where it was given, and covers nothing while calls go to another.")
		}
	}
	if old.Webhook != "" && wanted.Webhook != old.Webhook {
		losses = append(losses, "Its webhook's secret stops working.")
	}
	if wanted.Mode == call.ModeBypass && old.Mode != call.ModeBypass {
		losses = append(losses, "In "+string(wanted.Mode)+" mode, even calls that the firewall flags run unasked.")
	}
	return losses, nil
}

// grantsLeftBehind counts the grants that were given elsewhere than the first of an agent's new chats, where its calls will go.
// An agent with no chats of its own follows the default agent's.
func (s *site) grantsLeftBehind(r *http.Request, name string, chats []call.Chat) (int, error) {
	roster := s.DB.Roster()
	if fallback := roster.Agent(store.DefaultAgent); len(chats) == 0 && name != store.DefaultAgent && fallback != nil {
		chats = fallback.Chats
	}
	return s.countGrants(r, func(g store.Grant) bool {
		holder := roster.Agent(g.Agent)
		moves := g.Agent == name || name == store.DefaultAgent && holder != nil && len(holder.Chats) == 0
		return moves && (len(chats) == 0 || g.Channel != roster.Current(chats[0]).Channel().String())
	})
}

func (s *site) pauseAgent(w http.ResponseWriter, r *http.Request, v visitor) error {
	agent, asSeen, err := s.seenAgent(r)
	if err != nil {
		return err
	}
	paused, done := r.PostFormValue("switch") != "resume", agent.Name+" was resumed."
	if paused {
		done = agent.Name + " is paused."
	}
	if paused && !confirmed(r) {
		return s.ask(w, r, v, question{
			Ask: "Pause " + agent.Name + "?", Losses: []string{"Its open and new requests are denied until you resume it."}, Verb: "Pause", Back: "/access",
		})
	}
	_, err = s.Admin.ChangeAgent(r.Context(), v.Person, agent.Name, admin.AgentChange{Paused: &paused}, asSeen)
	return s.back(w, r, "/access", done, err)
}

func (s *site) removeAgent(w http.ResponseWriter, r *http.Request, v visitor) error {
	agent, asSeen, err := s.seenAgent(r)
	if err != nil {
		return err
	}
	if confirmed(r) {
		return s.back(w, r, "/access", agent.Name+" was removed.", s.Admin.RemoveAgent(r.Context(), v.Person, agent.Name, asSeen))
	}
	held, err := s.countGrants(r, func(g store.Grant) bool { return g.Agent == agent.Name })
	if err != nil {
		return err
	}
	q := question{Ask: "Remove " + agent.Name + "?", Losses: []string{"Its token stops working, and its open requests are cancelled."}, Verb: "Remove", Back: "/access"}
	if held > 0 {
		q.Losses = append(q.Losses, "It loses "+plural(held, "grant")+".")
	}
	return s.ask(w, r, v, q)
}
