package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/call"
)

// sessionEndLimit fits the few seconds that agents give a hook while they exit.
const sessionEndLimit = 2 * time.Second

// Hook answers one event of an agent's.
type Hook struct {
	Agent   *Agent
	Options Options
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

	var p payload
	if err := await(ctx, func() (err error) { p, err = readPayload(in); return err }); err != nil {
		return h.write(out, beforeTool, failure(h.badInput(err)))
	}
	sender := h.Agent
	if sender == claude && p.CursorVersion != "" {
		sender = cursor // it runs Claude's hooks too, with its own input
	}
	kind, known := sender.events[cmp.Or(p.Event, sender.install[0])]
	if !known && sender != h.Agent {
		kind, known = h.Agent.events[p.Event]
	}
	switch {
	case !known:
		// Some other agent may be asking, and it would ignore a denial in this one's shape.
		return fmt.Errorf("%.40q is not an event that `elfbot hook %s` answers; run `elfbot install` for this agent", p.Event, h.Agent.Name)
	case kind == sessionEnd:
		if err := endSession(ctx, h.Options, p.session()); err != nil {
			fmt.Fprintf(log, "elfbot: the session's grants stay until they expire: %v\n", err)
		}
		return nil
	case sender != h.Agent && sender.installedForUser():
		return h.write(out, kind, verdict{stance: noOpinion}) // its own hook asks
	}
	var v verdict
	if err := guarded(func() (err error) { v, err = h.decide(ctx, sender, kind, p); return err }); err != nil {
		v = failure(err)
	}
	return h.write(out, kind, v)
}

// await runs work that cannot be interrupted, and stops waiting for it when
// ctx ends. What work writes may be read only if the error is nil.
func await(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- guarded(work) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func guarded(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error (%v); please report it", cause)
		}
	}()
	return work()
}

func (h Hook) decide(ctx context.Context, sender *Agent, kind eventKind, p payload) (verdict, error) {
	request, err := sender.request(p)
	if sender.isBookkeeping(request.Tool) {
		return verdict{stance: noOpinion}, nil
	}
	if err != nil {
		return verdict{}, h.badInput(err)
	}
	gate, err := Connect(h.Options)
	if err != nil {
		return verdict{}, err
	}
	if kind == ownPrompt && takeReceipt(gate.local, p.Turn, request) {
		return verdict{stance: approved}, nil
	}
	decision, err := gate.Ask(ctx, request)
	if err != nil || !decision.Allowed() {
		return verdict{reason: Refusal(decision, err)}, nil
	}
	if kind == beforeTool && decision.By == call.ByHuman && sender.events["PermissionRequest"] == ownPrompt {
		leaveReceipt(gate.local, p.Turn, request)
	}
	return verdict{stanceOf(request, decision), "Allowed by elfbot (" + string(decision.By) + ")"}, nil
}

func failure(err error) verdict { return verdict{reason: Refusal(call.Decision{}, err)} }

func (h Hook) badInput(err error) error {
	return fmt.Errorf("reading the tool call from %s: %w", h.Agent.Title, err)
}

func endSession(ctx context.Context, o Options, session string) error {
	if session == "" {
		return errors.New("the event names no session")
	}
	gate, err := Connect(o)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, sessionEndLimit)
	defer cancel()
	return gate.Client.EndSession(ctx, session)
}

func (h Hook) write(out io.Writer, kind eventKind, v verdict) error {
	data, err := json.Marshal(h.Agent.answer(kind, v), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = out.Write(append(data, '\n'))
	}
	return err
}
