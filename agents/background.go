package agents

import (
	"cmp"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
)

// unnamedTask stands for a background command whose id the agent has not given.
const unnamedTask = "unnamed"

// Task returns Claude Code's name for a command that goes on in the background after its call; empty if none does.
func (p Payload) Task() string {
	result := DecodeInput(p.Result)
	asked := asksFor(call.Request{Tool: p.Tool, Input: DecodeInput(p.Input)}, "run_in_background") || p.Tool == "Monitor"
	task := result.Text("backgroundTaskId")
	if asked && p.Event != "PostToolUseFailure" {
		task = cmp.Or(task, result.Text("taskId"), unnamedTask)
	}
	return task
}

// TaskOver reports whether the event says that a background task has ended: by a message about it, or by a list that lacks it.
func (p Payload) TaskOver(task string) bool {
	if p.Tasks == nil {
		return strings.HasPrefix(p.Prompt, "<task-notification>") && strings.Contains(p.Prompt, "<task-id>"+task+"</task-id>") && strings.Contains(p.Prompt, "<status>")
	}
	return !slices.ContainsFunc(p.Tasks, func(t backgroundTask) bool { return t.ID == task || task == unnamedTask })
}

type backgroundTask struct {
	ID string `json:"id"`
}

// FromUser reports whether an instruction is the user's, and not a tagged message that the agent sends itself.
func (p Payload) FromUser() bool { return !strings.HasPrefix(strings.TrimSpace(p.Prompt), "<") }

// Detaches reports whether a call asks for its command to be left running, with no later word of its end.
func Detaches(r call.Request) bool { return asksFor(r, "is_background") }
