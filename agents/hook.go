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

// Hook answers one event of an agent's.
type Hook struct {
	Agent   *Agent
	Options Options
	SandboxOptions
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
		if e.answer != nil {
			e.answer = h.Agent.events[0].answer
		}
	}
	if !known {
		// Some other agent may be asking, and it would ignore a denial in this one's shape.
		return fmt.Errorf("%.40q is not an event that `elfbot hook %s` answers; run `elfbot install` for this agent", p.Event, h.Agent.Name)
	}

	v, err := recovered(func() (verdict, error) { return h.handle(ctx, sender, e, p) })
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

// handle does what an event's kind calls for.
func (h Hook) handle(ctx context.Context, sender *Agent, e event, p payload) (verdict, error) {
	switch e.kind {
	case directoryAdded:
		return verdict{}, noteAdded(h.Options, p.session(), p.Directory)
	case sessionEnd:
		err := endSession(ctx, h.Options, p.session())
		forgetAdded(h.Options, p.session())
		if h.Sandbox && sender.sandbox != nil && sender.sandbox.tidy != nil {
			sender.sandbox.tidy(sender.workspace())
		}
		return verdict{}, err
	default:
		return h.judge(ctx, sender, e, p)
	}
}

// judge puts a tool call to the server.
func (h Hook) judge(ctx context.Context, sender *Agent, e event, p payload) (verdict, error) {
	request, err := sender.request(p)
	if sender.isBookkeeping(request.Tool) || h.anotherHookAsks(sender, p, request.Workspace) {
		return verdict{outcome: noOpinion}, nil
	}
	if err != nil {
		return verdict{}, h.badInput(err)
	}
	confinement := h.confine(sender, e, p, &request)
	decision, err := h.ask(ctx, sender, e, p, request)
	if err != nil {
		return verdict{}, err
	}
	v := verdictOf(p, request, decision)
	if v.outcome == denied {
		return v, nil
	}
	v.confinement = confinement
	if v.passID != "" {
		err = sender.kit().GivePass(v.passID)
	}
	return v, err
}

// ask gets the server's decision, unless a person has just approved the same request.
func (h Hook) ask(ctx context.Context, sender *Agent, e event, p payload, request call.Request) (call.Decision, error) {
	server, err := Connect(h.Options)
	if err != nil {
		return call.Decision{}, err
	}
	if e.kind == dialog && takeReceipt(server.local, p.Turn, request) {
		return call.Decision{Decision: call.Allow, By: call.ByHuman}, nil
	}
	decision, err := server.Ask(ctx, request, sender.addedDirs(h.Options, p, request.Workspace)...)
	if err == nil && decision.Allowed() && decision.By == call.ByHuman && e.kind == beforeTool && sender.hasDialog() {
		leaveReceipt(server.local, p.Turn, request)
	}
	return decision, err
}

// anotherHookAsks reports whether the same call reaches another of elfbot's entries, so that nobody is asked twice.
func (h Hook) anotherHookAsks(sender *Agent, p payload, workspace string) bool {
	if sender != h.Agent && sender.hooked(sender.events[0].name, "") {
		return true
	}
	if sender.laterEvent == nil {
		return false
	}
	later := sender.laterEvent(p)
	if later == "" {
		return false
	}
	// An agent skips the file of a project that it does not trust. That file counts only if this run must have come from it.
	fromProject := sender == h.Agent && !sender.hooked(sender.events[0].name, "")
	return sender.hooked(later, "") || fromProject && sender.hooked(later, workspace)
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
