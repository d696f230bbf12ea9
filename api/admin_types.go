package api

import (
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/store"
)

// Answer is the admin token's answer to a request.
type Answer struct {
	Answer  string `json:"answer" required:"false" doc:"allow, deny, always, session or pattern. For a question, deny or the answer itself."`
	Option  int    `json:"option,omitzero" required:"false" doc:"For a question, the option chosen, from 1, in place of answer."`
	Options []int  `json:"options,omitempty" doc:"The same, for a question that takes several."`
	Reason  string `json:"reason,omitempty" doc:"Reaches the agent."`
	For     string `json:"for,omitempty" doc:"How long a grant lasts." example:"1h"`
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
	People []store.Member         `json:"people"`
	Names  map[call.Person]string `json:"names,omitempty" doc:"What the platforms call them."`
}

// RoleChange is the body that sets a role.
type RoleChange struct {
	Role string `json:"role" enum:"admin,member,guest"`
}

// RoleSet is someone's new role.
type RoleSet struct {
	store.Member
	PausedAgents []string `json:"paused_agents,omitempty" doc:"The agents that they own, which are paused because they are now a guest."`
}

// Agents lists the agents.
type Agents struct {
	Agents []store.Agent `json:"agents"`
}

// Grants lists the grants in force.
type Grants struct {
	Grants []store.Grant `json:"grants"`
}

// Pause is the pause switch.
type Pause struct {
	Paused *bool `json:"paused" nullable:"false"`
}

// Reloaded says that elfbot.yaml has been accepted.
type Reloaded struct {
	Remark string `json:"remark,omitempty" doc:"Which changed settings are not in force yet, and why."`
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

// NewAgent describes an agent to add. What is left out takes its default. Lengths of time are in seconds.
type NewAgent struct {
	Name string `json:"name" example:"ci"`
	store.AgentSettings
}

// TransformSchema tells huma that only the name is required.
func (NewAgent) TransformSchema(_ huma.Registry, schema *huma.Schema) *huma.Schema {
	schema.Required = []string{"name"}
	return schema
}

// AgentChange is what to change about an agent. What is left out stays, and null takes the default.
type AgentChange struct {
	store.AgentSettings
	Paused bool `json:"paused"`
}

// TransformSchema tells huma that no field is required.
func (AgentChange) TransformSchema(_ huma.Registry, schema *huma.Schema) *huma.Schema {
	schema.Required = nil
	return schema
}
