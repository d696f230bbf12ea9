package policy

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// matches reports whether an ask or deny rule matches the call, its condition included.
func (a *Assessment) matches(r rule) certainty {
	match := a.touches(r)
	if match == no {
		return no
	}
	return min(match, r.when.holds(a.req.Input))
}

// touches reports whether an ask or deny rule matches any part of the call.
// Rules about commands, paths and hosts match the effects, whichever tool has them.
func (a *Assessment) touches(r rule) (surest certainty) {
	e, named := a.Firewall.Effects, call.LookupTool(a.req.Tool) // its name counts, whatever the call's shape
	switch {
	case r.all:
		return sure(r.names(a.Tool) || r.names(named) || r.tool.Name == "Bash" && (named.Kind == call.Shell || a.req.IsAct()))
	case r.tool.Kind == call.Shell:
		if named.Kind == call.Shell && wildcard(r.command.text, strings.TrimSpace(a.req.Command())) {
			return yes
		}
		surest = r.command.touchesAny(e.Commands)
		if a.Firewall.Verdict == firewall.Flag && slices.ContainsFunc(e.Hazards, func(h effect.Hazard) bool { return h.Conceals() }) {
			surest = max(surest, maybe)
		}
	case r.domain != "":
		for _, u := range e.URLs {
			if host := place.Host(u); host == "" {
				surest = max(surest, maybe)
			} else if wildcard(r.domain, host) || strings.HasSuffix(host, "."+r.domain) {
				return yes
			}
		}
	case r.subject != "":
		return sure(r.names(named) && r.namesSubject(a.req, func(pattern, text string) bool { return wildcard(call.Fold(pattern), call.Fold(text)) }))
	default:
		for _, access := range e.Accesses {
			surest = max(surest, r.touchesPath(e.Machine, access))
		}
	}
	return surest
}

func sure(matches bool) certainty {
	if matches {
		return yes
	}
	return no
}

func (r rule) touchesPath(machine *place.Machine, a effect.Access) certainty {
	concerned := a.Op >= effect.List && a.Op != effect.Write && a.Op != effect.Delete || a.Op == effect.Write && !a.Redirect
	switch r.tool.Kind {
	case call.EditFile:
		concerned = a.Op.Changes()
	case call.DeleteFile:
		concerned = a.Op == effect.Delete
	}
	switch {
	case !concerned && a.Op != effect.Name:
		return no
	case r.path.Touches(machine, a.Path):
		// A program that is only handed the path may or may not change it.
		return max(sure(concerned), maybe)
	case concerned && a.MayReach(machine, r.path):
		return maybe
	}
	return no
}
