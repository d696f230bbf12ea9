package channels

import (
	"context"
	"slices"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// stray deals with a message that is neither an answer nor a command, and whose writer may think that the agent reads it.
func (a *answers) stray(ctx context.Context, x exchange) (Response, error) {
	agent := store.ThreadAgent(x.Chat).Recall(ctx, a.DB)
	if agent == "" && !x.Private {
		return Response{}, nil
	}
	prompts, err := a.recorded(ctx, x.Chat, time.Now())
	i := slices.IndexFunc(prompts, func(p store.Prompt) bool {
		return p.Request.Open() && p.Request.Terms.Question && (x.StrayThread || p.Delivery.Chat.Thread == x.Chat.Thread)
	})
	switch {
	case i >= 0:
		return a.hint(ctx, x, prompts[i].Request.ID, x.explainQuestion(prompts[i].Request))
	case err != nil || agent == "":
		return Response{}, err
	}
	return a.hint(ctx, x, "", x.unread(agent))
}

// strayReply deals with a reply to a notice or to a prompt that has ended.
func (a *answers) strayReply(ctx context.Context, x exchange, to store.Request) (Response, error) {
	switch {
	case to.Agent == "":
		return Response{}, nil
	case store.ThreadAgent(x.Chat).Recall(ctx, a.DB) != "":
		return a.hint(ctx, x, "", x.unread(to.Agent))
	case to.IsNotice():
		return a.hint(ctx, x, Digest(to.Agent, to.Call.Session), x.unread(to.Agent))
	}
	return Response{}, nil
}

func (x exchange) unread(agent string) Response {
	return Response{Text: x.locale.say("unread", code("/pause "+agent, uncut))}
}

// hint gives a response once for each subject in a chat, and only to someone who could act on it.
func (a *answers) hint(ctx context.Context, x exchange, subject string, hint Response) (Response, error) {
	given := store.Hinted(x.Chat, subject)
	if given.Recall(ctx, a.DB) || overLimit(ctx, a.Config, x.From) {
		return Response{}, nil
	}
	role, err := a.Admin.RoleOf(ctx, x.From)
	if err != nil || !role.AtLeast(roles.Member) {
		return Response{}, err
	}
	if x.Chat.Platform == call.Console {
		return hint, nil // nobody else reads it
	}
	first, err := a.DB.Claim(ctx, given, threadFor)
	if !first {
		return Response{}, err
	}
	return hint, nil
}
