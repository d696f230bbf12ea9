package discord

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bwmarrin/discordgo"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/roles"
)

// rolesFor is how long it is believed that a server has certain roles. Who holds them is never kept.
const rolesFor = 5 * time.Minute

type role struct {
	ID          string `json:"id"`
	Permissions bits   `json:"permissions"`
	Tags        struct {
		Bot string `json:"bot_id"`
	} `json:"tags"`
}

// roleList is a server's roles as they were at one time.
type roleList struct {
	roles []role
	at    time.Time
}

type member struct {
	User  user     `json:"user"`
	Nick  string   `json:"nick"`
	Roles []string `json:"roles"`
}

// RoleOf gives the highest role that the person's server roles are mapped to.
func (a *Adapter) RoleOf(ctx context.Context, who call.Person) (roles.Role, error) {
	held, err := a.HeldRoles(ctx, who, slices.Collect(maps.Keys(a.roles)))
	best := roles.Guest
	for _, id := range held {
		if a.roles[id].AtLeast(best) {
			best = a.roles[id]
		}
	}
	return best, err
}

// HeldRoles lists, in order, which of these server roles someone holds.
func (a *Adapter) HeldRoles(ctx context.Context, who call.Person, among []string) (held []string, err error) {
	if who.Platform() != call.Discord || len(among) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, channels.Optional)
	defer cancel()
	guilds, err := a.guildsWith(ctx, among)
	if err != nil {
		return nil, fmt.Errorf("listing the bot's Discord servers: %w", err)
	}
	for _, id := range guilds {
		m, err := get[member](ctx, a, "guilds/"+id+"/members/"+who.ID())
		if gone(err) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("looking up the server roles of %s: %w", who, err)
		}
		// Everyone holds the role that has the server's id, and no member lists it.
		held = append(append(held, m.Roles...), id)
	}
	slices.Sort(held)
	return slices.DeleteFunc(held, func(id string) bool { return !slices.Contains(among, id) }), nil
}

// Reader is the other party of a direct conversation.
func (a *Adapter) Reader(_ context.Context, chat call.Chat) call.Person {
	if in, _ := a.channels.Get(chat.ID); in.Type == discordgo.ChannelTypeDM && len(in.Recipients) == 1 {
		return in.Recipients[0].person()
	}
	return ""
}

// Find asks Discord whether someone is in a channel's server, and not shut out of the channel.
func (a *Adapter) Find(ctx context.Context, chat call.Chat, who call.Person) (gate.Presence, error) {
	chat, _ = a.Locate(ctx, chat)
	in, err := get[channel](ctx, a, "channels/"+chat.ID) // afresh, since its overwrites change
	if i := slices.IndexFunc(in.Recipients, func(u user) bool { return u.person() == who }); i >= 0 {
		return gate.Presence{Name: nameOf(in.Recipients[i], member{}), Here: true}, nil
	}
	if err != nil || in.Guild == "" {
		return gate.Presence{}, err
	}
	m, err := get[member](ctx, a, "guilds/"+in.Guild+"/members/"+who.ID())
	if hasCode(err, discordgo.ErrCodeUnknownMember) || hasCode(err, discordgo.ErrCodeUnknownUser) {
		return gate.Presence{}, nil
	}
	if err != nil {
		return gate.Presence{}, err
	}
	all, err := a.rolesOf(ctx, in.Guild)
	sees := in.permissions(all, who.ID(), m, discordgo.PermissionViewChannel)&discordgo.PermissionViewChannel != 0
	return gate.Presence{Name: nameOf(m.User, m), Here: sees}, err
}

// permissions applies Discord's order to what someone starts with: the server's roles, then the channel's overwrites for everyone, for roles, and for them.
func (c channel) permissions(all []role, id string, m member, held bits) bits {
	for _, r := range all {
		if r.ID == c.Guild || slices.Contains(m.Roles, r.ID) {
			held |= r.Permissions
		}
	}
	if held&discordgo.PermissionAdministrator != 0 {
		return ^0
	}
	for _, ids := range [][]string{{c.Guild}, m.Roles, {id}} {
		var allow, deny bits
		for _, o := range c.Overwrites {
			if slices.Contains(ids, o.ID) {
				allow, deny = allow|o.Allow, deny|o.Deny
			}
		}
		held = held&^deny | allow
	}
	return held
}

// gone reports whether the person, or the bot, is not in the server.
func gone(err error) bool {
	return slices.ContainsFunc([]int{
		discordgo.ErrCodeUnknownMember, discordgo.ErrCodeUnknownUser, discordgo.ErrCodeUnknownGuild, discordgo.ErrCodeMissingAccess,
	}, func(code int) bool { return hasCode(err, code) })
}

// guildsWith lists the bot's servers, less those known to have none of these roles. A role that is too new to be known may be in any.
func (a *Adapter) guildsWith(ctx context.Context, among []string) (ids []string, err error) {
	if _, fresh := a.guildList.Get(struct{}{}); !fresh {
		var listed []guild
		if listed, err = get[[]guild](ctx, a, "users/@me/guilds"); err != nil && !gate.IsPermanent(err) {
			return nil, err
		}
		for _, g := range listed {
			a.guilds.Store(g.ID, true)
		}
	}
	var every []string
	for key := range a.guilds.Range {
		id, _ := key.(string)
		all, err := a.rolesOf(ctx, id)
		if every = append(every, id); err != nil || slices.ContainsFunc(all, func(r role) bool { return slices.Contains(among, r.ID) }) {
			ids = append(ids, id)
		}
	}
	if every == nil {
		return nil, err
	}
	if !a.guildList.Contains(struct{}{}) {
		a.guildList.Add(struct{}{}, true)
	}
	if ids == nil {
		return every, nil
	}
	return ids, nil
}

func (a *Adapter) rolesOf(ctx context.Context, guild string) ([]role, error) {
	known, _ := a.guildRoles.Get(guild)
	if time.Since(known.at) < rolesFor || guild == "" {
		return known.roles, nil
	}
	ctx, cancel := context.WithTimeout(ctx, channels.Optional)
	defer cancel()
	fresh, err := get[[]role](ctx, a, "guilds/"+guild+"/roles")
	if err != nil {
		return known.roles, err // an old list still knows the bot's own role
	}
	a.guildRoles.Add(guild, roleList{fresh, time.Now()})
	return fresh, nil
}
