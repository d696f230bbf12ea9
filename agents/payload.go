package agents

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/elfbot/elfbot/call"
)

// maxPayload is above the server's limit, because a payload can carry a file that is not sent on.
const maxPayload = 64 << 20

// payload is what the hook reads of any agent's input.
type payload struct {
	Event   string         `json:"hook_event_name"`
	Session string         `json:"session_id"`
	Turn    string         `json:"turn_id"`
	Cwd     string         `json:"cwd"`
	Tool    string         `json:"tool_name"`
	Input   jsontext.Value `json:"tool_input"`

	// Gemini's.
	MCP struct {
		Server string `json:"server_name"`
		Tool   string `json:"tool_name"`
	} `json:"mcp_context"`

	// Cursor's.
	CursorVersion string   `json:"cursor_version"`
	Conversation  string   `json:"conversation_id"`
	Roots         []string `json:"workspace_roots"`
	Command       string   `json:"command"`
	FilePath      string   `json:"file_path"`
	MCPServer     string   `json:"mcp_server_name"`
}

// readText honours a byte-order mark, which Windows shells and editors add.
func readText(r io.Reader) ([]byte, error) {
	return io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
}

func readPayload(r io.Reader) (payload, error) {
	var p payload
	data, err := readText(io.LimitReader(r, maxPayload))
	if err != nil {
		return p, err
	}
	if len(data) >= maxPayload {
		return p, &call.LimitError{What: "it", Limit: fmt.Sprintf("%d MiB", maxPayload>>20)}
	}
	err = json.Unmarshal(data, &p)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return payload{}, fmt.Errorf("invalid JSON at byte %d: %w", syntax.ByteOffset, syntax.Err)
	}
	// The library's own text would quote the value, which may be a secret.
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return payload{}, fmt.Errorf("%q has the wrong type", cmp.Or(string(semantic.JSONPointer), "/"))
	}
	p.Event, p.Tool = strings.TrimSpace(p.Event), strings.TrimSpace(p.Tool)
	return p, err
}

func (p payload) session() string { return cmp.Or(p.Conversation, p.Session) }

// request maps a payload onto a call. Most tool names need no mapping, as call's table knows them.
func (a *Agent) request(p payload) (call.Request, error) {
	r := call.Request{Tool: p.Tool, Session: p.session(), Cwd: p.Cwd, Workspace: a.workspace(p)}
	switch p.Event {
	case "beforeShellExecution":
		r.Tool, r.Input = "Bash", call.TextInput("command", p.Command)
		return r, nil
	case "beforeReadFile":
		r.Tool, r.Input = "Read", call.TextInput("file_path", p.FilePath)
		return r, nil
	}
	if p.Tool == "" {
		return r, errors.New(`"tool_name" is missing`)
	}
	switch tool, isMCP := strings.CutPrefix(p.Tool, "MCP:"); {
	case p.MCP.Server != "":
		r.Tool = MCPTool(p.MCP.Server, cmp.Or(p.MCP.Tool, p.Tool))
	case isMCP || p.Event == "beforeMCPExecution":
		r.Tool = MCPTool(cmp.Or(p.MCPServer, "cursor"), tool)
	case a == codex && p.Tool == "view_image":
		r.Tool = "Read"
	}
	input := p.Input
	if text := (call.Input{"": input}).Text(""); a == cursor && text != "" {
		input = jsontext.Value(text)
	}
	if json.Unmarshal(input, &r.Input) != nil || r.Input == nil {
		return r, errors.New(`"tool_input" must be a JSON object`)
	}
	return r, nil
}

// workspace never comes from the call's own directory, which the model can choose.
func (a *Agent) workspace(p payload) string {
	if a == cursor && len(p.Roots) > 0 {
		holdsCall := func(root string) bool { _, ok := below(root, p.Cwd); return ok }
		return p.Roots[max(0, slices.IndexFunc(p.Roots, holdsCall))]
	}
	if root := os.Getenv(a.rootVariable); root != "" {
		return root
	}
	// Codex starts the hook in the project, wherever the command will run.
	dir, _ := os.Getwd()
	return dir
}

// below returns path relative to dir, if it lies there.
func below(dir, path string) (string, bool) {
	rest, err := filepath.Rel(dir, path)
	return rest, err == nil && dir != "" && filepath.IsLocal(rest)
}
