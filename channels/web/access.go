package web

import (
	"errors"
	"net/http"

	"github.com/elfbot/elfbot/call"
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
	return show(s, w, v, http.StatusOK, "access", "Access", accessPage{
		People: roster.People, Roles: []roles.Role{roles.Member, roles.Admin, roles.Guest}, Agents: roster.Agents, Grants: grants,
	})
}

func (s *site) setRole(w http.ResponseWriter, r *http.Request, v visitor) error {
	who, personErr := call.ParsePerson(r.PostFormValue("person"))
	role, roleErr := roles.Parse(r.PostFormValue("role"))
	if err := errors.Join(personErr, roleErr); err != nil {
		return badForm{err}
	}
	_, err := s.Admin.SetRole(r.Context(), v.Person, who, role)
	return back(w, r, "/access", err)
}

func (s *site) removePerson(w http.ResponseWriter, r *http.Request, v visitor) error {
	who, err := call.ParsePerson(r.PostFormValue("person"))
	if err != nil {
		return badForm{err}
	}
	_, err = s.Admin.RemovePerson(r.Context(), v.Person, who)
	return back(w, r, "/access", err)
}

func (s *site) removeAgent(w http.ResponseWriter, r *http.Request, v visitor) error {
	return back(w, r, "/access", s.Admin.RemoveAgent(r.Context(), v.Person, r.PostFormValue("name")))
}

func (s *site) revoke(w http.ResponseWriter, r *http.Request, v visitor) error {
	return back(w, r, "/access", s.Admin.Revoke(r.Context(), v.Person, r.PostFormValue("id")))
}

func (s *site) pause(w http.ResponseWriter, r *http.Request, v visitor) error {
	return back(w, r, "/", s.Admin.SetPaused(r.Context(), v.Person, r.PostFormValue("switch") != "resume"))
}
