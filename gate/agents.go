package gate

import (
	"context"
	"reflect"
	"regexp"
	"strings"
	"sync"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
)

// Agents lists the agents.
func (g *Gate) Agents(ctx context.Context) ([]store.Agent, error) {
	roster, err := g.db.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	return roster.Agents, nil
}

// Profile is what an agent may know about itself.
func (g *Gate) Profile(caller Caller) (call.Profile, error) {
	agent := g.db.Roster().AgentByToken(caller.hash)
	if agent == nil {
		return call.Profile{}, ErrBadToken
	}
	return call.Profile{Name: agent.Name, Mode: agent.Mode, Timeout: int(agent.Timeout)}, nil
}

var agentName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9._-]{1,64}$`) })

// AddAgent stores a new agent and returns its token, which cannot be shown again.
func (g *Gate) AddAgent(ctx context.Context, actor call.Person, name string, changes settings.Changes) (token string, err error) {
	token = NewToken()
	agent := store.Agent{Name: strings.ToLower(strings.TrimSpace(name)), TokenHash: HashToken(token)}
	if !agentName().MatchString(agent.Name) || strings.Trim(agent.Name, ".") == "" {
		return "", refuse(ErrInvalid, `"name" must be 1 to 64 letters, digits, dots, dashes or underscores, such as ci`)
	}
	if agent.AgentSettings, err = agent.With(changes); err != nil {
		return "", refuse(ErrInvalid, "%v", err)
	}
	return token, g.asAdmin(ctx, actor, "add an agent", func(tx *store.Tx) error {
		if tx.Roster().Agent(agent.Name) != nil {
			return refuse(ErrConflict, "there is already an agent named %s; rotate its token, or remove it first", agent.Name)
		}
		g.putAgent(tx, actor, agent)
		return nil
	})
}

// RotateAgent replaces an agent's token, and cancels the requests made with the old one.
func (g *Gate) RotateAgent(ctx context.Context, actor call.Person, name string) (token string, err error) {
	token = NewToken()
	var isDefault bool
	err = g.withAgent(ctx, actor, "rotate a token", name, func(tx *store.Tx, agent store.Agent) error {
		if isDefault = agent.Name == store.DefaultAgent; isDefault && tx.Note(fixedTokenNote) != "" {
			return refuse(ErrConflict, "the default agent's token comes from ELFBOT_AGENT_TOKEN; change that and restart")
		}
		agent.TokenHash = HashToken(token)
		g.putAgent(tx, actor, agent)
		return nil
	})
	if err == nil && isDefault {
		// The rotation stands either way, and the caller must still get the token.
		if err := g.cfg.StoreRotate(token); err != nil {
			g.log.Error("storing the default agent's new token", "error", err)
		}
	}
	return token, err
}

// RemoveAgent removes an agent with its grants, and cancels its open requests.
func (g *Gate) RemoveAgent(ctx context.Context, actor call.Person, name string) error {
	return g.withAgent(ctx, actor, "remove an agent", name, func(tx *store.Tx, agent store.Agent) error {
		if agent.Name == store.DefaultAgent {
			return refuse(ErrConflict, "the default agent comes from the settings and cannot be removed; rotate its token instead")
		}
		tx.DeleteAgent(agent.Name)
		tx.Audit(agentEvent(audit.AgentRemoved, actor, agent))
		auditRevoked(tx, tx.DeleteGrantsTo(agent.Name), actor, "its agent was removed")
		g.cancelOpen(tx, agent.Name, "The agent was removed.")
		return nil
	})
}

// SetAgentPaused pauses or resumes one agent. A pause denies its open requests too.
func (g *Gate) SetAgentPaused(ctx context.Context, actor call.Person, name string, paused bool) error {
	return g.withAgent(ctx, actor, "pause or resume an agent", name, func(tx *store.Tx, agent store.Agent) error {
		g.pauseAgent(tx, actor, agent, paused, "")
		return nil
	})
}

func (g *Gate) pauseAgent(tx *store.Tx, actor call.Person, agent store.Agent, paused bool, reason string) {
	if agent.Paused == paused {
		return
	}
	agent.Paused = paused
	tx.PutAgent(agent)
	event := change(audit.AgentResumed, audit.Warn, actor, audit.Detail{Person: agent.Owner, Reason: reason})
	event.Agent = agent.Name
	if paused {
		event.Event = audit.AgentPaused
	}
	tx.Audit(event)
	for _, r := range tx.OpenRequests(agent.Name) {
		g.endIfLapsed(tx, &r)
	}
}

func (g *Gate) withAgent(ctx context.Context, actor call.Person, action, name string, work func(*store.Tx, store.Agent) error) error {
	return g.asAdmin(ctx, actor, action, func(tx *store.Tx) error {
		agent := tx.Roster().Agent(strings.ToLower(strings.TrimSpace(name)))
		if agent == nil {
			return refuse(ErrNotFound, "there is no agent named %.64q; `elfbot agents` lists them", name)
		}
		return work(tx, *agent)
	})
}

// putAgent stores an agent, and cancels its open requests if they were made on terms that no longer hold.
func (g *Gate) putAgent(tx *store.Tx, actor call.Person, agent store.Agent) {
	agent.Chats = append([]call.Chat{}, agent.Chats...) // as it will read back, for the comparison
	old := tx.Roster().Agent(agent.Name)
	if old != nil && reflect.DeepEqual(*old, agent) {
		return
	}
	tx.PutAgent(agent)
	switch {
	case old == nil:
		tx.Audit(agentEvent(audit.AgentCreated, actor, agent))
	case old.TokenHash != agent.TokenHash:
		tx.Audit(agentEvent(audit.TokenRotated, actor, agent))
		g.cancelOpen(tx, agent.Name, "The agent's token was replaced.")
	default:
		tx.Audit(agentEvent(audit.AgentChanged, actor, agent))
		if agent.Quorum > old.Quorum || agent.Approvers.StricterThan(old.Approvers) || old.Owner != "" && old.Owner != agent.Owner ||
			agent.Mode == call.ModePlan && old.Mode != call.ModePlan {
			g.cancelOpen(tx, agent.Name, "The agent's settings became stricter. Ask again.")
		}
	}
}

func (g *Gate) cancelOpen(tx *store.Tx, agent, reason string) {
	for _, r := range tx.OpenRequests(agent) {
		g.end(tx, &r, cancelled(reason))
	}
}

func agentEvent(kind audit.Kind, actor call.Person, agent store.Agent) audit.Event {
	e := change(kind, audit.Info, actor, audit.Detail{
		Mode: agent.Mode, Person: agent.Owner,
		Reason: oneLine(agent.Describe(), 1000),
	})
	e.Agent = agent.Name
	return e
}
