package gate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/redact"
	"github.com/elfbot/elfbot/store"
)

// This file works out who could answer a request: in one chat, anywhere, or under a rule.

// entitled lists the known people on a platform whose consent would count.
func entitled(roster *store.Roster, panel roles.Panel, platform call.Platform) []call.Person {
	return peopleWho(candidates(roster, panel, platform, false), panel.MayAllow)
}

func peopleWho(all []roles.Someone, may func(roles.Someone) bool) (people []call.Person) {
	for _, who := range all {
		if may(who) {
			people = append(people, who.Person)
		}
	}
	return people
}

// candidates lists the people with a role on a platform. If hopeful, each is taken to hold the groups' Discord roles, which are known only once they act.
func candidates(roster *store.Roster, panel roles.Panel, platform call.Platform, hopeful bool) (all []roles.Someone) {
	for _, m := range roster.People {
		if who := roster.Someone(m.Person); m.Person.Platform() == platform {
			if hopeful && platform == call.Discord {
				who.Holds = panel.GroupRoles()
			}
			all = append(all, who)
		}
	}
	return all
}

// possible lists all who might answer on a platform. Where it maps roles, that includes as many unknown admins as it takes.
func possible(roster *store.Roster, panel roles.Panel, platform call.Platform, mapped bool) []roles.Someone {
	all := candidates(roster, panel, platform, true)
	if mapped {
		all = append(all, slices.Repeat([]roles.Someone{{Person: call.PersonOn(platform, "0"), Role: roles.Admin}}, max(panel.Quorum, 1))...)
	}
	return all
}

// withheld lists the answers that nobody in a chat could give. reader is the one person in a private chat, and empty for a shared one.
func (g *Gate) withheld(roster *store.Roster, panel roles.Panel, chat call.Chat, reader call.Person) (answers []call.Answer) {
	here := possible(roster, panel, chat.Platform, g.directory.Maps(chat.Platform))
	enough := panel.Met(peopleWho(here, panel.MayAllow))
	if m, known := roster.Member(reader); reader.Operator() || known && !m.Mapped || reader != "" && !g.directory.Maps(chat.Platform) {
		here, enough = []roles.Someone{{Person: reader, Role: roster.RoleOf(reader), Holds: panel.GroupRoles()}}, true
	}
	for _, answer := range []call.Answer{call.AnswerAllow, call.AnswerAlways, call.AnswerSession, call.AnswerPattern} {
		if !enough || !slices.ContainsFunc(here, func(who roles.Someone) bool { return panel.MayGive(answer, who) }) {
			answers = append(answers, answer)
		}
	}
	return answers
}

// unanswerable says why no answer could ever allow the request; empty if one could. A zero second chat means that it is not escalated.
func (g *Gate) unanswerable(roster *store.Roster, second, chat call.Chat, panel roles.Panel) string {
	if chat.Platform.Local() && !panel.NamedOnly() {
		return ""
	}
	if !chat.Platform.Local() && g.channels[chat.Platform] == nil {
		return NoBot(chat.Platform)
	}
	platforms := []call.Platform{chat.Platform, second.Platform}
	if chat.Platform.Local() {
		platforms = call.ChatPlatforms() // their admins can sign in to the page
	}
	most := 0
	for _, platform := range platforms {
		if g.channels[platform] != nil {
			most = max(most, len(peopleWho(possible(roster, panel, platform, g.directory.Maps(platform)), panel.MayAllow)))
		}
	}
	const named = "They must be named people on one platform (the asker's, if there is one), other than the asker: the requester, or else the agent's owner."
	switch {
	case most >= max(panel.Quorum, 1):
		return ""
	case panel.Quorum > 1:
		return fmt.Sprintf("The quorum of %d cannot be met in %s: only %d may agree. %s Give more people a role, or lower ELFBOT_QUORUM or the rule's quorum.",
			panel.Quorum, chat.Channel(), most, named)
	case panel.NoSelfApproval:
		return fmt.Sprintf("Nobody may allow this in %s, since self_approval is false. %s Give another approver a role.", chat.Channel(), named)
	}
	return fmt.Sprintf("Nobody may answer in %s: there is no admin on %s. Set ELFBOT_ADMINS, or run `elfbot roles set %[2]s:ID admin` or `elfbot pair`.", chat.Channel(), chat.Platform)
}

// panelOf is an agent's panel for a requester, before any group is looked up or any rule applies.
func panelOf(agent store.Agent, requester call.Person) roles.Panel {
	return roles.Panel{
		Approvers: agent.Approvers, Quorum: int(agent.Quorum), NoSelfApproval: !agent.SelfApproval.On(),
		Owner: agent.Owner, AgentOwner: agent.Owner, Requester: requester, Asker: cmp.Or(requester, agent.Owner),
	}
}

// Shortfalls says, a sentence each, which agents' and rules' terms the people in the roster could not meet. mapped is whether Discord gives roles.
func Shortfalls(p *policy.Policy, roster *store.Roster, mapped bool) (all []string) {
	for _, agent := range roster.Agents {
		base := panelOf(agent, "")
		panels := p.RulePanels(agent.Name, base)
		if base.NamedOnly() || base.Approvers.IsGroup() {
			panels[""] = p.AgentPanel(base)
		}
		for _, rule := range slices.Sorted(maps.Keys(panels)) {
			subject := "the settings of the agent " + agent.Name
			if rule != "" {
				subject = "the rule " + redact.Text(rule) + " for the agent " + agent.Name
			}
			all = append(all, shortfallsOf(roster, panels[rule], subject, mapped)...)
		}
	}
	return slices.Compact(all)
}

func shortfallsOf(roster *store.Roster, panel roles.Panel, subject string, mapped bool) (all []string) {
	var best []call.Person
	fromGroups := false
	for _, platform := range call.ChatPlatforms() {
		here := possible(roster, panel, platform, mapped && platform == call.Discord)
		if people := peopleWho(here, panel.MayAllow); len(people) > len(best) {
			best = people
		}
		// An admin is not taken to hold a group's Discord role: admins may answer anyway, so it would hide an empty group.
		fromGroups = fromGroups || slices.ContainsFunc(here, func(who roles.Someone) bool {
			if who.Role == roles.Admin {
				who.Holds = nil
			}
			return panel.Seats(who) && panel.InGroups(who)
		})
	}
	groups, need := strings.Join(panel.GroupNames(), " and "), max(panel.Quorum, 1)
	switch {
	case len(best) < need && (panel.NamedOnly() || groups != ""):
		all = append(all, fmt.Sprintf("Nobody could meet %s: it takes %d named on one platform, and %d may agree.", subject, need, len(best)))
	case len(best) == need && panel.NamedOnly() && !mapped:
		all = append(all, fmt.Sprintf("Nobody could meet %s when %s asks: it takes %d besides the asker.", subject, call.JoinPeople(best, " or "), need))
	}
	switch {
	case groups == "":
	case panel.Approvers == roles.Admins:
		all = append(all, fmt.Sprintf("Nobody in %s but admins could meet %s, since that agent's approvers are admins.", groups, subject))
	case !fromGroups && !mapped:
		all = append(all, fmt.Sprintf("Nobody in %s has a role, so only admins could meet %s.", groups, subject))
	}
	return all
}
