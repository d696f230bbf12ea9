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
	if original, _, _, found := r.cutLines(request.Command()); found && r.event != r.sender.Events[0] {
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
	if agreed(d) {
		c.Approved = shownLosses(e, r.disk.Loses)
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

// agreed reports whether a call runs on a person's yes, given now or earlier, or at the keyboard if it runs at all.
func agreed(d call.Decision) bool {
	return d.By == call.ByHuman || d.By == call.ByGrant || d.Decision == call.Pending
}

// shownLosses gives patterns for what a prompt said that the call destroys, by its text or by the files that the look found.
func shownLosses(e *effect.Effects, found []string) (patterns []string) {
	for _, h := range e.Hazards {
		if pattern := map[string]string{"destroy-work": "*", "destroy-data": "*", "destroy-history": "*.git"}[h.Rule]; pattern != "" {
			patterns = append(patterns, pattern)
		}
	}
	for _, file := range found {
		patterns = append(patterns, realPath(file))
	}
	for _, a := range e.Accesses {
		// A program that picks among the files there is known to lose some only if the look found any.
		if a.Loss != effect.Kept && (a.Filter == nil || len(found) > 0) {
			patterns = append(patterns, strings.ReplaceAll(realPath(e.Machine.Abs(a.Path)), "/**/", "/*"))
		}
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
