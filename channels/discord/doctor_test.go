package discord

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/bwmarrin/discordgo"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
	fake "github.com/elfbot/elfbot/testkit/fake/discord"
	"github.com/elfbot/elfbot/testkit/fake/stage"
)

func adapterFor(s *fake.Server, token string, mapped map[string]roles.Role) *Adapter {
	return New(Config{Token: secret.New(token), URL: s.URL, Roles: mapped, Services: channels.NewServices(channels.Config{Buckets: store.NewLocal(), Log: slog.New(slog.DiscardHandler)})})
}

func TestDoctorNamesEachFaultAndItsFix(t *testing.T) {
	s := fake.New(t, stage.Options{Deaf: true})
	fine, noFiles, mute := s.NewChannel(stage.Plain), s.NewChannel(stage.Plain), s.NewChannel(stage.Plain)
	s.Deny(noFiles, discordgo.PermissionAttachFiles)
	s.Deny(mute, discordgo.PermissionSendMessages)
	a := adapterFor(s, fake.Token, map[string]roles.Role{s.NewRole(): roles.Admin, "404": roles.Member})
	got := a.Doctor(t.Context(), []call.Chat{fine, noFiles, mute, s.NewThread(mute), {Platform: call.Discord, ID: "1"}, {Platform: call.Telegram, ID: "1"}})
	want := []string{"ok accepts", "warn intent is off", "ok every permission", "warn lacks Attach Files", "FAIL lacks Send Messages", "warn lacks Send Messages", "FAIL Unknown Channel", "FAIL role 404"}
	if len(got) != len(want) || s.Identifies() > 0 {
		t.Fatalf("got %+v, with %d connections", got, s.Identifies())
	}
	for i, f := range got {
		if level, words, _ := strings.Cut(want[i], " "); string(f.Level) != level || !strings.Contains(f.What, words) || (f.Fix == "") != (f.Level == doctor.OK) {
			t.Errorf("got %+v, want %s", f, want[i])
		}
	}
}

func TestWrongTokenIsNamedAndNotRetried(t *testing.T) {
	s := fake.New(t, stage.Options{})
	a := adapterFor(s, "not-the-token", nil)
	if got := a.Doctor(t.Context(), nil); len(got) != 1 || got[0].Level != doctor.Fail || !strings.Contains(got[0].Fix, "ELFBOT_DISCORD_TOKEN") {
		t.Errorf("got %+v", got)
	}
	if err := a.Listen(t.Context()); err == nil || !strings.Contains(err.Error(), "ELFBOT_DISCORD_TOKEN") || strings.Contains(err.Error(), "not-the-token") {
		t.Errorf("got %v", err)
	}
}

func TestInviteLinkNeedsOnlyTheCommonCalls(t *testing.T) {
	link, err := adapterFor(fake.New(t, stage.Options{Minimal: true}), fake.Token, nil).InviteLink(t.Context())
	if err != nil || !strings.Contains(link, "client_id="+fake.BotID+"&") {
		t.Errorf("got %q, %v", link, err)
	}
}

func TestHighestMappedRoleCountsAndAFailedLookupGivesNone(t *testing.T) {
	s := fake.New(t, stage.Options{})
	staff, leads := s.NewRole(), s.NewRole()
	a := adapterFor(s, fake.Token, map[string]roles.Role{staff: roles.Member, leads: roles.Admin})
	who := s.NewPerson()
	for want, held := range map[roles.Role][]string{roles.Guest: {s.NewRole()}, roles.Member: {staff}, roles.Admin: {leads, staff}} {
		s.SetRoles(who, held...)
		if got, err := a.RoleOf(t.Context(), who); got != want || err != nil {
			t.Errorf("got %s, %v, want %s", got, err, want)
		}
	}
	s.SetRoles(who, leads)
	s.Fail(stage.Other, stage.Refused)
	if got, err := a.RoleOf(t.Context(), who); got != roles.Guest || err == nil {
		t.Errorf("a failed lookup gives %s, %v", got, err)
	}
}
