package api

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// Answer is the admin token's answer to a request.
type Answer struct {
	Answer string `json:"answer" enum:"allow,deny,always,session,pattern"`
	Reason string `json:"reason,omitempty" doc:"Reaches the agent."`
	For    string `json:"for,omitempty" doc:"How long a grant lasts." example:"1h"`
}

// OpenRequest is a request that waits for a person.
type OpenRequest struct {
	ID        string        `json:"id"`
	Code      string        `json:"code"`
	Agent     string        `json:"agent"`
	Channel   string        `json:"channel"`
	Call      call.Request  `json:"call" doc:"With its secrets masked."`
	Flag      string        `json:"flag,omitempty"`
	Risk      call.Risk     `json:"risk,omitempty"`
	Pattern   string        `json:"pattern,omitempty" doc:"What the answer pattern would grant."`
	Votes     []call.Person `json:"votes"`
	ExpiresAt time.Time     `json:"expires_at"`
}

// OpenRequests lists the most urgent first.
type OpenRequests struct {
	Requests []OpenRequest `json:"requests"`
}

// People lists everyone with a role.
type People struct {
	People []store.Member `json:"people"`
}

// RoleChange is the body that sets a role.
type RoleChange struct {
	Role string `json:"role" enum:"admin,member,guest"`
}

// Agents lists the agents.
type Agents struct {
	Agents []store.Agent `json:"agents"`
}

// Grants lists the grants in force.
type Grants struct {
	Grants []store.Grant `json:"grants"`
}

// Token is an agent's token, shown this once.
type Token struct {
	Token string `json:"token"`
}

// Pause is the pause switch.
type Pause struct {
	Paused *bool `json:"paused" nullable:"false"`
}

// Pairing is a one-time code for /pair.
type Pairing struct {
	Code string `json:"code"`
}

// SignIn is a one-time link to the approvals page.
type SignIn struct {
	URL string `json:"url"`
}

// Page is some of the audit log.
type Page struct {
	Events []audit.Event `json:"events"`
	Next   string        `json:"next" doc:"Pass it as cursor for the next page. Empty on the last."`
}

// NewAgent describes an agent to add. What is left out takes the settings' defaults.
type NewAgent struct {
	Name             string   `json:"name" example:"ci"`
	Mode             string   `json:"mode,omitempty"`
	Timeout          int      `json:"timeout,omitempty" doc:"Seconds."`
	Chats            []string `json:"chats,omitempty"`
	Approvers        string   `json:"approvers,omitempty" enum:"requester,admins,members"`
	Quorum           int      `json:"quorum,omitempty"`
	Owner            string   `json:"owner,omitempty"`
	RequireRequester bool     `json:"require_requester,omitempty"`
	EscalateTo       string   `json:"escalate_to,omitempty"`
	EscalateAfter    int      `json:"escalate_after,omitempty" doc:"Seconds."`
}

func (n NewAgent) agent() (store.Agent, error) {
	a := store.Agent{
		Name: strings.ToLower(strings.TrimSpace(n.Name)), Timeout: cmp.Or(n.Timeout, 300), Quorum: cmp.Or(n.Quorum, 1),
		RequireRequester: n.RequireRequester,
	}
	var modeErr, approversErr, ownerErr, escalateErr error
	a.Mode, modeErr = optional("mode", n.Mode, call.ModeDefault, call.ParseMode)
	a.Approvers, approversErr = optional("approvers", n.Approvers, roles.Requester, roles.ParseApprovers)
	a.Owner, ownerErr = optional("owner", n.Owner, "", call.ParsePerson)
	a.EscalateTo, escalateErr = optional("escalate_to", n.EscalateTo, call.Chat{}, call.ParseChat)
	problems := []error{
		modeErr, approversErr, ownerErr, escalateErr,
		within("timeout", a.Timeout, int(settings.MaxTimeout.Seconds())), within("quorum", a.Quorum, roles.MaxQuorum),
	}
	if a.Name == "" || len(a.Name) > 64 || strings.Trim(a.Name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" || strings.Trim(a.Name, ".") == "" {
		problems = append(problems, errors.New(`"name" must be 1 to 64 letters, digits, dots, dashes or underscores, such as ci`))
	}
	if n.EscalateTo != "" {
		a.EscalateAfter = cmp.Or(n.EscalateAfter, 120)
		problems = append(problems, within("escalate_after", a.EscalateAfter, a.Timeout-1))
	}
	for _, text := range n.Chats {
		chat, err := call.ParseChat(text)
		a.Chats, problems = append(a.Chats, chat), append(problems, err)
	}
	return a, errors.Join(problems...)
}

func within(field string, n, most int) error {
	if n < 1 || n > most {
		return fmt.Errorf("%q must be from 1 to %d", field, most)
	}
	return nil
}
