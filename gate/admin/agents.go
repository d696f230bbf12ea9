package admin

import (
	"context"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/webhook"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
)

var agentName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9._-]{1,64}$`) })

// Secrets is what an admin is shown once about an agent.
type Secrets struct {
	Token         string `json:"token"`
	WebhookSecret string `json:"webhook_secret,omitempty" doc:"The key that signs its webhook's calls."`
}

// AddAgent stores a new agent.
func (a *Admin) AddAgent(ctx context.Context, actor call.Person, name string, changes settings.Changes) (secrets Secrets, err error) {
	secrets.Token = gate.NewToken()
	agent := store.Agent{Name: cleanName(name), TokenHash: gate.HashToken(secrets.Token)}
	if !agentName().MatchString(agent.Name) || strings.Trim(agent.Name, ".") == "" {
		return Secrets{}, gate.Errorf(gate.ErrInvalid, `"name" must be 1 to 64 letters, digits, dots, dashes or underscores, such as ci`)
	}
	if agent.AgentSettings, err = agent.With(changes); err != nil {
		return Secrets{}, gate.Errorf(gate.ErrInvalid, "%v", err)
	}
	if err := a.Gate.CheckApprovers(agent.Approvers); err != nil {
		return Secrets{}, gate.Errorf(gate.ErrInvalid, `"approvers": %v`, err)
	}
	err = a.Do(ctx, actor, "add an agent", func(tx *store.Tx) error {
		if tx.Roster().Agent(agent.Name) != nil {
			return gate.Errorf(gate.ErrConflict, "there is already an agent named %s; change it with `elfbot agents set`, or rotate its token", agent.Name)
		}
		a.PutAgent(tx, actor, agent)
		if stored := tx.Roster().Agent(agent.Name); stored != nil {
			secrets.WebhookSecret = stored.WebhookSecret
		}
		return nil
	})
	return secrets, err
}

// RotateAgent replaces an agent's token, and cancels the requests made with the old one.
func (a *Admin) RotateAgent(ctx context.Context, actor call.Person, name string) (token string, err error) {
	token = gate.NewToken()
	var isDefault bool
	err = a.withAgent(ctx, actor, "rotate a token", name, func(tx *store.Tx, agent store.Agent) error {
		isDefault = agent.Name == store.DefaultAgent
		if isDefault && store.DefaultTokenFixed.Get(tx) {
			return gate.Errorf(gate.ErrConflict, "the default agent's token comes from ELFBOT_AGENT_TOKEN; change that and restart")
		}
		agent.TokenHash = gate.HashToken(token)
		a.PutAgent(tx, actor, agent)
		return nil
	})
	if err == nil && isDefault {
		// The rotation stands either way, and the caller must still get the token.
		if err := a.KeepToken(token); err != nil {
			a.Log.Error("storing the default agent's new token", "error", err)
		}
	}
	return token, err
}

// RemoveAgent removes an agent with its grants, and cancels its open requests.
func (a *Admin) RemoveAgent(ctx context.Context, actor call.Person, name string, conditions ...Condition) error {
	return a.withAgent(ctx, actor, "remove an agent", name, func(tx *store.Tx, agent store.Agent) error {
		if agent.Name == store.DefaultAgent {
			return gate.Errorf(gate.ErrConflict, "the default agent comes from the settings and cannot be removed; rotate its token instead")
		}
		tx.DeleteAgent(agent.Name)
		store.PausedBy(agent.Name).Drop(tx)
		tx.Audit(agentEvent(audit.AgentRemoved, audit.Info, actor, agent, agent.Describe()))
		gate.RecordRevoked(tx, tx.DeleteGrantsTo(agent.Name), actor, "its agent was removed")
		a.Gate.Cancel(tx, tx.OpenRequests(agent.Name), "The agent was removed.")
		return nil
	}, conditions...)
}

func cleanName(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func findAgent(roster *store.Roster, name string, conditions ...Condition) (store.Agent, error) {
	agent := roster.Agent(cleanName(name))
	if agent == nil {
		return store.Agent{}, gate.Errorf(gate.ErrNotFound, "there is no agent named %.64q; `elfbot agents` lists them", name)
	}
	return *agent, check(roster, conditions)
}

func (a *Admin) withAgent(ctx context.Context, actor call.Person, action, name string, work func(*store.Tx, store.Agent) error, conditions ...Condition) error {
	return a.Do(ctx, actor, action, func(tx *store.Tx) error {
		agent, err := findAgent(tx.Roster(), name, conditions...)
		if err != nil {
			return err
		}
		return work(tx, agent)
	})
}

// PutAgent stores an agent with no check of the actor, and cancels its open requests if they were made on terms that no longer hold.
func (a *Admin) PutAgent(tx *store.Tx, actor call.Person, agent store.Agent) {
	agent.Chats = append([]call.Chat{}, agent.Chats...) // as it will read back, for the comparison
	old := tx.Roster().Agent(agent.Name)
	switch {
	case old != nil && old.Webhook == agent.Webhook:
		agent.WebhookSecret = old.WebhookSecret
	case agent.Webhook == "":
		agent.WebhookSecret = ""
		tx.ResetWebhooks(agent)
	default:
		agent.WebhookSecret = webhook.NewSecret()
		tx.ResetWebhooks(agent)
	}
	if old != nil && reflect.DeepEqual(*old, agent) {
		return
	}
	tx.PutAgent(agent)
	switch {
	case old == nil:
		tx.Audit(agentEvent(audit.AgentCreated, audit.Info, actor, agent, agent.Describe()))
	case old.TokenHash != agent.TokenHash:
		tx.Audit(agentEvent(audit.TokenRotated, audit.Info, actor, agent, agent.Describe()))
		a.Gate.Cancel(tx, tx.OpenRequests(agent.Name), "The agent's token was replaced.")
	default:
		tx.Audit(agentEvent(audit.AgentChanged, audit.Info, actor, agent, agent.DescribeChange(old.AgentSettings)))
		stale := slices.DeleteFunc(tx.OpenRequests(agent.Name), func(r store.Request) bool { return !Outdated(r, old.AgentSettings, agent.AgentSettings) })
		a.Gate.Cancel(tx, stale, "The agent's settings became stricter. Ask again.")
	}
}

func agentEvent(kind audit.Kind, severity audit.Severity, actor call.Person, agent store.Agent, reason string) audit.Event {
	e := audit.Change(kind, severity, actor, audit.Detail{Mode: agent.Mode, Person: agent.Owner, Reason: reason})
	e.Agent = agent.Name
	return e
}
