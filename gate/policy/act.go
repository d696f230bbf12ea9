package policy

import (
	"slices"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/forge"
)

// How the courier's acts are ruled on. They have a tool of their own, so no grant for one covers a shell call, or the reverse.

// isRoutine reports whether the call is an act that only refusals apply to: signing, or preparing to show a push.
func (a *Assessment) isRoutine() bool {
	act := a.Firewall.Act
	return act != nil && act.Kind == forge.Routine && !act.NewRemote && !act.Script
}

// onlyByPerson says why no mode, rule or grant covers an act; empty if one may.
func (a *Assessment) onlyByPerson(mode call.Mode) string {
	switch act := a.Firewall.Act; {
	case act == nil:
	case act.Script:
		return "A script asks for this, and no running command names it."
	case act.NewRemote && mode != call.ModeBypass:
		return "The remote is new to this project."
	}
	return ""
}

// takesGrant reports whether an act is one that the answer always may cover. It is true of any other call.
func (a *Assessment) takesGrant() bool {
	act := a.Firewall.Act
	return act == nil || act.Kind == forge.Look || act.Kind == forge.Propose
}

// offerForAct offers always, unless that is held already and the act asks only because of its branch.
func (a *Assessment) offerForAct(held []Grant) Offer {
	if a.heldAlways(held) >= 0 {
		return Offer{}
	}
	return Offer{Always: Grant{Kind: call.AnswerAlways, Digest: a.Digest()}}
}

// coversAct reports whether an allow rule covers an act. A rule for the shell does if it spells out git's or gh's
// subcommand, or is meant for outside the sandbox. A wider one was written for commands that could reach no forge.
func (c *coverage) coversAct(r rule) bool {
	switch {
	case r.tool.Name != "Bash":
		return r.all && r.names(c.Tool)
	case len(c.Commands) == 0:
		return false
	}
	return r.all && r.outside || !r.all && (r.outside || r.command.spellsOut(1)) && r.command.covers(c.Commands[0].Words, false)
}

// leftToCourier reports whether a rule matches a shell call only in commands that the courier will ask about, under the same rule.
func (a *Assessment) leftToCourier(r rule) bool {
	e, p := a.Firewall.Effects, r.command
	if !e.Courier || r.when != nil || len(p.parts) > 0 || len(p.words) == 0 || p.words[0] != "git" && p.words[0] != "gh" ||
		slices.ContainsFunc(e.Hazards, effect.Hazard.Conceals) {
		return false
	}
	// A pull does more than the fetch that is carried.
	others := slices.DeleteFunc(slices.Clone(e.Commands), func(c effect.Command) bool {
		verb, _ := forge.GitVerb(c.Words)
		return c.Carried && verb != "pull"
	})
	return p.touchesAny(others) == no && p.touchesAny(e.Commands) != no
}
