package discord

import (
	"context"
	"fmt"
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
	Roles []string `json:"roles"`
}

// RoleOf gives the highest role that the person's server roles are mapped to.
func (a *Adapter) RoleOf(ctx context.Context, who call.Person) (roles.Role, error) {
	best := roles.Guest
	if who.Platform() != call.Discord || len(a.roles) == 0 {
		return best, nil
	}
	ctx, cancel := context.WithTimeout(ctx, channels.Optional)
	defer cancel()
	guilds, err := a.mappedGuilds(ctx)
	if err != nil {
		return best, fmt.Errorf("listing the bot's Discord servers: %w", err)
	}
	for _, id := range guilds {
		m, err := get[member](ctx, a, "guilds/"+id+"/members/"+who.ID())
		if gone(err) {
			continue
		} else if err != nil {
			return roles.Guest, fmt.Errorf("looking up the server roles of %s: %w", who, err)
		}
		// Everyone holds the role that has the server's id, and no member lists it.
		for _, held := range append(m.Roles, id) {
			if mapped, ok := a.roles[held]; ok && mapped.AtLeast(best) {
				best = mapped
			}
		}
	}
	return best, nil
}

// gone reports whether the person, or the bot, is not in the server.
func gone(err error) bool {
	return slices.ContainsFunc([]int{
		discordgo.ErrCodeUnknownMember, discordgo.ErrCodeUnknownUser, discordgo.ErrCodeUnknownGuild, discordgo.ErrCodeMissingAccess,
	}, func(code int) bool { return hasCode(err, code) })
}

// mappedGuilds lists the bot's servers, less those known to have no mapped role.
func (a *Adapter) mappedGuilds(ctx context.Context) ([]string, error) {
	if ids, ok := a.guildList.Get(struct{}{}); ok {
		return ids, nil
	}
	listed, err := get[[]guild](ctx, a, "users/@me/guilds")
	if err != nil && !gate.IsPermanent(err) {
		return nil, err
	}
	for _, g := range listed {
		a.guilds.Store(g.ID, true)
	}
	var ids []string
	for key := range a.guilds.Range {
		id, _ := key.(string)
		all, err := a.rolesOf(ctx, id)
		if err != nil || slices.ContainsFunc(all, func(r role) bool { return a.roles[r.ID] != "" }) {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return nil, err
	}
	a.guildList.Add(struct{}{}, ids)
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
