// Package roles says who may do what. It does no I/O and denies by default.
package roles

import (
	"cmp"
	"slices"

	"github.com/elfbot/elfbot/call"
)

// Role is a person's standing. Someone unknown is a Guest.
type Role string

// The roles.
const (
	Guest  Role = "guest"
	Member Role = "member"
	Admin  Role = "admin"
)

var ranks = []Role{Guest, Member, Admin}

// Parse reads a role's name.
func Parse(s string) (Role, error) { return call.OneOf(s, Admin, Member, Guest) }

// AtLeast reports whether r may do all that other may.
func (r Role) AtLeast(other Role) bool { return slices.Index(ranks, r) >= slices.Index(ranks, other) }

// Approvers says which people may answer. Admins always may.
type Approvers string

// The choices, from strict to loose.
const (
	Admins    Approvers = "admins"
	Requester Approvers = "requester"
	Members   Approvers = "members"
)

var strictness = []Approvers{Admins, Requester, Members}

// ParseApprovers reads one of the choices.
func ParseApprovers(s string) (Approvers, error) { return call.OneOf(s, Requester, Admins, Members) }

// StricterThan reports whether a admits fewer people than other.
func (a Approvers) StricterThan(other Approvers) bool {
	return slices.Index(strictness, a) < slices.Index(strictness, other)
}

// MaxQuorum is the most people that a request can need.
const MaxQuorum = 20

// Panel is who may answer one request, and how many must agree.
type Panel struct {
	Approvers Approvers   `json:"approvers"`
	Quorum    int         `json:"quorum"`
	Owner     call.Person `json:"owner,omitempty"`     // empty: the agent has none, or a rule leaves them out
	Requester call.Person `json:"requester,omitempty"` // empty: the request names nobody
	Asker     call.Person `json:"asker,omitempty"`     // the requester, or else the agent's owner; they have no vote
}

// And is the panel of those who are on both.
func (p Panel) And(other Panel) Panel {
	if other.Approvers.StricterThan(p.Approvers) {
		p.Approvers = other.Approvers
	}
	if other.Owner != p.Owner {
		p.Owner = ""
	}
	p.Quorum = max(p.Quorum, other.Quorum)
	return p
}

// NamedOnly reports whether it matters exactly who says yes, so that no grant, late yes or keyboard can stand for them.
func (p Panel) NamedOnly() bool { return p.Quorum > 1 }

// MayDeny reports whether the person's refusal ends the request.
func (p Panel) MayDeny(who call.Person, role Role) bool {
	if role != Member {
		return role == Admin
	}
	// Under a quorum the asker has no vote, but may still call it off.
	return p.Approvers == Members || who == p.Owner || who == p.Requester && p.Approvers == Requester || who == p.asker() && p.Quorum > 1
}

// MayAllow reports whether the person's consent counts.
func (p Panel) MayAllow(who call.Person, role Role) bool {
	if !p.MayDeny(who, role) {
		return false
	}
	if p.Quorum <= 1 {
		return true
	}
	// An id on the other platform could be the asker's own second account.
	sameSide := p.asker() == "" || who.Platform() == p.asker().Platform()
	return !who.Operator() && who != p.asker() && sameSide
}

// asker also serves panels that were stored without one.
func (p Panel) asker() call.Person { return cmp.Or(p.Asker, p.Requester, p.Owner) }

// MayGrantSession reports whether the person may allow a tool or pattern for a whole session.
func (p Panel) MayGrantSession(who call.Person, role Role) bool {
	return p.Quorum <= 1 && p.MayAllow(who, role) && (role == Admin || who == p.Owner)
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
