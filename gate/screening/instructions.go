package screening

import (
	"context"
	"regexp"
	"strings"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/security/screen"
	"github.com/elfbot/elfbot/store"
)

// quotedLines matches the words of the agent's that a reply starts by quoting.
var quotedLines = regexp.MustCompile(`^(?:> .*\n)+`)

// ScreenInstruction judges a reply to a closing message as Screen does any text, and logs it in that request's story.
// A lone answer word is none, since it may be meant for a prompt, and would tell the agent that something was approved.
func (s *Screener) ScreenInstruction(ctx context.Context, r store.Request, from call.Person, text string) (string, error) {
	cleaned := screen.Clean(text)
	own := quotedLines.ReplaceAllString(cleaned, "")
	if word, isAnswer := s.Words().Parse(own); isAnswer && word.Reason == "" || strings.TrimSpace(own) == "" {
		return "", gate.Errorf(gate.ErrNoInstruction, "a lone answer word is no instruction; write what the agent should do next")
	}
	event := audit.Event{Event: audit.PromptReview, Severity: audit.Info, Request: r.ID, Agent: r.Agent}
	event.Actor, event.Session, event.Code = from, r.Call.Session, r.Code
	if err := s.inspect(ctx, &event, text, cleaned); err != nil {
		return "", err
	}
	if err := s.DB.Record(ctx, event); err != nil {
		return "", err
	}
	if event.Severity != audit.Info {
		return "", gate.Errorf(gate.ErrBlocked, "%s", event.Reason)
	}
	return cleaned, nil
}
