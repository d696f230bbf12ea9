package hook

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/checkpoint"
	"github.com/elfbot/elfbot/agents/session"
	"github.com/elfbot/elfbot/agents/work"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/redact"
)

// summaryLimit is how much of a call's text its entry keeps.
const summaryLimit = 300

// ownRequest returns the payload's call as the agent wrote it, without the proof.
func (r *run) ownRequest() call.Request {
	request, _ := r.sender.Request(r.payload)
	if original, _, found := r.sender.Kit().CutProof(request.Command()); found && r.event != r.sender.Events[0] {
		request.Input = withCommand(request.Input, original)
	}
	return request
}

// callKey names a call by what it does, for the events that lack the agent's own id for it.
func (r *run) callKey() string {
	request := r.ownRequest()
	return session.Name("call", request.Tool, redact.Text(request.Subject()))
}

// describeCall says what checkpoints need to know of a call, and whether it may change a project at all.
func (r *run) describeCall(request call.Request, d call.Decision) (c checkpoint.Call, changes bool) {
	tool := call.LookupTool(request.Tool)
	masked, _ := redact.Request(request)
	c = checkpoint.Call{
		ID: r.payload.CallID, Key: r.callKey(), Program: r.sender.Title, Summary: masked.Subject(),
		Confined: request.Sandbox == call.SandboxInside, AtKeyboard: d.Decision == call.Pending,
	}
	if tool.Kind != call.Shell {
		c.Summary = tool.Name + " " + strings.ReplaceAll(c.Summary, request.Workspace+"/", "")
	}
	c.Summary = cut(strings.TrimSpace(c.Summary), summaryLimit)
	switch tool.Kind {
	case call.EditFile, call.DeleteFile:
		for _, name := range request.Paths() {
			c.Only = append(c.Only, work.Place(request.Dir(), name))
		}
	case call.Shell, call.Other:
	default:
		return c, false
	}
	e := r.effects
	if e == nil { // a receipt answered, so the event before this one has said the rest
		return c, true
	}
	if d.By == call.ByHuman || d.By == call.ByGrant || c.AtKeyboard {
		c.Approved = shownLosses(e)
	}
	if tool.Kind != call.Shell {
		return c, true
	}
	// On Linux a sandbox ends with its command, and takes along what that has started.
	c.Lingers = e.Background && (!c.Confined || runtime.GOOS != "linux") || agents.Detaches(request)
	if len(e.Commands) == 0 || len(e.Hazards) > 0 || slices.ContainsFunc(e.Commands, func(c effect.Command) bool { return !c.FilesOnly || len(c.Env) > 0 }) {
		return c, true
	}
	for _, a := range e.Accesses {
		if (a.Op >= effect.Name || a.Loss != effect.Kept) && !firewall.IsStream(a.Path) {
			c.Writes = append(c.Writes, realPath(e.Machine.Abs(a.Path)))
		}
	}
	return c, len(c.Writes)+len(e.Copies) > 0
}

// shownLosses gives patterns for what a call's own text says that it destroys, and so what a yes to it agreed to.
func shownLosses(e *effect.Effects) (patterns []string) {
	if slices.ContainsFunc(e.Hazards, func(h effect.Hazard) bool { return strings.HasPrefix(h.Rule, "destroy-") }) {
		return []string{"*"}
	}
	for _, a := range e.Accesses {
		if a.Loss != effect.Kept {
			patterns = append(patterns, strings.ReplaceAll(realPath(e.Machine.Abs(a.Path)), "/**/", "/*"))
		}
	}
	for _, c := range e.Copies {
		patterns = append(patterns, realPath(e.Machine.Abs(c.To)))
	}
	return patterns
}

func realPath(path string) string { return files.Real(filepath.ToSlash(path)) }

// expectEdit adds what an edit tool is about to write to the session's own work.
func (r *run) expectEdit(request call.Request) {
	if r.event.Kind == agents.BeforeTool && request.Session != "" {
		work.Record(r.session, work.Expected(request))
	}
}
