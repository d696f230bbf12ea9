package admin

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// AgentChange is what to change about an agent. What it leaves out stays as it is.
type AgentChange struct {
	Settings settings.Changes
	Paused   *bool
}

// ChangedAgent is an agent as it stands after a change.
type ChangedAgent struct {
	store.Agent
	NewSecret string `json:"webhook_secret,omitempty" doc:"The key that signs a new webhook's calls. It is shown only this once."`
}

// ChangeAgent changes all or nothing, and the agent keeps its token and grants.
// Its owner may tighten its mode, pause it, and lift their own pause. The rest is for admins.
func (a *Admin) ChangeAgent(ctx context.Context, actor call.Person, name string, change AgentChange, conditions ...Condition) (changed ChangedAgent, err error) {
	ownerMay := func(tx *store.Tx) bool {
		agent := tx.Roster().Agent(cleanName(name))
		return agent != nil && ownerMayChange(tx, actor, *agent, change)
	}
	err = a.doIf(ctx, actor, change.action(name), ownerMay, func(tx *store.Tx) error {
		old, err := findAgent(tx.Roster(), name, conditions...)
		if err != nil {
			return err
		}
		agent := old
		if agent.AgentSettings, err = changeSettings(tx, old, change.Settings); err != nil {
			return err
		}
		if err := a.Gate.CheckApprovers(agent.Approvers); err != nil && agent.Approvers != old.Approvers {
			return gate.Errorf(gate.ErrInvalid, `"approvers": %v`, err)
		}
		if change.Paused != nil {
			a.setAgentPaused(tx, actor, old, *change.Paused)
			agent.Paused = *change.Paused
		}
		a.PutAgent(tx, actor, agent)
		agent, err = findAgent(tx.Roster(), name)
		changed = ChangedAgent{Agent: agent}
		if agent.WebhookSecret != old.WebhookSecret {
			changed.NewSecret = agent.WebhookSecret
		}
		return err
	})
	return changed, err
}

// SetAgentPaused pauses or resumes one agent. A pause denies its open requests too.
func (a *Admin) SetAgentPaused(ctx context.Context, actor call.Person, name string, paused bool) error {
	_, err := a.ChangeAgent(ctx, actor, name, AgentChange{Paused: &paused})
	return err
}

func (c AgentChange) action(name string) string {
	switch {
	case len(c.Settings) > 0 || c.Paused == nil:
		return "change the agent " + name
	case *c.Paused:
		return "pause the agent " + name
	}
	return "resume the agent " + name
}

func ownerMayChange(tx *store.Tx, actor call.Person, agent store.Agent, change AgentChange) bool {
	if actor != agent.Owner || !tx.Roster().RoleOf(actor).AtLeast(roles.Member) {
		return false
	}
	if change.Paused != nil && !*change.Paused && agent.Paused && store.PausedBy(agent.Name).Get(tx) != actor {
		return false
	}
	for name := range change.Settings {
		if name != "mode" {
			return false
		}
	}
	// A mode that is misspelt goes on to get its own error.
	wanted, err := agent.With(change.Settings)
	return err != nil || agent.Mode.AtLeast(wanted.Mode)
}

// changeSettings applies changes to an agent's settings. It also records a change to the default agent, so that the next start makes it again.
func changeSettings(tx *store.Tx, agent store.Agent, changes settings.Changes) (settings.Agent, error) {
	if len(changes) == 0 {
		return agent.AgentSettings, nil
	}
	var sources store.DefaultSources
	if agent.Name == store.DefaultAgent {
		sources = tx.DefaultSources()
	}
	wanted, err := agent.With(sources.All().Under(changes))
	if err != nil {
		return wanted, gate.Errorf(gate.ErrInvalid, "%v", err)
	}
	if agent.Name != store.DefaultAgent {
		return wanted, nil
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		if asGiven, _ := wanted.With(settings.Changes{name: sources.All()[name]}); sources.Fixes(name) && !reflect.DeepEqual(asGiven, wanted) {
			return wanted, gate.Errorf(gate.ErrConflict, "the default agent's %s comes from %s; change or unset it there", name, sources.Source(name))
		}
	}
	sources.Changed = sources.Changed.Under(changes)
	tx.SetDefaultSources(sources)
	return wanted, nil
}

// setAgentPaused pauses or resumes an agent. It lets an admin's pause take the place of the owner's, and never the reverse.
func (a *Admin) setAgentPaused(tx *store.Tx, actor call.Person, agent store.Agent, paused bool) {
	pausedBy := store.PausedBy(agent.Name)
	switch {
	case paused && !agent.Paused:
		a.pauseAgent(tx, actor, agent, "")
		pausedBy.Put(tx, actor, 0)
	case paused && actor != agent.Owner && agent.Owner != "" && pausedBy.Get(tx) == agent.Owner:
		a.pauseAgent(tx, actor, agent, "only an admin may now resume it")
	case !paused && agent.Paused:
		agent.Paused = false
		tx.PutAgent(agent)
		pausedBy.Drop(tx)
		tx.Audit(agentEvent(audit.AgentResumed, audit.Warn, actor, agent, ""))
	}
}

// pauseAgent makes a pause that only an admin can lift.
func (a *Admin) pauseAgent(tx *store.Tx, actor call.Person, agent store.Agent, reason string) {
	agent.Paused = true
	tx.PutAgent(agent)
	store.PausedBy(agent.Name).Drop(tx)
	tx.Audit(agentEvent(audit.AgentPaused, audit.Warn, actor, agent, reason))
	gate.RecordRevoked(tx, tx.DeleteOneUseGrants(agent.Name), actor, "its agent was paused")
	a.Gate.Recheck(tx, tx.OpenRequests(agent.Name))
}

// Outdated reports whether an open request could be allowed in a way that its agent's new settings rule out.
func Outdated(r store.Request, old, agent settings.Agent) bool {
	// The modes between these two differ only in which calls reach a person.
	stricterMode := !agent.Mode.AtLeast(r.Terms.Mode) && (agent.Mode == call.ModePlan || r.Terms.Mode == call.ModeBypass)
	// An owner may answer, or be kept from allowing.
	otherOwner := old.Owner != agent.Owner && (old.Owner != "" || r.Terms.Panel.NamedOnly())
	return stricterMode || otherOwner || agent.Quorum > old.Quorum || !old.Approvers.Within(agent.Approvers) ||
		old.SelfApproval.On() && !agent.SelfApproval.On() ||
		r.Terms.Keyboard && !agent.Keyboard || agent.RequireRequester && r.Call.Requester == ""
}
