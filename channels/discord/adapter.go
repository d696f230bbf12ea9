// Package discord translates between elfbot and Discord's REST API and gateway.
package discord

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/bwmarrin/discordgo"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/expirable"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// Config is what an Adapter needs.
type Config struct {
	Token    secret.Value
	URL      string                // replaces https://discord.com
	Roles    map[string]roles.Role // by server role id
	Services *channels.Services
}

// Adapter is a gate.Channel for Discord.
type Adapter struct {
	token      secret.Value
	roles      map[string]roles.Role
	services   *channels.Services
	log        *slog.Logger
	api        *discordgo.Session // for REST alone
	connection channels.Connection

	channels   *lru.Cache[string, channel]     // a channel's kind and parent never change
	unknown    *expirable.LRU[string, channel] // those that Discord would not describe
	guildRoles *lru.Cache[string, roleList]
	guildList  *expirable.LRU[struct{}, bool] // present while guilds is known to be whole
	guilds     sync.Map                       // the ids of the servers whose channels have been seen
}

// New does not touch the network.
func New(c Config) *Adapter {
	const mostKept = 50_000
	a := &Adapter{
		token: c.Token, roles: c.Roles, services: c.Services, log: c.Services.Log,
		unknown:   expirable.NewLRU[string, channel](mostKept, nil, 30*time.Second),
		guildList: expirable.NewLRU[struct{}, bool](1, nil, rolesFor),
	}
	// None of these can fail.
	a.channels, _ = lru.New[string, channel](mostKept)
	a.guildRoles, _ = lru.New[string, roleList](mostKept)
	a.api, _ = discordgo.New("Bot " + c.Token.Reveal())
	// The library's retries ignore contexts.
	a.api.Client, a.api.LogLevel, a.api.MaxRestRetries, a.api.ShouldRetryOnRateLimit = &http.Client{Transport: rebased(c.URL)}, -1, 0, false
	return a
}

// Describe tells the server what Discord offers.
func (a *Adapter) Describe() channels.Platform {
	p := channels.Platform{Name: call.Discord, Channel: a, Listen: a.Listen, Trouble: a.Trouble, Behind: a.connection.Behind, Doctor: a.Doctor, InviteLink: a.InviteLink, Holds: a.HeldRoles}
	if len(a.roles) > 0 {
		p.Roles = a.RoleOf
	}
	return p
}

// Trouble says why Discord cannot be heard or written to, and is empty if it can.
func (a *Adapter) Trouble() string {
	return cmp.Or(a.connection.Trouble(), a.services.Pacer.Trouble(call.Discord))
}

// channel is a channel, a thread or a direct conversation.
type channel struct {
	ID         string                `json:"id"`
	Type       discordgo.ChannelType `json:"type"`
	Guild      string                `json:"guild_id"`
	Parent     string                `json:"parent_id"`  // a thread's channel, but a channel's category
	Recipients []user                `json:"recipients"` // of a direct conversation
	Overwrites []overwrite           `json:"permission_overwrites"`
}

func (c channel) isThread() bool { return (&discordgo.Channel{Type: c.Type}).IsThread() }

func (c channel) isForum() bool {
	return c.Type == discordgo.ChannelTypeGuildForum || c.Type == discordgo.ChannelTypeGuildMedia
}

func (c channel) takesThreads() bool {
	return c.Type == discordgo.ChannelTypeGuildText || c.Type == discordgo.ChannelTypeGuildNews || c.isForum()
}

func (c channel) chat() call.Chat {
	if c.isThread() && c.Parent != "" {
		return call.Chat{Platform: call.Discord, ID: c.Parent, Thread: c.ID}
	}
	return call.Chat{Platform: call.Discord, ID: c.ID}
}

// target is the id that messages for a chat are sent to.
func target(chat call.Chat) string {
	if chat.Thread != "" {
		return chat.Thread
	}
	return chat.ID
}

func (a *Adapter) learn(c channel) {
	a.channels.Add(c.ID, c)
	if c.Guild != "" {
		a.guilds.Store(c.Guild, true)
	}
}

// lookup takes a channel that Discord will not describe for a plain one, so that posting in it gives the real cause.
func (a *Adapter) lookup(ctx context.Context, id string) (channel, error) {
	if c, ok := a.channels.Get(id); ok {
		return c, nil
	}
	if c, ok := a.unknown.Get(id); ok {
		return c, nil
	}
	brief, cancel := context.WithTimeout(ctx, channels.Optional)
	defer cancel()
	c, err := get[channel](brief, a, "channels/"+id)
	if err == nil && c.ID == id {
		a.learn(c)
		return c, nil
	}
	if parent := store.ThreadParent(call.Discord, id).Recall(ctx, a.services.DB); parent != "" {
		c = channel{ID: id, Type: discordgo.ChannelTypeGuildPublicThread, Parent: parent}
		a.learn(c)
		return c, nil
	}
	c = channel{ID: id}
	if err == nil || gate.IsPermanent(err) {
		a.unknown.Add(id, c)
		return c, nil
	}
	return c, err
}

// Locate tells a thread from a channel.
func (a *Adapter) Locate(ctx context.Context, chat call.Chat) (call.Chat, error) {
	if chat.Thread != "" {
		return chat, nil
	}
	c, err := a.lookup(ctx, chat.ID)
	return c.chat(), err
}
