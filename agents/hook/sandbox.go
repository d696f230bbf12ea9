package hook

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/sandbox"
	"github.com/elfbot/elfbot/agents/sandbox/insidegit"
	"github.com/elfbot/elfbot/call"
)

// What the hook remembers of a session's sandbox.
const (
	elsewhereName = "secrets" // those that were known at its start, with a zero byte after each
	roundName     = "round"   // changes whenever the user may have installed something
)

// searchLimit fits the time that an agent gives the hook at a session's start. A search that is cut short goes on at the next.
const searchLimit = 25 * time.Second

// sandboxed is a session's sandbox.
type sandboxed struct {
	sandbox.Profile
	project sandbox.Project
}

// sandbox returns the session's; nil where the hook has none to keep up to date.
func (r *run) sandbox() (*sandboxed, error) {
	if !r.Sandbox || r.sender.Sandbox == nil {
		return nil, nil
	}
	p, err := r.sender.Kit().Profile()
	if errors.Is(err, sandbox.ErrOlderKit) {
		return nil, nil
	}
	if err == nil {
		err = r.sender.Kit().Prepare(p.Options.Home)
	}
	if err != nil {
		return nil, fmt.Errorf("the sandbox's files are damaged (run `elfbot install %s`): %w", r.sender.Name, err)
	}
	return &sandboxed{p, sandbox.FindProject(p.Options.Home, r.sender.Workspace(r.payload))}, nil
}

func (r *run) update(ctx context.Context, s *sandboxed, search func(context.Context) error) error {
	if r.Relist == nil {
		return s.Update(ctx, search, nil) // the proof stops a command that could read what is not listed
	}
	return s.Update(ctx, search, func(p sandbox.Profile) error { return r.Relist(r.sender, p) })
}

// startSandbox looks for the secrets of every project, and tells the model the sandbox's rules.
func (r *run) startSandbox(ctx context.Context) error {
	s, err := r.sandbox()
	if s == nil {
		return err
	}
	s.Options.Kit.Prune()
	ctx, cancel := context.WithTimeout(ctx, searchLimit)
	defer cancel()
	err = r.update(ctx, s, func(ctx context.Context) error { return s.SearchProject(ctx, s.project) })
	err = errors.Join(err, r.update(ctx, s, s.SearchHome))
	if r.session.Read(elsewhereName) == "" {
		err = errors.Join(err, r.session.Write(elsewhereName, strings.Join(s.Found.Secrets, "\x00")+"\x00"))
	}
	r.tell(r.advice(s).Rules())
	return err
}

func (r *run) advice(s *sandboxed) sandbox.Advice {
	support := r.sender.Sandbox
	return sandbox.Advice{
		Profile: s.Profile, Project: s.project, Agent: r.sender.Name, Leave: support.Leave, LeavingFreesAll: support.LeavingFreesAll,
		NeedsEntry: support.NeedsEntry(s.Profile, s.project),
	}
}

// futile says why a call would fail even after a yes; nothing if it may work, or if the sandbox may be off.
func (r *run) futile(request call.Request) string {
	if r.effects == nil || request.Command() == "" && call.LookupTool(request.Tool).Kind != call.EditFile {
		return ""
	}
	s, _ := r.sandbox() // a fault shows before the call starts
	if s == nil {
		return ""
	}
	try := sandbox.Attempt{
		Effects: r.effects, Dir: request.Dir(), Writable: r.addedDirs(request.Workspace), Inside: request.Sandbox == call.SandboxInside,
		Carried: request.Courier, Leaving: request.Leaving() && (r.sender.Sandbox.LeavingFreesAll || request.Confinement.WritesOnly),
	}
	if barred := r.sender.Sandbox.Barred; barred != nil {
		try.Barred = barred(s.Profile)
	}
	return cut(r.advice(s).Futile(try), call.MaxLabel)
}

// newRound has the user's caches looked at again before the next command.
func (r *run) newRound() { r.session.Take(roundName) }

// readySandbox hides the secrets that the project has now, and writes what the command's proof must check. It comes last
// before a command starts, since a person may have taken long to answer. A command without the proof needs the first part too.
func (r *run) readySandbox(ctx context.Context, request call.Request, c confinement) error {
	if request.Command() == "" {
		return nil
	}
	s, err := r.sandbox()
	if s == nil {
		return err
	}
	if request.Leaving() {
		r.newRound()
	}
	if request.Sandbox == call.SandboxInside {
		s.BeforeCommand(ctx, s.project, request.Command())
	}
	_ = s.AfterCommand(ctx, s.project) // of one that ran in the background
	if err := r.update(ctx, s, func(ctx context.Context) error { return s.SearchProject(ctx, s.project) }); err != nil {
		return fmt.Errorf("looking for the project's secrets: %w", err)
	}
	s.AwaitReload()
	if c.id == "" {
		return nil
	}
	round := r.session.Read(roundName)
	if round == "" {
		round = rand.Text()
		if !request.Leaving() {
			_ = r.session.Write(roundName, round)
		}
	}
	return s.WriteScript(sandbox.Command{
		ID: c.id, Text: request.Command(), Project: s.project, Agent: r.sender.Name, Round: round,
		Elsewhere: strings.FieldsFunc(r.session.Read(elsewhereName), func(c rune) bool { return c == 0 }),
	})
}

// afterSandbox finishes what a command has left to do, and tells the model if the sandbox has stopped it.
func (r *run) afterSandbox(ctx context.Context) error {
	request, _ := r.sender.Request(r.payload)
	if request.Command() == "" {
		return nil
	}
	s, err := r.sandbox()
	if s == nil {
		return err
	}
	if _, missing := os.Lstat(s.project.Workspace + "/.git/HEAD"); missing != nil && r.payload.Task() == "" {
		insidegit.Abandon(s.project.Workspace)
	}
	agents.RemoveStandIns(s.project.Workspace)
	if !request.Leaving() && !sandbox.AsksOutside(request.Command()) {
		if cause := r.advice(s).Explain(r.payload.Printed()); cause != "" {
			r.tell(cause)
		}
	}
	return s.AfterCommand(ctx, s.project)
}
