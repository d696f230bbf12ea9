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
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

type accessPage struct {
	People []store.Member
	Roles  []roles.Role
	Agents []store.Agent
	Grants []store.Grant
}

func (s *site) access(w http.ResponseWriter, r *http.Request, v visitor) error {
	grants, err := s.DB.Grants(r.Context())
	if err != nil {
		return err
	}
	roster := s.DB.Roster() // refreshed by the sign-in check
	return show(s, w, r, v, http.StatusOK, "access", "Access", accessPage{
		People: roster.People, Roles: []roles.Role{roles.Member, roles.Admin, roles.Guest}, Agents: roster.Agents, Grants: grants,
	})
}

// roleAsSeen holds while someone's role is the one that the form showed. The form that adds a person shows none.
func roleAsSeen(r *http.Request, who call.Person) admin.Condition {
	seen := roles.Role(r.PostFormValue("was"))
	return func(roster *store.Roster) error {
		switch now, _ := roster.Member(who); {
		case now.Role == seen:
			return nil
		case seen == "":
			return gate.Errorf(gate.ErrConflict, "%s already has the role %s, so nothing was done. Change it in their own row.", who, now.Role)
		}
		return errStale("The role of " + string(who))
	}
}

func (s *site) setRole(w http.ResponseWriter, r *http.Request, v visitor) error {
	who, personErr := call.ParsePerson(r.PostFormValue("person"))
	role, roleErr := roles.Parse(r.PostFormValue("role"))
	if err := errors.Join(personErr, roleErr); err != nil {
		return badForm{err}
	}
	asSeen := roleAsSeen(r, who)
	if err := asSeen(s.DB.Roster()); err != nil {
		return err
	}
	losesAgents := role == roles.Guest && len(s.DB.Roster().AgentsOf(who)) > 0
	if !confirmed(r) && (losesAgents || !role.AtLeast(s.DB.Roster().RoleOf(who))) {
		return s.askToDemote(w, r, v, who, role, question{Ask: fmt.Sprintf("Make %s a %s?", who, role), Verb: "Make a " + string(role)})
	}
	_, err := s.Admin.SetRole(r.Context(), v.Person, who, role, asSeen)
	return s.back(w, r, "/access", fmt.Sprintf("%s now has the role %s.", who, role), err)
}

func (s *site) removePerson(w http.ResponseWriter, r *http.Request, v visitor) error {
	who, err := call.ParsePerson(r.PostFormValue("person"))
	if err != nil {
		return badForm{err}
	}
	asSeen := roleAsSeen(r, who)
	if err := asSeen(s.DB.Roster()); err != nil {
		return err
	}
	if !confirmed(r) {
		q := question{Ask: fmt.Sprintf("Remove %s?", who), Verb: "Remove"}
		if s.Admin.Maps(who.Platform()) {
			q.Losses = []string{"A role that they hold on the " + who.Platform().Title() + " server will count again. To keep them out, give them the role guest instead."}
		}
		return s.askToDemote(w, r, v, who, roles.Guest, q)
	}
	_, err = s.Admin.RemovePerson(r.Context(), v.Person, who, asSeen)
	return s.back(w, r, "/access", fmt.Sprintf("%s was removed.", who), err)
}

func (s *site) askToDemote(w http.ResponseWriter, r *http.Request, v visitor, who call.Person, role roles.Role, q question) error {
	given, err := s.countGrants(r, func(g store.Grant) bool { return g.Giver == who })
	if err != nil {
		return err
	}
	if given > 0 {
		q.Losses = append(q.Losses, "It ends the "+plural(given, "grant")+" that they gave.")
	}
	var owned []string
	for _, agent := range s.DB.Roster().AgentsOf(who) {
		owned = append(owned, agent.Name)
	}
	if role == roles.Guest && owned != nil {
		q.Losses = append(q.Losses, "It pauses their agents: "+strings.Join(owned, ", ")+".")
	}
	if who == v.Person {
		q.Losses = append(q.Losses, "That is you, so you will be signed out.")
	}
	q.Back = "/access"
	return s.ask(w, r, v, q)
}

func (s *site) countGrants(r *http.Request, match func(store.Grant) bool) (int, error) {
	grants, err := s.DB.Grants(r.Context())
	return len(slices.DeleteFunc(grants, func(g store.Grant) bool { return !match(g) })), err
}

func (s *site) revoke(w http.ResponseWriter, r *http.Request, v visitor) error {
	id := r.PostFormValue("id")
	if confirmed(r) {
		return s.back(w, r, "/access", "The grant was revoked.", s.Admin.Revoke(r.Context(), v.Person, id))
	}
	grants, err := s.DB.Grants(r.Context())
	if err != nil {
		return err
	}
	i := slices.IndexFunc(grants, func(g store.Grant) bool { return g.ID == id })
	if i < 0 {
		return errStale("The list of grants")
	}
	losses := []string{"It stops covering the calls of the agent " + grants[i].Agent + "."}
	if others := countLike(grants, grants[i]); others > 0 {
		losses = append(losses, "The agent keeps "+plural(others, "other grant")+" for such calls there, which may still cover the same ones.")
	}
	return s.ask(w, r, v, question{
		Ask: "Revoke this grant?", Quote: strings.TrimSpace(grants[i].Tool + ": " + grants[i].What() + "\n" + grants[i].Where()),
		Losses: losses, Verb: "Revoke", Back: "/access",
	})
}

// countLike counts the other grants that hold for the same agent, channel, requester and kind of tool.
func countLike(grants []store.Grant, g store.Grant) (others int) {
	for _, other := range grants {
		if other.ID != g.ID && other.Agent == g.Agent && other.Channel == g.Channel && other.Requester == g.Requester &&
			call.LookupTool(other.Tool).Kind == call.LookupTool(g.Tool).Kind {
			others++
		}
	}
	return others
}

func (s *site) pause(w http.ResponseWriter, r *http.Request, v visitor) error {
	if r.PostFormValue("switch") == "resume" {
		return s.back(w, r, "/", "The gate was resumed.", s.Admin.SetPaused(r.Context(), v.Person, false))
	}
	if !confirmed(r) {
		return s.ask(w, r, v, question{Ask: "Pause the gate?", Losses: []string{"Every open and new request is denied until you resume."}, Verb: "Pause", Back: "/"})
	}
	return s.back(w, r, "/", "", s.Admin.SetPaused(r.Context(), v.Person, true))
}
