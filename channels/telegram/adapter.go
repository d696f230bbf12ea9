// Package telegram translates between elfbot and the Telegram Bot API.
package telegram

import (
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/internal/secret"
)

// Config is what an Adapter needs.
type Config struct {
	Token secret.Value
	URL   string         // the root of a Bot API server
	Desk  *channels.Desk // may be nil for Doctor alone
	Log   *slog.Logger
}

// Adapter is a gate.Channel for Telegram.
type Adapter struct {
	channels.Health
	token secret.Value
	url   string
	desk  *channels.Desk
	log   *slog.Logger
	api   *bot.Bot
	polls *http.Client

	self   channels.Memo[*models.User]
	chats  channels.Memo[chatFacts]
	warned sync.Map // the chats whose privacy mode has been logged
}

// New does not touch the network.
func New(c Config) *Adapter {
	// The library refuses only an empty token, which the server refuses too, and with a better error.
	api, _ := bot.New("unset", bot.WithSkipGetMe(), bot.WithServerURL(c.URL),
		bot.WithHTTPClient(0, &http.Client{Timeout: 30 * time.Second}), bot.WithErrorsHandler(func(error) {}))
	api.SetToken(c.Token.Reveal())
	return &Adapter{token: c.Token, url: c.URL, desk: c.Desk, log: c.Log, api: api, polls: &http.Client{Timeout: pollFor + 10*time.Second}}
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
	if me, ok := a.self.Get(""); ok {
		return me, nil
	}
	me, err := a.api.GetMe(ctx)
	if err != nil {
		return nil, a.explain(err)
	}
	a.self.Put("", me, factsFor)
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
	if facts.topics = info.IsForum && admin != nil && admin.CanManageTopics; admin != nil {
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
	ctx, cancel := context.WithTimeout(ctx, channels.Optional)
	defer cancel()
	facts, err := a.inspect(ctx, chat)
	keep := factsFor
	if err != nil {
		a.log.Debug("looking up a Telegram chat", "chat", chat, "error", err)
		keep = 30 * time.Second
	}
	a.chats.Put(chat.ID, facts, keep)
	if facts.hearing == channels.HearsReplies {
		if _, logged := a.warned.LoadOrStore(chat.ID, true); !logged {
			a.log.Warn("Telegram's privacy mode is on, so only buttons and replies to a prompt are heard", "chat", chat.Channel(), "fix", privacyFix)
		}
	}
	return facts
}
