// Package telegram translates between elfbot and the Telegram Bot API.
package telegram

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"
	"github.com/hashicorp/golang-lru/v2/expirable"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/internal/outbound"
	"github.com/elfbot/elfbot/internal/secret"
)

// Config is what an Adapter needs.
type Config struct {
	Token    secret.Value
	URL      string // the root of a Bot API server
	Services *channels.Services
}

// Adapter is a gate.Channel for Telegram.
type Adapter struct {
	token      secret.Value
	url        string
	services   *channels.Services
	log        *slog.Logger
	api        *bot.Bot
	uploads    *bot.Bot // has no time limit of its own, since a file's depends on its size
	polls      *http.Client
	connection channels.Connection

	self    *expirable.LRU[struct{}, *models.User]
	chats   *expirable.LRU[string, chatFacts]
	guesses *expirable.LRU[string, chatFacts] // for chats that could not be looked up
	warned  sync.Map                          // the chats whose privacy mode has been logged
}

// New does not touch the network.
func New(c Config) *Adapter {
	transport := &outbound.Transport{}
	newAPI := func(limit time.Duration) *bot.Bot {
		// The library refuses only an empty token, which the server refuses too, and with a better error.
		api, _ := bot.New("unset", bot.WithSkipGetMe(), bot.WithServerURL(c.URL),
			bot.WithHTTPClient(0, &http.Client{Transport: transport, Timeout: limit}), bot.WithErrorsHandler(func(error) {}))
		api.SetToken(c.Token.Reveal())
		return api
	}
	const mostChats = 50_000
	return &Adapter{
		token: c.Token, url: c.URL, services: c.Services, log: c.Services.Log,
		api: newAPI(channels.CallLimit), uploads: newAPI(0), polls: &http.Client{Transport: transport},
		self:    expirable.NewLRU[struct{}, *models.User](1, nil, factsFor),
		chats:   expirable.NewLRU[string, chatFacts](mostChats, nil, factsFor),
		guesses: expirable.NewLRU[string, chatFacts](mostChats, nil, 30*time.Second),
	}
}

// Describe tells the server what Telegram offers.
func (a *Adapter) Describe() channels.Platform {
	return channels.Platform{Name: call.Telegram, Channel: a, Listen: a.Listen, Trouble: a.Trouble, Behind: a.connection.Behind, Doctor: a.Doctor, PairLink: a.PairLink}
}

// PairLink opens a private chat with the bot, whose Start button then sends the code.
func (a *Adapter) PairLink(ctx context.Context, code string) (string, error) {
	me, err := a.me(ctx)
	if err != nil {
		return "", err
	}
	return "https://t.me/" + me.Username + "?start=" + url.QueryEscape(code), nil
}

// Trouble says why Telegram cannot be heard or written to, and is empty if it can.
func (a *Adapter) Trouble() string {
	return cmp.Or(a.connection.Trouble(), a.services.Pacer.Trouble(call.Telegram))
}

// general is the topic that a forum starts with. Its messages name no topic, and sending to it by number fails.
const general = "1"

// Locate needs no lookup, since a Telegram chat's name includes its topic.
func (*Adapter) Locate(_ context.Context, chat call.Chat) (call.Chat, error) {
	if chat.Thread == general {
		return chat.Channel(), nil
	}
	return chat, nil
}

func chatOf(id int64) call.Chat {
	return call.Chat{Platform: call.Telegram, ID: strconv.FormatInt(id, 10)}
}

// number reads an id that elfbot wrote itself. An empty one is zero, which requests leave out.
func number(id string) int {
	n, _ := strconv.Atoi(id)
	return n
}

func isPrivate(chat call.Chat) bool { return !strings.HasPrefix(chat.ID, "-") }

const factsFor = 5 * time.Minute

func (a *Adapter) me(ctx context.Context) (*models.User, error) {
	if me, ok := a.self.Get(struct{}{}); ok {
		return me, nil
	}
	me, err := a.api.GetMe(ctx)
	if err != nil {
		return nil, a.explain(err)
	}
	a.self.Add(struct{}{}, me)
	return me, nil
}

// chatFacts is what the bot can do in a chat.
type chatFacts struct {
	hearing channels.Hearing
	forum   bool
	topics  bool // it may make topics
	barred  bool // it may not write
}

// inspect returns what it has learnt even when it fails.
func (a *Adapter) inspect(ctx context.Context, chat call.Chat) (chatFacts, error) {
	facts := chatFacts{hearing: channels.HearsReplies}
	if isPrivate(chat) {
		facts.hearing = channels.HearsAll
	}
	me, err := a.me(ctx)
	if err != nil {
		return facts, err
	}
	if me.CanReadAllGroupMessages {
		facts.hearing = channels.HearsAll
	}
	info, err := a.api.GetChat(ctx, &bot.GetChatParams{ChatID: chat.ID})
	if err != nil {
		return facts, a.explain(err)
	}
	if isPrivate(chat) {
		facts.topics = me.HasTopicsEnabled
		return facts, nil
	}
	facts.forum, facts.topics = info.IsForum, info.IsForum
	member, err := a.api.GetChatMember(ctx, &bot.GetChatMemberParams{ChatID: chat.ID, UserID: me.ID})
	if err != nil {
		return facts, a.explain(err)
	}
	admin := member.Administrator
	facts.topics = info.IsForum && admin != nil && admin.CanManageTopics
	if admin != nil {
		facts.hearing = channels.HearsAll
	}
	facts.barred = member.Left != nil || member.Banned != nil || member.Restricted != nil && !member.Restricted.CanSendMessages ||
		member.Member != nil && info.Permissions != nil && !info.Permissions.CanSendMessages
	return facts, nil
}

const privacyFix = "make the bot an admin of the group, or send /setprivacy to @BotFather, choose Disable and add the bot to the group again"

// facts never fails, since a prompt can do without them.
func (a *Adapter) facts(ctx context.Context, chat call.Chat) chatFacts {
	if facts, ok := a.chats.Get(chat.ID); ok {
		return facts
	}
	if facts, ok := a.guesses.Get(chat.ID); ok {
		return facts
	}
	ctx, cancel := context.WithTimeout(ctx, channels.Optional)
	defer cancel()
	facts, err := a.inspect(ctx, chat)
	if err == nil {
		a.chats.Add(chat.ID, facts)
	} else {
		a.log.Debug("looking up a Telegram chat", "chat", chat, "error", err)
		a.guesses.Add(chat.ID, facts)
	}
	if facts.hearing == channels.HearsReplies {
		if _, logged := a.warned.LoadOrStore(chat.ID, true); !logged {
			a.log.Warn("Telegram's privacy mode is on, so only buttons and replies to a prompt are heard", "chat", chat.Channel(), "fix", privacyFix)
		}
	}
	return facts
}
