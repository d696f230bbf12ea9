package channels

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/store"
)

const (
	threadFor = 7 * 24 * time.Hour
	// How long a chat is not asked for another thread after it refused one, and after any other failure.
	restFor, stumbleFor = 10 * time.Minute, 30 * time.Second
)

// Threads gives each agent session a thread of its own.
type Threads struct {
	db    *store.DB
	pacer *Pacer
	log   *slog.Logger
}

// ThreadAPI is how a platform makes threads or topics, and posts in them.
type ThreadAPI struct {
	Create   func(ctx context.Context, name string) (id string, err error)
	Post     func(at call.Chat) (gate.Posted, error)
	Required bool // the chat takes no messages outside a thread
}

// Post shows a prompt in its agent session's thread, which it makes if
// need be. Where that is refused, the prompt goes to the chat itself.
func (s *Threads) Post(ctx context.Context, p store.Prompt, t ThreadAPI) (gate.Posted, error) {
	chat := p.Delivery.Chat
	own, resting := sessionThread(chat, p.Request), store.NoThreads(chat)
	if !t.Required && (p.Request.Call.Session == "" || resting.Recall(ctx, s.db) && own.Recall(ctx, s.db) == "") {
		return t.Post(chat)
	}
	// The second round replaces a thread that has been deleted, closed or locked.
	for {
		fresh := false
		thread, err := once(ctx, s.db, own, threadFor, func() (id string, err error) {
			ctx, cancel := context.WithTimeout(ctx, Optional)
			defer cancel()
			fresh = true
			err = s.pacer.Send(ctx, chat, Opening, func() (err error) {
				id, err = t.Create(ctx, threadName(p.Request))
				return err
			})
			if err == nil {
				store.ThreadAgent(call.Chat{Platform: chat.Platform, ID: chat.ID, Thread: id}).Remember(ctx, s.db, p.Request.Agent, threadFor)
			}
			return id, err
		})
		if err == nil {
			var posted gate.Posted
			posted, err = t.Post(call.Chat{Platform: chat.Platform, ID: chat.ID, Thread: thread})
			if !gate.IsPermanent(err) {
				return posted, err
			}
			if err := s.db.Do(ctx, own.Drop); err != nil {
				return gate.Posted{}, err
			}
			if !fresh {
				continue
			}
		}
		if t.Required {
			return gate.Posted{}, err
		}
		s.log.Warn("posting in the chat itself, since a thread could not be used", "chat", chat, "error", err)
		pause := stumbleFor
		if gate.IsPermanent(err) {
			pause = restFor
		}
		resting.Remember(ctx, s.db, true, pause)
		return t.Post(chat)
	}
}

func sessionThread(chat call.Chat, r store.Request) store.Note[string] {
	return store.Thread(chat, Digest(r.Agent, r.Call.Session))
}

// Digest is a name of 24 characters for a list of texts.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

func threadName(r store.Request) string {
	if r.Call.Session == "" { // the thread is for all such requests of the agent
		return Line(cmp.Or(r.Agent, "elfbot"), 30)
	}
	return SessionName(r)
}
