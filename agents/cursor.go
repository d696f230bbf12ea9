package agents

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/call"
)

var cursor = &Agent{
	Name: "cursor", Title: "Cursor",
	ToDo: "Restart Cursor, and check that a command is put to you: this hook follows Cursor's documentation and has not been run against it.",
	Events: []*Event{
		{Name: "preToolUse", Kind: BeforeTool, Answer: answerCursor},
		{Name: "beforeMCPExecution", Kind: BeforeTool, Answer: answerCursor},
		{Name: "beforeShellExecution", Kind: BeforeTool, Answer: answerCursor, Optional: true},
		{Name: "beforeReadFile", Kind: BeforeTool, Answer: answerCursor, Optional: true},
		{Name: "postToolUse", Kind: AfterTool, Tell: tellCursor},
		{Name: "postToolUseFailure", Kind: AfterTool},
		{Name: "stop", Kind: TurnEnd, Tell: tellCursor, Wordless: true},
		{Name: "sessionStart", Kind: SessionStart},
		{Name: "sessionEnd", Kind: SessionEnd},
		// Cursor sends this to Claude Code's entries.
		{Name: "beforeSubmitPrompt", Kind: Instruction, Optional: true},
	},
	Settings: SettingsFormat{
		dir: ".cursor", file: "hooks.json", Flat: true,
		TimeoutUnit: time.Second, FailClosed: FailClosed{Cursor: true}, HereDocument: true,
	},
	Deadline:     50 * time.Second,
	rootVariable: "CURSOR_PROJECT_DIR",
	workspaceOf:  cursorWorkspace,
	bookkeeping:  "TodoWrite AskQuestion CreatePlan",
	Result:       cursorResult,
	translate:    translateCursor,
	sent:         func(p Payload) bool { return p.CursorVersion != "" },
	LaterEvent: func(p Payload) string {
		if strings.HasPrefix(p.Tool, "MCP:") && p.Event != "beforeMCPExecution" {
			return "beforeMCPExecution" // the only event that names the server
		}
		return ""
	},
}

// cursorFields are the members of a payload that only Cursor sends.
type cursorFields struct {
	CursorVersion string         `json:"cursor_version"`
	Roots         []string       `json:"workspace_roots"`
	Command       string         `json:"command"`
	FilePath      string         `json:"file_path"`
	Output        jsontext.Value `json:"tool_output"`
	MCPServer     string         `json:"mcp_server_name"`
}

// cursorWorkspace picks the window's folder that holds the call, or else its first.
func cursorWorkspace(p Payload) string {
	if len(p.Roots) == 0 {
		return ""
	}
	return p.Roots[max(0, slices.IndexFunc(p.Roots, func(root string) bool {
		rest, err := filepath.Rel(root, p.Cwd)
		return err == nil && filepath.IsLocal(rest)
	}))]
}

func translateCursor(p Payload, r *call.Request) {
	// Some events send the input as a string that holds JSON.
	if text := textOf(p.Input); text != "" {
		r.Input = DecodeInput([]byte(text))
	}
	tool, isMCP := strings.CutPrefix(p.Tool, "MCP:")
	switch {
	case p.Event == "beforeShellExecution":
		r.Tool, r.Input = "Bash", call.TextInput("command", p.Command)
	case p.Event == "beforeReadFile":
		r.Tool, r.Input = "Read", call.TextInput("file_path", p.FilePath)
	case p.Tool == "List":
		r.Tool = "ListDir"
	case p.Tool == "Fetch":
		r.Tool = "WebFetch"
	case isMCP || p.Event == "beforeMCPExecution":
		r.Tool = MCPTool(cmp.Or(p.MCPServer, "cursor"), tool)
	}
}

// answerCursor always takes a side, because Cursor counts silence as a failure.
func answerCursor(v Answer) Reply {
	return encode(struct {
		Permission   call.Outcome `json:"permission"`
		UserMessage  string       `json:"user_message,omitempty"`
		AgentMessage string       `json:"agent_message,omitempty"`
	}{v.allowOrDeny(), v.denial(), v.denial()})
}

// tellCursor adds to a tool's result, or at a turn's end starts another.
func tellCursor(event, text string) Reply {
	if event == "stop" {
		return encode(map[string]string{"followup_message": text})
	}
	return encode(map[string]string{"additional_context": text})
}
