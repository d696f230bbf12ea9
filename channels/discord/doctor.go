package discord

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/doctor"
)

// bits is a set of permissions, which Discord writes as a decimal string.
type bits int64

func (b *bits) UnmarshalJSON(data []byte) error {
	n, _ := strconv.ParseInt(strings.Trim(string(data), `"`), 10, 64) // what cannot be read grants nothing
	*b = bits(n)
	return nil
}

type overwrite struct {
	ID    string `json:"id"`
	Allow bits   `json:"allow"`
	Deny  bits   `json:"deny"`
}

// permissions are all that elfbot asks for.
var permissions = []struct {
	bit  bits
	name string
}{
	{discordgo.PermissionViewChannel, "View Channel"},
	{discordgo.PermissionSendMessages, "Send Messages"},
	{discordgo.PermissionAttachFiles, "Attach Files"},
	{discordgo.PermissionReadMessageHistory, "Read Message History"},
	{discordgo.PermissionCreatePublicThreads, "Create Public Threads"},
	{discordgo.PermissionSendMessagesInThreads, "Send Messages in Threads"},
}

type application struct {
	ID       string `json:"id"`
	Flags    int64  `json:"flags"`
	Endpoint string `json:"interactions_endpoint_url"`
}

func (a *Adapter) application(ctx context.Context) (application, error) {
	app, err := get[application](ctx, a, "applications/@me")
	if gate.IsPermanent(err) {
		return get[application](ctx, a, "oauth2/applications/@me")
	}
	return app, err
}

// InviteLink is the address at which a server's manager adds the bot, with no more permissions than it uses.
func (a *Adapter) InviteLink(ctx context.Context) (string, error) {
	app, err := a.application(ctx)
	if gate.IsPermanent(err) {
		// All but the oldest bots have their application's id.
		var me user
		me, err = get[user](ctx, a, "users/@me")
		app.ID = me.ID
	}
	if err != nil {
		return "", fmt.Errorf("making the invite link: %w", err)
	}
	var all bits
	for _, p := range permissions {
		all |= p.bit
	}
	return fmt.Sprintf("https://discord.com/oauth2/authorize?client_id=%s&scope=bot+applications.commands&permissions=%d", app.ID, all), nil
}

// Doctor checks the token, the intent, the mapped roles and the bot's permissions in each Discord chat. It sends nothing and opens no gateway connection.
func (a *Adapter) Doctor(ctx context.Context, chats []call.Chat) []doctor.Finding {
	me, err := get[user](ctx, a, "users/@me")
	if gate.IsPermanent(err) {
		return []doctor.Finding{{Level: doctor.Fail, What: "Discord refused the bot's token", Fix: tokenFix}}
	} else if err != nil {
		return []doctor.Finding{{Level: doctor.Fail, What: "Discord cannot be reached: " + err.Error(), Fix: "check the network and ELFBOT_DISCORD_URL"}}
	}
	findings := append([]doctor.Finding{{Level: doctor.OK, What: "Discord accepts the token of " + me.Name}}, a.checkApplication(ctx)...)
	for _, chat := range chats {
		if chat.Platform == call.Discord {
			findings = append(findings, a.checkChat(ctx, chat, me))
		}
	}
	return append(findings, a.checkRoles(ctx)...)
}

func unchecked(what string, err error) doctor.Finding {
	return doctor.Finding{Level: doctor.Warn, What: fmt.Sprintf("%s could not be read: %v", what, err), Fix: "run elfbot doctor again"}
}

func (a *Adapter) checkApplication(ctx context.Context) []doctor.Finding {
	app, err := a.application(ctx)
	if err != nil {
		return []doctor.Finding{unchecked("the state of Discord's Message Content intent", err)}
	}
	const messageContent = 1<<18 | 1<<19 // after a review, and before one is needed
	findings := []doctor.Finding{{Level: doctor.OK, What: "Discord's Message Content intent is on"}}
	if app.Flags&messageContent == 0 {
		findings[0] = doctor.Finding{Level: doctor.Warn, What: "Discord's Message Content intent is off, so only buttons, replies and mentions are heard", Fix: intentFix}
	}
	if app.Endpoint != "" {
		findings = append(findings, doctor.Finding{Level: doctor.Fail, What: "the Discord application has an Interactions Endpoint URL, so buttons and commands never reach elfbot",
			Fix: "clear it on the General Information page of the developer portal"})
	}
	return findings
}

func (a *Adapter) checkChat(ctx context.Context, chat call.Chat, me user) doctor.Finding {
	in, err := get[channel](ctx, a, "channels/"+target(chat))
	essential := bits(discordgo.PermissionViewChannel | discordgo.PermissionSendMessages)
	if err == nil && in.isThread() {
		essential = discordgo.PermissionViewChannel | discordgo.PermissionSendMessagesInThreads
		in, err = get[channel](ctx, a, "channels/"+in.Parent)
	} else if in.isForum() {
		essential |= discordgo.PermissionSendMessagesInThreads
	}
	if err != nil {
		return doctor.Finding{Level: doctor.Fail, What: fmt.Sprintf("%s: %v", chat, err), Fix: "invite the bot to the server and let it view the channel; /whoami there shows the id for ELFBOT_CHATS"}
	}
	fine := doctor.Finding{Level: doctor.OK, What: "the bot has every permission that it needs in " + chat.String()}
	if in.Guild == "" {
		return fine
	}
	held, err := a.held(ctx, in, me)
	if err != nil {
		return unchecked("the bot's permissions in "+chat.String(), err)
	}
	var missing []string
	for _, p := range permissions {
		if held&p.bit == 0 {
			missing = append(missing, p.name)
		}
	}
	if len(missing) == 0 {
		return fine
	}
	finding := doctor.Finding{Level: doctor.Warn, What: "in " + chat.String() + " the bot lacks " + strings.Join(missing, ", "), Fix: "grant that to the bot's role in the channel's settings, under Permissions"}
	if held&essential != essential {
		finding.Level = doctor.Fail
	}
	return finding
}

// held is the bot's permissions in a channel.
func (a *Adapter) held(ctx context.Context, in channel, me user) (bits, error) {
	all, err := a.rolesOf(ctx, in.Guild)
	if err != nil {
		return 0, err
	}
	m, err := get[member](ctx, a, "guilds/"+in.Guild+"/members/"+me.ID)
	return in.permissions(all, me.ID, m, 0), err
}

func (a *Adapter) checkRoles(ctx context.Context) []doctor.Finding {
	if len(a.roles) == 0 {
		return nil
	}
	guilds, err := a.guildsWith(ctx, slices.Collect(maps.Keys(a.roles)))
	unknown := maps.Clone(a.roles)
	for i := 0; err == nil && i < len(guilds); i++ {
		var all []role
		all, err = a.rolesOf(ctx, guilds[i])
		for _, r := range all {
			delete(unknown, r.ID)
		}
	}
	switch {
	case err != nil:
		return []doctor.Finding{unchecked("the roles of the bot's servers", err)}
	case len(unknown) > 0:
		return []doctor.Finding{{Level: doctor.Fail, What: "no server of the bot's has the role " + strings.Join(slices.Sorted(maps.Keys(unknown)), ", "),
			Fix: "copy each id in ELFBOT_DISCORD_ROLES from Server Settings, Roles, with Developer Mode on"}}
	}
	return []doctor.Finding{{Level: doctor.OK, What: "every role in ELFBOT_DISCORD_ROLES exists"}}
}
