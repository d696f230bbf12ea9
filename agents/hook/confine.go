package hook

import (
	"context"
	"maps"
	"os"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/sandbox"
	"github.com/elfbot/elfbot/agents/sandbox/insidegit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/redact"
)

// confinement is what must be done about the sandbox if a call is allowed.
type confinement struct {
	input   call.Input // replaces the call's, with the proof in it
	id      string     // of a call that carries the proof
	pass    bool       // it asks to leave
	carried string     // the id by which the courier knows the call; empty if it has no courier
}

// confine marks a command as inside only where the proof is sure to go with it.
// It leaves the command in the request as the agent wrote it.
func (r *run) confine(ctx context.Context, request *call.Request) (c confinement) {
	sender, e, p := r.sender, r.event, r.payload
	command := request.Command()
	if !r.Sandbox || sender.Sandbox == nil {
		return c
	}
	// The courier starts before any call, so that it records the project's remotes before one can change them.
	carrier, carries := r.startCourier(ctx)
	if command == "" {
		return c
	}
	kit := sender.Kit()
	if e.Kind == agents.Dialog {
		if original, id, withCourier, found := r.cutLines(command); found {
			request.Input = withCommand(request.Input, original)
			staysInside := sender.Sandbox.StaysInside
			if request.Leaving() && (staysInside == nil || !staysInside(sender, *request)) {
				request.Confinement.WritesOnly = !sender.Sandbox.LeavingFreesAll && !sandbox.AsksOutside(original)
				return confinement{id: id, pass: true}
			}
			// With no pass, it runs confined or not at all, whatever the dialog is about.
			if request.Leaving() {
				request.Dialog = "" // it is the agent's caution about a command that stays inside, which the mode may answer
			}
			request.Sandbox, request.Courier = call.SandboxInside, withCourier && mayNameAct(original)
			return confinement{id: id}
		}
	} else if sender.Sandbox.Prepare != nil {
		sender.Sandbox.Prepare(request.Workspace)
	}
	if sandbox.AsksOutside(command) {
		request.Sandbox = call.SandboxLeaving
	}
	// In plan mode the agent passes only commands that it knows to be harmless, and it would not know the proof.
	if !e.Rewrites || p.Planning() || call.LookupTool(request.Tool).Name != "Bash" {
		return c
	}
	home, _ := os.UserHomeDir()
	rivals := sender.RivalHooks(request.Workspace, r.TrustHook)
	switch c.pass = request.Leaving(); {
	case c.pass && len(insidegit.StandIns(request.Workspace)) == 0:
		// One that leaves gets the line only so that git overlooks the stand-ins of a command that is still running.
		return confinement{}
	case len(rivals) > 0:
		request.Confinement.Rival = cut(redact.Text(rivals[0]), call.MaxLabel)
		return confinement{}
	case kit.Prepare(home) != nil:
		return confinement{}
	case !c.pass && carries:
		request.Sandbox, request.Courier, c.carried = call.SandboxInside, mayNameAct(command), r.courierCallID()
		command = carrier.Line(c.carried) + command
	case !c.pass:
		request.Sandbox = call.SandboxInside
	}
	command, c.id = kit.WithProof(command)
	c.input = withCommand(request.Input, command)
	return c
}

func withCommand(input call.Input, command string) call.Input {
	input = maps.Clone(input)
	maps.Copy(input, call.TextInput("command", command))
	return input
}
