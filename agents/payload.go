package agents

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/files"
)

// maxPayload is above the server's limit, because a payload can carry a file that is not sent on.
const maxPayload = 64 << 20

// Payload is what the hook reads of any agent's input.
type Payload struct {
	Event            string           `json:"hook_event_name"`
	Session          string           `json:"session_id"`
	Conversation     string           `json:"conversation_id"`
	Turn             string           `json:"turn_id"`
	Cwd              string           `json:"cwd"`
	Prompt           string           `json:"prompt"`
	LastMessage      string           `json:"last_assistant_message"`
	Message          string           `json:"message"`
	NotificationType string           `json:"notification_type"`
	Directory        string           `json:"directory"`
	Mode             string           `json:"permission_mode"`
	Tool             string           `json:"tool_name"`
	Input            jsontext.Value   `json:"tool_input"`
	CallID           string           `json:"tool_use_id"`
	Result           jsontext.Value   `json:"tool_response"`
	Error            jsontext.Value   `json:"error"`
	Interrupted      jsontext.Value   `json:"is_interrupt"`
	Transcript       string           `json:"transcript_path"`
	Tasks            []backgroundTask `json:"background_tasks"`
	Timers           []jsontext.Value `json:"session_crons"`
	Prolonged        bool             `json:"stop_hook_active"`
	ErrorDetails     jsontext.Value   `json:"error_details"`
	Reason           jsontext.Value   `json:"reason"`

	geminiFields
	cursorFields
}

// ReadPayload reads and parses one event. Its errors quote no value.
func ReadPayload(r io.Reader) (Payload, error) {
	var p Payload
	data, err := files.Text(io.LimitReader(r, maxPayload))
	if err != nil {
		return p, err
	}
	if len(data) >= maxPayload {
		return p, &call.LimitError{What: "it", Limit: fmt.Sprintf("%d MiB", maxPayload>>20)}
	}
	err = json.Unmarshal(data, &p)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return Payload{}, fmt.Errorf("invalid JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	// Only the member is named, since the library's own text would quote a value that may be a secret.
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return Payload{}, fmt.Errorf("%q has the wrong type", cmp.Or(string(semantic.JSONPointer), "/"))
	}
	p.Event, p.Tool = strings.TrimSpace(p.Event), strings.TrimSpace(p.Tool)
	return p, err
}

// Printed returns what a command printed, from the event after it.
func (p Payload) Printed() string {
	var result, failure string
	_, _ = json.Unmarshal(p.Result, &result), json.Unmarshal(p.Error, &failure) // each may be missing, or no text
	streams := DecodeInput(p.Result)
	return strings.Join([]string{result, failure, streams.Text("stdout"), streams.Text("stderr")}, "\n")
}

// SessionID names the agent's session.
func (p Payload) SessionID() string { return cmp.Or(p.Conversation, p.Session) }

// Planning reports whether the agent is in its own plan mode.
func (p Payload) Planning() bool { return call.Fold(strings.TrimSpace(p.Mode)) == "plan" }

// Request maps a payload onto a call. Most tool names need no mapping, as call's table knows them.
func (a *Agent) Request(p Payload) (call.Request, error) {
	r := call.Request{Tool: p.Tool, Input: DecodeInput(p.Input), Session: p.SessionID(), Cwd: p.Cwd, Workspace: a.Workspace(p)}
	if a.translate != nil {
		a.translate(p, &r)
	}
	switch {
	case r.Tool == "":
		return r, errors.New(`"tool_name" is missing`)
	case r.Input == nil:
		return r, errors.New(`"tool_input" must be a JSON object`)
	}
	return r, nil
}

// DecodeInput returns nil for anything but a JSON object.
func DecodeInput(data []byte) call.Input {
	var input call.Input
	if json.Unmarshal(data, &input) != nil {
		return nil
	}
	return input
}

// asksFor reports whether a shell call sets an option. Any value that is not plainly
// empty counts, because agents accept spellings such as "true".
func asksFor(r call.Request, option string) bool {
	value := r.Input[option].Clone()
	_ = value.Compact()
	return r.Command() != "" && !slices.Contains([]string{"", "null", "false", `"false"`, "[]", "{}"}, string(value))
}

// Workspace returns the project's root. It never comes from the call's own directory, which the model can choose.
func (a *Agent) Workspace(p Payload) string {
	if a.workspaceOf != nil && a.workspaceOf(p) != "" {
		return a.workspaceOf(p)
	}
	dir, _ := os.Getwd()
	return cmp.Or(os.Getenv(a.rootVariable), dir)
}
