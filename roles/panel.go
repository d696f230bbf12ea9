package roles

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/elfbot/elfbot/call"
)

// MaxQuorum is the most people that a request can need.
const MaxQuorum = 20

// Panel is who may answer one request, and how many must agree.
type Panel struct {
	Approvers Approvers   `json:"approvers"`
	Groups    []Group     `json:"groups,omitempty"` // a member must also be in each of these, unless they are the Owner
	Quorum    int         `json:"quorum"`
	Owner     call.Person `json:"owner,omitempty"`     // empty: the agent has none, or a rule leaves them out
	Requester call.Person `json:"requester,omitempty"` // empty: the request names nobody
	Asker     call.Person `json:"asker,omitempty"`     // the requester, or else the agent's owner; they have no vote in a quorum

	NoSelfApproval bool        `json:"no_self_approval,omitzero"` // neither the Asker nor AgentOwner may allow
	AgentOwner     call.Person `json:"agent_owner,omitempty"`     // set even where Owner is not
}

// And is the panel of those who are on both.
func (p Panel) And(other Panel) Panel {
	p.Approvers, p.Quorum, p.NoSelfApproval = p.Approvers.And(other.Approvers), max(p.Quorum, other.Quorum), p.NoSelfApproval || other.NoSelfApproval
	if other.Owner != p.Owner {
		p.Owner = ""
	}
	for _, group := range other.Groups {
		p = p.KeptTo(group)
	}
	return p
}

// KeptTo leaves out the members who are not in the group.
func (p Panel) KeptTo(group Group) Panel {
	if !slices.ContainsFunc(p.Groups, func(g Group) bool { return reflect.DeepEqual(g, group) }) {
		p.Groups = append(slices.Clip(p.Groups), group)
	}
	return p
}

// GroupNames lists the panel's groups, each once.
func (p Panel) GroupNames() (names []string) {
	for _, group := range p.Groups {
		names = append(names, group.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// GroupRoles lists the Discord roles that the panel's groups name.
func (p Panel) GroupRoles() (ids []string) {
	for _, group := range p.Groups {
		ids = append(ids, group.Roles...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// InGroups reports whether someone is in every one of the panel's groups.
func (p Panel) InGroups(who Someone) bool {
	return !slices.ContainsFunc(p.Groups, func(g Group) bool { return !g.Has(who) })
}

// NamedOnly reports whether it matters exactly who says yes, so that no grant, late yes or keyboard can stand for them.
func (p Panel) NamedOnly() bool { return p.Quorum > 1 || p.NoSelfApproval }

// Seats reports whether the request is for this person to answer.
func (p Panel) Seats(who Someone) bool {
	if who.Role != Member {
		return who.Role == Admin
	}
	return who.Person == p.Owner || (p.Approvers == Members || p.Approvers == Requester && who.Person == p.Requester) && p.InGroups(who)
}

// MayDeny reports whether the person's refusal ends the request. Whoever asked may always call it off.
func (p Panel) MayDeny(who Someone) bool {
	return p.Seats(who) || who.Role == Member && who.Person == p.asker()
}

// MayAllow reports whether the person's consent counts.
func (p Panel) MayAllow(who Someone) bool {
	if !p.NamedOnly() {
		return p.Seats(who)
	}
	// An id on the other platform could be the asker's own second account.
	sameSide := p.asker() == "" || who.Person.Platform() == p.asker().Platform()
	self := who.Person == p.asker() || p.NoSelfApproval && who.Person == p.AgentOwner
	return p.Seats(who) && !who.Person.Operator() && !self && sameSide
}

// asker is Asker, also for a panel that was stored without one.
func (p Panel) asker() call.Person { return cmp.Or(p.Asker, p.Requester, p.Owner) }

// MayGive reports whether the person may give that answer. A pattern or a whole session takes an admin or the owner.
func (p Panel) MayGive(answer call.Answer, who Someone) bool {
	switch answer {
	case call.AnswerDeny:
		return p.MayDeny(who)
	case call.AnswerSession, call.AnswerPattern:
		return !p.NamedOnly() && p.MayAllow(who) && (who.Role == Admin || who.Person == p.Owner)
	default:
		return p.MayAllow(who)
	}
}

// Met reports whether these entitled people are enough.
func (p Panel) Met(people []call.Person) bool { return Agreed(people) >= max(p.Quorum, 1) }

// Agreed is how many of these people count together. One person may hold an
// id on each platform, so platforms are counted apart.
func Agreed(people []call.Person) (most int) {
	count := map[call.Platform]int{}
	for _, who := range people {
		count[who.Platform()]++
		most = max(most, count[who.Platform()])
	}
	return most
}
