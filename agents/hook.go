package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/elfbot/elfbot/call"
)

// noticeLimit bounds an event that needs no answer. It fits the few seconds that agents give a hook while they exit.
const noticeLimit = 2 * time.Second

// HookOptions are the flags that only hooks take.
type HookOptions struct {
	Sandbox   bool     `help:"Use the agent's own sandbox, and have each command prove that it runs there."`
	TrustHook []string `help:"Another hook, by a part of its command, that never rewrites a command." placeholder:"TEXT" sep:"none"`
	NoTask    bool     `help:"Leave the first line of your instruction out of prompts."`
}

// Hook answers one event of an agent's.
type Hook struct {
	Agent   *Agent
	Options Options
	HookOptions
	// Deadline bounds the whole run, withdrawal aside. Zero means one under the agent's default timeout.
	Deadline time.Duration
}

// Run reads the event from in and writes the one answer to out. Agents run the
// tool when a hook fails, so every failure is written as a denial. An error
// means that not even that was possible: exit with status 2 and its text on stderr.
func (h Hook) Run(ctx context.Context, in io.Reader, out, log io.Writer) error {
	limit := cmp.Or(h.Deadline, h.Agent.deadline)
	ctx, cancel := context.WithTimeoutCause(ctx, limit,
		fmt.Errorf("no answer came within the hook's deadline of %s (`elfbot install %s --deadline` sets it)", limit, h.Agent.Name))
	defer cancel()

	p, err := await(ctx, func() (payload, error) { return readPayload(in) })
	if err != nil {
		return h.Agent.events[0].answer(failure(h.badInput(err))).write(out)
	}
	sender := h.sender(p)
	e, known := h.Agent.event(p.Event)
	if !known {
		// The sender's own name for the event is answered in the shape that this entry was installed for.
		e, known = sender.event(p.Event)
		if known && e.answer != nil {
			e = &event{name: e.name, kind: e.kind, answer: h.Agent.events[0].answer}
		}
	}
	if !known {
		// Some other agent may be asking, and it would ignore a denial in this one's shape.
		return fmt.Errorf("%.40q is not an event that `elfbot hook %s` answers; run `elfbot install` for this agent", p.Event, h.Agent.Name)
	}

	r := &run{Hook: h, sender: sender, event: e, payload: p}
	v, err := recovered(func() (verdict, error) { return r.handle(ctx) })
	switch {
	case e.answer == nil && err != nil:
		fmt.Fprintf(log, "elfbot: %v\n", err)
		return nil
	case e.answer == nil:
		return nil
	case err != nil:
		v = failure(err)
	}
	return e.answer(v).write(out)
}

// sender is the agent that ran the hook, which need not be the one that it was installed for.
func (h Hook) sender(p payload) *Agent {
	for _, a := range all {
		if a.sent != nil && a.sent(p) {
			return a
		}
	}
	return h.Agent
}

// run is one event on its way through the hook.
type run struct {
	Hook
	sender  *Agent
	event   *event
	payload payload
}

// handle does what the event's kind calls for.
func (r *run) handle(ctx context.Context) (v verdict, err error) {
	switch r.event.kind {
	case beforeTool, dialog:
		return r.judge(ctx)
	case afterTool:
		err = r.reportRan(ctx)
	case instruction:
		err = r.noteTask()
	case directoryAdded:
		err = r.noteAdded()
	case notification:
		if r.sender.waitsAtKeyboard(r.payload) {
			err = r.notify(ctx, call.NoticeWaiting, r.payload.Message)
		}
	case turnEnd:
		r.dropDialogNotes()
		err = r.notify(ctx, call.NoticeClosing, cmp.Or(r.payload.LastMessage, r.payload.Response))
	case sessionEnd:
		err = endSession(ctx, r.Options, r.payload.session())
		r.forgetSession()
	case ignored:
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

func endSession(ctx context.Context, o Options, session string) error {
	if session == "" {
		return errors.New("the event names no session")
	}
	ctx, cancel := context.WithTimeout(ctx, noticeLimit)
	defer cancel()
	server, err := Connect(o)
	if err == nil {
		err = server.Client.EndSession(ctx, session)
	}
	if err != nil {
		return fmt.Errorf("the session's grants stay until they expire: %w", err)
	}
	return nil
}
