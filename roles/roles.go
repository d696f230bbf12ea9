// Package roles says who may do what. It does no I/O and denies by default.
package roles

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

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

// Someone is a person, with all that decides what they may answer.
type Someone struct {
	Person call.Person
	Role   Role
	Holds  []string // the ids of those of their Discord roles that some group names
}

// Approvers says which people may answer, beside admins: one of the choices below, or the name of a group.
type Approvers string

// The choices, from strict to loose.
const (
	Admins    Approvers = "admins"
	Requester Approvers = "requester"
	Members   Approvers = "members"
)

// ParseApprovers reads one of the choices, or a group's name. Whether that group exists is for the policy to say.
func ParseApprovers(s string) (Approvers, error) {
	name := strings.ToLower(strings.TrimSpace(s))
	odd := func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("._-", c)
	}
	if name == "" || len(name) > 64 || strings.ContainsFunc(name, odd) {
		return "", fmt.Errorf("%.40q is not one of requester, admins, members, nor a group's name of letters, digits, dots and dashes", s)
	}
	return Approvers(name), nil
}

// IsGroup reports whether a names a group.
func (a Approvers) IsGroup() bool {
	return !slices.Contains([]Approvers{"", Admins, Requester, Members}, a)
}

// Within reports whether other surely admits everyone whom a does.
func (a Approvers) Within(other Approvers) bool { return a == other || a == Admins || other == Members }

// And is the widest choice that is within both.
func (a Approvers) And(other Approvers) Approvers {
	switch {
	case a.Within(other):
		return a
	case other.Within(a):
		return other
	}
	return Admins
}

// Group is named people, and the holders of some Discord roles. It gives nobody a role.
type Group struct {
	Name   string        `json:"name"`
	People []call.Person `json:"people,omitempty"`
	Roles  []string      `json:"roles,omitempty"`
}

// Has reports whether someone is in the group.
func (g Group) Has(who Someone) bool {
	return slices.Contains(g.People, who.Person) || slices.ContainsFunc(who.Holds, func(id string) bool { return slices.Contains(g.Roles, id) })
}
