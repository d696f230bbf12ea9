package hook

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/elfbot/elfbot/agents/checkpoint"
	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/agents/undo"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/invisible"
	"github.com/elfbot/elfbot/security/redact"
)

const (
	// mostLost is how many files a request names under each way of losing.
	mostLost = 15
	// newsName holds what the agent is still to be told.
	newsName = "news"
)

// askAboutLosses holds the agent while a person decides about each loss, and keeps the outcome for it to be told.
// Of a session's hooks one asks at a time, and the others wait with it.
func (r *run) askAboutLosses(ctx context.Context, s undo.Session) {
	unlock, err := r.session.Lock(ctx, "asking")
	if err != nil {
		return
	}
	defer unlock()
	for {
		entry, found, _ := s.Unsettled(ctx)
		if !found {
			return
		}
		loss := describeLoss(s.Project, entry)
		decision, err := r.askAboutLoss(ctx, s, loss)
		outcome, settled := r.carryOut(ctx, s, entry, decision, err)
		r.tell(fmt.Sprintf("elfbot: the user's own work, which git cannot restore, was destroyed by or during this call: %s\n%s%s",
			invisible.EscapeLine(entry.Summary), listLoss(loss), outcome))
		r.answered = r.answered || decision.By == call.ByHuman
		if !settled {
			return
		}
	}
}

func describeLoss(project undo.Project, entry checkpoint.Entry) call.Loss {
	loss := call.Loss{After: entry.Summary, Change: entry.ID, Names: map[string][]string{}}
	for _, lost := range entry.Losses {
		loss.Names[lost.How] = append(loss.Names[lost.How], strings.ToValidUTF8(project.Name(lost.Path), "?"))
	}
	for way, names := range loss.Names {
		if len(names) > mostLost {
			loss.Names[way] = append(names[:mostLost], fmt.Sprintf("+%d", len(names)-mostLost))
		}
	}
	return loss
}

func listLoss(loss call.Loss) (text string) {
	for _, way := range call.WaysOfLosing {
		if names := loss.Names[way]; names != nil {
			text += way + ": " + invisible.EscapeLine(strings.Join(names, ", ")) + "\n"
		}
	}
	return text
}

func (r *run) askAboutLoss(ctx context.Context, s undo.Session, loss call.Loss) (call.Decision, error) {
	server, err := connection.Open(r.Server)
	if err != nil {
		return call.Decision{}, err
	}
	request := loss.Request()
	deadline, _ := ctx.Deadline()
	request.Timeout = max(1, int((time.Until(deadline) - lapseMargin).Seconds()))
	request.Workspace, request.Session, request.Origin, request.Once = s.Root, s.ID, r.origin(s.Root), true
	done := func() {}
	defer func() { done() }()
	server.Client.OnPending = func(d call.Decision) { done = r.markAwaited(ctx, d.ID) }
	return server.Ask(ctx, request)
}

// carryOut acts on the decision, and says what came of it. A loss stays unsettled if the request did not reach anyone, and later may.
func (r *run) carryOut(ctx context.Context, s undo.Session, entry checkpoint.Entry, d call.Decision, failed error) (outcome string, settled bool) {
	later := fmt.Sprintf(" Tell the user, who can run `elfbot undo %d` in the project.", entry.ID)
	if failed == nil && d.Allowed() && d.By == call.ByHuman {
		// A yes is carried out whole, even if the hook's time runs out meanwhile.
		reverted, err := s.PutBack(context.WithoutCancel(ctx), entry.ID)
		connection.ReportResult(context.WithoutCancel(ctx), r.Server, d.ID, call.Result{OK: err == nil && len(reverted.Plan.Kept) == 0})
		if r.sendChanges(ctx); err != nil {
			_, _ = r.notify(ctx, "", fmt.Sprintf("Putting it back failed: %v. Run `elfbot undo %d` in the project.", err, entry.ID))
			return fmt.Sprintf(`A person chose "Put it back", but that failed: %v.%s`, err, later), false
		}
		outcome = "A person chose \"Put it back\", and elfbot has put it back. Do not destroy it again.\n" + s.Summary(reverted, mostLost)
		if len(reverted.Plan.Kept) > 0 {
			_, _ = r.notify(ctx, "", fmt.Sprintf("Not all of it could be put back. `elfbot undo %d` in the project tries again.\n%s", entry.ID, s.Summary(reverted, mostLost)))
			outcome += "What was kept is not back." + later
		}
		return outcome, true
	}
	switch {
	case failed != nil:
		return fmt.Sprintf("Nobody could be asked (%v), so nothing was put back.%s", failed, later), false
	case d.By == call.ByPause || d.By == call.ByCapacity || d.By == call.ByRateLimit || d.By == call.ByCancelled:
		return fmt.Sprintf("Nobody could be asked yet (%s), so nothing was put back.%s", d.By, later), false
	case d.By == call.ByHuman:
		outcome = strings.TrimSpace(`A person chose "Leave it", so it stays as it is. ` + d.Reason)
	default:
		outcome = fmt.Sprintf("No answer came (%s), so nothing was put back.%s", d.By, later)
	}
	return outcome, s.Settle(context.WithoutCancel(ctx), entry) == nil
}

// tell keeps something for the agent to be told, by this event or by the next one that can.
func (r *run) tell(text string) {
	if text = strings.TrimSpace(redact.Text(text)); !strings.Contains(r.session.Read(newsName), text) {
		_ = r.session.Append(newsName, text)
	}
}

// takeNews returns what the agent is still to be told, once.
func (r *run) takeNews() string {
	text := r.session.Read(newsName)
	if _, found := r.session.Take(newsName); !found {
		return ""
	}
	return text
}
