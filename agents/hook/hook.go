// Package hook is the path that runs on every call: it reads one event of a coding agent's,
// asks the server if it must, and writes the answer.
package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/agents/sandbox"
	"github.com/elfbot/elfbot/agents/session"
	"github.com/elfbot/elfbot/agents/undo"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall/effect"
)

// Options are the flags that only hooks take.
type Options struct {
	Sandbox   bool     `help:"Use the agent's own sandbox, and have each command prove that it runs there."`
	TrustHook []string `help:"Another hook, by a part of its command, that never rewrites a command." placeholder:"TEXT" sep:"none"`
	NoTask    bool     `help:"Leave the first line of your instruction out of prompts."`
	NoUndo    bool     `help:"Take no checkpoints, so that nothing can be undone."`
}

// Hook answers one event of an agent's.
type Hook struct {
	Agent  *agents.Agent
	Server connection.Options
	Options
	// Program is elfbot's own binary, which the courier runs as. Empty means that there is no courier.
	Program string
	// Deadline bounds the whole run, withdrawal aside. Zero means one under the agent's default timeout.
	Deadline time.Duration
	// Detach starts [undo.Project.Prepare] in a process of its own. If it is nil, the hook waits for that.
	Detach func(undo.Project) error
	// Relist writes newly found secrets into an agent's settings. It may be nil.
	Relist func(*agents.Agent, sandbox.Profile) error
}

// Run reads the event from in and writes the one answer to out. Agents run the
// tool when a hook fails, so every failure is written as a denial. An error
// means that not even that was possible: exit with status 2 and its text on stderr.
func (h Hook) Run(ctx context.Context, in io.Reader, out, log io.Writer) error {
	limit := cmp.Or(h.Deadline, h.Agent.Deadline)
	ctx, cancel := context.WithTimeoutCause(ctx, limit,
		fmt.Errorf("no answer came within the hook's deadline of %s (`elfbot install %s --deadline` sets it)", limit, h.Agent.Name))
	defer cancel()

	p, err := await(ctx, func() (agents.Payload, error) { return agents.ReadPayload(in) })
	if err != nil {
		return h.Agent.Events[0].Answer(failure(h.badInput(err))).Write(out)
	}
	sender := h.Agent.Sender(p)
	e, known := h.Agent.Event(p.Event)
	if !known {
		// The sender's own name for the event is answered in the shape that this entry was installed for.
		e, known = sender.Event(p.Event)
		if known && e.Answer != nil {
			e = &agents.Event{Name: e.Name, Kind: e.Kind, Answer: h.Agent.Events[0].Answer}
		}
	}
	if !known {
		// Some other agent may be asking, and it would ignore a denial in this one's shape.
		return fmt.Errorf("%.40q is not an event that `elfbot hook %s` answers; run `elfbot install` for this agent", p.Event, h.Agent.Name)
	}

	r := &run{Hook: h, sender: sender, event: e, payload: p, session: session.Open(h.Server.Data, p.SessionID())}
	v, err := recovered(func() (agents.Answer, error) { return r.handle(ctx) })
	if e.Answer == nil {
		return r.inform(out, log, err)
	}
	if err != nil {
		v = failure(err)
	}
	if e.Tells && v.Outcome != agents.Denied {
		v.News = r.takeNews()
	}
	return e.Answer(v).Write(out)
}

// inform ends an event that needs no answer, with any news for the model. At a turn's end that starts another turn, which only a person's answer is worth.
func (r *run) inform(out, log io.Writer, err error) error {
	if err != nil {
		fmt.Fprintf(log, "elfbot: %v\n", err)
	}
	if r.event.Tell == nil || r.event.Kind == agents.TurnEnd && !r.answered && r.instruction == "" {
		return nil
	}
	news := strings.TrimSpace(r.takeNews() + "\n\n" + r.instruction)
	if news == "" {
		return nil
	}
	if r.event.Kind == agents.TurnEnd {
		_ = r.session.Append(prolongedName, "1")
	}
	return r.event.Tell(r.event.Name, news).Write(out)
}

// run is one event on its way through the hook.
type run struct {
	Hook
	sender  *agents.Agent
	event   *agents.Event
	payload agents.Payload
	session session.Store

	effects  *effect.Effects // what the call would do; nil until the disk has been looked at
	disk     call.Disk       // what that look found
	heldUp   bool            // the call has waited for an answer about a loss
	answered bool            // a person has answered about a loss

	instruction string // a person's reply to the turn's closing message, as the model is to read it
}

// handle does what the event's kind calls for.
func (r *run) handle(ctx context.Context) (v agents.Answer, err error) {
	switch r.event.Kind {
	case agents.BeforeTool, agents.Dialog:
		r.session.Take(prolongedName)
		return r.judge(ctx)
	case agents.AfterTool:
		r.endWithCourier(ctx)
		err = errors.Join(r.reportRan(ctx), r.afterSandbox(ctx))
		r.reportResult(ctx)
		r.afterCall(ctx)
	case agents.Instruction:
		if r.payload.FromUser() {
			err = r.rememberTask(r.payload.Prompt)
		}
		r.newRound()
		r.betweenCalls(ctx)
	case agents.DirectoryAdded:
		err = r.rememberAdded()
	case agents.Notification:
		if kind := r.sender.NoticeOf(r.payload); kind != "" {
			_, err = r.notify(ctx, kind, r.payload.Message)
		}
	case agents.TurnFailure:
		_, err = r.notify(ctx, call.NoticeFailed, r.payload.Failure())
	case agents.TurnEnd:
		r.session.RemoveAll(dialogKind)
		r.lookUpResults(ctx)
		r.betweenCalls(ctx)
		if !r.answered && !r.event.Wordless { // after an answer the turn goes on
			err = r.closeTurn(ctx)
		}
	case agents.Interruption:
		err = r.withdrawAbandoned(ctx)
	case agents.SessionStart:
		r.startSession(ctx)
		err = r.startSandbox(ctx)
		r.startCourier(ctx)
	case agents.SessionEnd:
		// Agents give this event only a moment, so the chat is told meanwhile.
		var telling sync.WaitGroup
		telling.Go(func() { _, _ = r.notify(ctx, call.NoticeEnded, r.payload.WhyEnded()) })
		if s, wanted := r.courier(); wanted {
			s.Stop(ctx)
		}
		r.endCheckpoints(ctx)
		err = connection.EndSession(ctx, r.Server, r.payload.SessionID())
		telling.Wait()
		r.forgetSession()
	}
	return v, err
}

// await runs work that cannot be interrupted, and stops waiting for it when ctx ends.
func await[T any](ctx context.Context, work func() (T, error)) (T, error) {
	var result, none T
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, err = recovered(work)
	}()
	select {
	case <-done:
		return result, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

// recovered turns a panic into an error.
func recovered[T any](work func() (T, error)) (result T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error (%v); please report it", cause)
		}
	}()
	return work()
}

func (h Hook) badInput(err error) error {
	return fmt.Errorf("reading the tool call from %s: %w", h.Agent.Title, err)
}
