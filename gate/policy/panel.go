package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/firewall/effect"
)

// groups is the section of that name in elfbot.yaml.
type groups map[roles.Approvers]roles.Group

// rolePrefixes start a Discord role among a group's members. The last is how Discord writes a mention of one.
var rolePrefixes = []string{"discord-role:", "discord_role:", "discord:role:", "<@&"}

func (l *loader) readGroups(node *yaml.Node) groups {
	all := groups{}
	l.pairs(node, func(key, members *yaml.Node) {
		name, err := roles.ParseApprovers(l.text(key))
		if err == nil && !name.IsGroup() {
			err = errors.New("it has a meaning already; choose another name")
		}
		if err != nil {
			l.fail(key, fmt.Errorf("group %.40q: %w", key.Value, err))
		}
		group := roles.Group{Name: string(name)}
		for _, item := range items(members) {
			l.addMember(&group, item)
		}
		all[name] = group
	})
	return all
}

func (l *loader) addMember(group *roles.Group, node *yaml.Node) {
	if node.Kind == yaml.MappingNode && len(node.Content) == 2 { // written with a space, as "discord: 42"
		node = &yaml.Node{Kind: yaml.ScalarNode, Value: node.Content[0].Value + ":" + node.Content[1].Value, Line: node.Line}
	}
	text, isRole := strings.ToLower(l.text(node)), false
	for _, prefix := range rolePrefixes {
		if id, found := strings.CutPrefix(text, prefix); found {
			text, isRole = string(call.Discord)+":"+strings.TrimSuffix(id, ">"), true
		}
	}
	switch who, err := call.ParsePerson(text); {
	case err != nil:
		l.fail(node, fmt.Errorf("%.40q is not a group's member; write telegram:ID, discord:ID or discord-role:ID, with the numeric id", node.Value))
	case isRole:
		group.Roles = append(group.Roles, who.ID())
	default:
		group.People = append(group.People, who)
	}
}

// check refuses approvers that name no group of these.
func (g groups) check(approvers roles.Approvers) error {
	if _, known := g[approvers]; known || !approvers.IsGroup() {
		return nil
	}
	choices := []string{string(roles.Requester), string(roles.Admins), string(roles.Members)}
	for _, name := range slices.Sorted(maps.Keys(g)) {
		choices = append(choices, string(name))
	}
	return fmt.Errorf("%.40q is not one of %s; a group must be listed under groups in elfbot.yaml", approvers, strings.Join(choices, ", "))
}

// get gives a group that has been removed as one with nobody in it.
func (g groups) get(name roles.Approvers) roles.Group {
	group := g[name]
	group.Name = string(name)
	return group
}

// resolve turns an agent's approvers, if they name a group, into the members who are in it.
func (g groups) resolve(panel roles.Panel) roles.Panel {
	if name := panel.Approvers; name.IsGroup() {
		panel.Approvers = roles.Members
		return panel.KeptTo(g.get(name))
	}
	return panel
}

// tighten applies to a panel all that an ask rule takes away.
func (g groups) tighten(panel roles.Panel, r rule) roles.Panel {
	panel.Quorum, panel.NoSelfApproval = max(panel.Quorum, r.quorum), panel.NoSelfApproval || r.noSelfApproval
	switch {
	case r.approvers.IsGroup():
		panel = panel.KeptTo(g.get(r.approvers))
	case r.approvers != "":
		panel.Approvers = panel.Approvers.And(r.approvers)
	}
	if r.approvers == roles.Admins || r.approvers.IsGroup() {
		panel.Owner = ""
	}
	return panel
}

// CheckApprovers refuses an agent's approvers if they name a group that the policy lacks.
func (p *Policy) CheckApprovers(approvers roles.Approvers) error { return p.groups.check(approvers) }

// AgentPanel is an agent's own panel, with its group looked up.
func (p *Policy) AgentPanel(base roles.Panel) roles.Panel { return p.groups.resolve(base) }

// GroupRoles lists the Discord roles that the groups name.
func (p *Policy) GroupRoles() []string {
	return roles.Panel{Groups: slices.Collect(maps.Values(p.groups))}.GroupRoles()
}

// RulePanels gives, by their text, the panel that each of an agent's ask rules would have for a call that it alone covers.
// It leaves out the rules that say nothing of who answers.
func (p *Policy) RulePanels(agent string, base roles.Panel) map[string]roles.Panel {
	set, own := p.agents[call.Fold(agent)]
	if !own {
		set = p.shared
	}
	for _, project := range p.projects {
		set = set.with(project.rules)
	}
	panels := map[string]roles.Panel{}
	for _, r := range set.ask {
		panel := p.groups.tighten(p.groups.resolve(base), r)
		if r.widens() && base.Approvers != roles.Admins {
			panel.Approvers = roles.Members
		}
		if r.approvers != "" || r.quorum > 1 || r.noSelfApproval {
			panels[r.text] = panel
		}
	}
	return panels
}

// widens reports whether an ask rule names members who could not otherwise answer.
func (r rule) widens() bool { return r.approvers == roles.Members || r.approvers.IsGroup() }

// Panel applies the matching ask rules to the agent's own panel. The strictest terms win, and a member must be in every group.
func (a *Assessment) Panel(base roles.Panel) roles.Panel {
	panel := a.groups.resolve(base)
	for _, r := range a.asks {
		panel = a.groups.tighten(panel, r)
	}
	if base.Approvers != roles.Admins && a.widened() {
		panel.Approvers = roles.Members
	}
	return panel
}

// widened reports whether the ask rules let members other than the requester answer. Those that name
// them must cover the whole call, and no rule may want fewer people or be unable to tell.
func (a *Assessment) widened() bool {
	widening := slices.DeleteFunc(slices.Clone(a.asks), func(r rule) bool { return !r.widens() })
	if len(widening) == 0 || slices.ContainsFunc(a.asks, func(r rule) bool { return r.unsure || r.approvers != "" && !r.widens() }) {
		return false
	}
	if !slices.ContainsFunc(widening, func(r rule) bool { return r.approvers.IsGroup() }) {
		_, whole := a.cover("", widening, false)
		return whole && len(widening) == len(a.asks)
	}
	// A group is people chosen for this, so they may answer a flagged call too, unless some of it is hidden.
	c := &coverage{Assessment: a, Effects: a.Firewall.Effects, rules: widening}
	return !a.leaving && !slices.ContainsFunc(c.Hazards, effect.Hazard.Conceals) && c.whole()
}
