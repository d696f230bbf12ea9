package roles

import (
	"testing"

	"github.com/elfbot/elfbot/call"
)

func TestWhoMayAnswer(t *testing.T) {
	const requester, owner, other, elsewhere = call.Person("telegram:1"), call.Person("telegram:2"), call.Person("telegram:3"), call.Person("discord:4")
	one := func(a Approvers) Panel { return Panel{Approvers: a, Quorum: 1, Owner: owner, Requester: requester} }
	two := func(a Approvers) Panel { return Panel{Approvers: a, Quorum: 2, Owner: owner, Requester: requester} }
	for name, c := range map[string]struct {
		panel                Panel
		who                  call.Person
		role                 Role
		deny, allow, session bool
	}{
		"an admin":                         {one(Requester), other, Admin, true, true, true},
		"the requester":                    {one(Requester), requester, Member, true, true, false},
		"the owner":                        {one(Requester), owner, Member, true, true, true},
		"another member":                   {one(Requester), other, Member, false, false, false},
		"a member, if members may":         {one(Members), other, Member, true, true, false},
		"the requester, if only admins":    {one(Admins), requester, Member, true, false, false},
		"a guest who asked":                {one(Members), requester, Guest, false, false, false},
		"a guest who owns":                 {one(Members), owner, Guest, false, false, false},
		"no role at all":                   {one(Members), other, "", false, false, false},
		"an admin in a quorum":             {two(Admins), other, Admin, true, true, false},
		"the requester in a quorum":        {two(Members), requester, Admin, true, false, false},
		"the requester, if a quorum of":    {two(Admins), requester, Member, true, false, false},
		"the admin token in a quorum":      {Panel{Quorum: 2}, call.AdminToken, Admin, true, false, false},
		"the other platform, in a quorum":  {two(Admins), elsewhere, Admin, true, false, false},
		"a member, with nobody requesting": {Panel{Approvers: Requester, Quorum: 1}, other, Member, false, false, false},
	} {
		who := Someone{Person: c.who, Role: c.role}
		got := [3]bool{c.panel.MayDeny(who), c.panel.MayAllow(who), c.panel.MayGive(call.AnswerSession, who)}
		if want := [3]bool{c.deny, c.allow, c.session}; got != want {
			t.Errorf("%s: deny, allow, session = %v, want %v", name, got, want)
		}
	}
}

func TestAQuorumIsCountedOnOnePlatform(t *testing.T) {
	panel := Panel{Quorum: 2}
	if panel.Met([]call.Person{"telegram:1", "discord:2"}) {
		t.Error("one id on each platform met a quorum of two")
	}
	if !panel.Met([]call.Person{"telegram:1", "discord:2", "discord:3"}) {
		t.Error("two people on Discord did not")
	}
}
