package channels

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// agentsFor lists the agents that someone may manage: all for an admin, and a member's own.
func agentsFor(roster *store.Roster, who call.Person) []store.Agent {
	switch roster.RoleOf(who) {
	case roles.Admin:
		return slices.Clone(roster.Agents)
	case roles.Member:
		return roster.AgentsOf(who)
	default:
		return nil
	}
}

func (x invocation) agents(ctx context.Context, _ []string) (Response, error) {
	roster, err := x.memberMayList(ctx, "list agents")
	if err != nil {
		return Response{}, err
	}
	all := agentsFor(roster, x.From)
	var lines []Text
	for _, agent := range all {
		if x.showsAgent(agent) {
			lines = append(lines, join(" · ", code(agent.Name, uncut), x.locale.agentState(agent)))
		}
	}
	if len(lines) < len(all) {
		lines = append(lines, x.locale.say("rest_in_private"))
	}
	if roster.Paused {
		lines = slices.Insert(lines, 0, x.locale.say("paused").bold())
	}
	return x.listOr("no_agents", lines)
}

func (l locale) agentState(agent store.Agent) Text {
	state := l.say("in_mode", l.mode(agent.Mode))
	if agent.Paused {
		state = join(" · ", state, l.say("is_paused").bold())
	}
	if agent.Owner != "" {
		state = join(" · ", state, l.say("owner", person(Name, agent.Owner)))
	}
	return state
}

// mode names a mode, with what the settings call it if that differs.
func (l locale) mode(mode call.Mode) Text {
	name := nameOf(l, modeNames, mode)
	if name.String() == string(mode) {
		return name
	}
	return plain(name.String() + " (" + string(mode) + ")")
}

func modeChoices() (names []string) {
	for _, mode := range call.Modes {
		names = append(names, string(mode))
	}
	return names
}

func (x invocation) mode(ctx context.Context, args []string) (Response, error) {
	if len(args) < 2 {
		return Response{}, errUsage
	}
	agent, err := x.Admin.ChangeAgent(ctx, x.From, args[0], admin.AgentChange{Settings: settings.Changes{"mode": byName(modeNames, strings.Join(args[1:], " "))}})
	switch {
	case errors.Is(err, gate.ErrInvalid):
		return Response{}, errUsage
	case errors.Is(err, gate.ErrConflict):
		return x.tell("mode_fixed", code(settings.Variable("mode"), uncut))
	case errors.Is(err, gate.ErrNotFound):
		return x.tell("not_found", code(args[0], subjectLimit))
	}
	return x.doneToAgent(err, x.locale.say("mode_set", code(agent.Name, uncut), x.locale.mode(agent.Mode)))
}

// doneToAgent is done for a change that an agent's owner might have been entitled to.
func (x invocation) doneToAgent(err error, lines ...Text) (Response, error) {
	if errors.Is(err, gate.ErrNotEntitled) {
		lines, err = []Text{x.locale.say("admins_only"), x.locale.say("owners_may", code("/pause "+x.locale.say("arg_agent").String(), uncut))}, nil
	}
	return x.list(lines), err
}

func (x invocation) pause(ctx context.Context, args []string) (Response, error) {
	var unknown Text
	if len(args) == 1 {
		err := x.Admin.SetAgentPaused(ctx, x.From, args[0], true)
		if !errors.Is(err, gate.ErrNotFound) {
			return x.doneToAgent(err, x.agentPaused(args[0]))
		}
		unknown = x.locale.say("not_found", code(args[0], subjectLimit))
	}
	// "/pause now!" names no agent, and must not leave everything running.
	return x.doneToAgent(x.Admin.SetPaused(ctx, x.From, true), unknown, x.locale.say("paused"))
}

func (x invocation) agentPaused(name string) Text {
	return x.locale.say("agent_paused", code(name, subjectLimit), code("/resume "+name, subjectLimit))
}

// resume also says what still keeps agents from working, since the two kinds of pause are lifted apart.
func (x invocation) resume(ctx context.Context, args []string) (Response, error) {
	lines := []Text{x.locale.say("resumed")}
	if len(args) > 0 {
		err := x.Admin.SetAgentPaused(ctx, x.From, strings.Join(args, " "), false)
		if x.DB.Roster().Paused {
			lines = append(lines, x.locale.say("still_paused"))
		}
		return x.doneToAgent(err, lines...)
	}
	err := x.Admin.SetPaused(ctx, x.From, false)
	for _, agent := range x.DB.Roster().Agents {
		if agent.Paused && x.showsAgent(agent) {
			lines = append(lines, x.agentPaused(agent.Name))
		}
	}
	return x.doneToAgent(err, lines...)
}

// showsAgent reports whether an agent belongs in the response. One with no chats of its own asks in everyone's.
func (x invocation) showsAgent(agent store.Agent) bool {
	return len(agent.Chats) == 0 || slices.ContainsFunc(agent.Chats, func(c call.Chat) bool { return x.shows(c.Channel().String()) })
}
