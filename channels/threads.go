package channels

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
)

// Optional bounds a call that a prompt can do without.
const Optional = 3 * time.Second

const (
	threadFor = 7 * 24 * time.Hour
	// How long a chat is not asked for another thread after it refused one, and after any other failure.
	restFor, stumbleFor = 10 * time.Minute, 30 * time.Second
)

// Threads is how a platform makes threads or topics, and posts in them.
type Threads struct {
	Create   func(ctx context.Context, name string) (id string, err error)
	Post     func(at call.Chat) (gate.Posted, error)
	Required bool // the chat takes no messages outside a thread
}

// PostInThread posts a prompt in its agent session's thread, which it makes if
// need be. Where that is refused, the prompt goes to the chat itself.
func (d *Desk) PostInThread(ctx context.Context, p gate.Prompt, t Threads) (gate.Posted, error) {
	chat := p.Copy.Chat
	key := "thread:" + chat.String() + ":" + Digest(p.Request.Agent, p.Request.Call.Session)
	rest := "no-threads:" + chat.String()
	if !t.Required && (p.Request.Call.Session == "" || d.Recall(ctx, rest) != "" && d.Recall(ctx, key) == "") {
		return t.Post(chat)
	}
	// The second round replaces a thread that has been deleted, closed or locked.
	for {
		fresh := false
		thread, err := d.Once(ctx, key, threadFor, func() (id string, err error) {
			ctx, cancel := context.WithTimeout(ctx, Optional)
			defer cancel()
			fresh = true
			err = d.Send(ctx, chat, Opening, func() (err error) {
				id, err = t.Create(ctx, threadName(p))
				return err
			})
			return id, err
		})
		if err == nil {
			var posted gate.Posted
			posted, err = t.Post(call.Chat{Platform: chat.Platform, ID: chat.ID, Thread: thread})
			if !gate.IsRefused(err) {
				return posted, err
			}
			if err := d.db.DropNote(ctx, key); err != nil {
				return gate.Posted{}, err
			}
			if !fresh {
				continue
			}
		}
		if t.Required {
			return gate.Posted{}, err
		}
		d.log.Warn("posting in the chat itself, since a thread could not be used", "chat", chat, "error", err)
		pause := stumbleFor
		if gate.IsRefused(err) {
			pause = restFor
		}
		d.Remember(ctx, rest, "resting", pause)
		return t.Post(chat)
	}
}

// Digest is a name of 24 characters for a list of texts.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

func threadName(p gate.Prompt) string {
	r := p.Request.Call
	parts := []string{Line(p.Request.Agent, 30)}
	if r.Session == "" {
		return parts[0]
	}
	if r.Workspace != "" {
		parts = append(parts, Line(path.Base(strings.ReplaceAll(r.Workspace, `\`, "/")), 30))
	}
	return strings.Join(append(parts, Line(r.Session, 24)), " · ")
}
