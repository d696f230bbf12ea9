package agents

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"github.com/elfbot/elfbot/call"
)

// MCPTool is the name under which an MCP server's tool is gated.
func MCPTool(server, tool string) string { return "mcp__" + server + "__" + tool }

// MCPSession asks about the calls that one run of the MCP proxy sees.
type MCPSession struct {
	server  string
	base    call.Request
	options Options
}

// NewMCPSession makes no connection. An empty workspace is the working directory.
func NewMCPSession(server, workspace string, o Options) (*MCPSession, error) {
	cwd, cwdErr := os.Getwd()
	workspace, err := filepath.Abs(workspace)
	return &MCPSession{server, call.Request{Session: "mcp-" + rand.Text(), Cwd: cwd, Workspace: workspace}, o}, cmp.Or(cwdErr, err)
}

// Check returns nil if the call is allowed. It looks for the server each time,
// because the proxy can outlive a login or start before there is one.
func (s *MCPSession) Check(ctx context.Context, tool string, arguments call.Input) error {
	request := s.base
	request.Tool, request.Input = MCPTool(s.server, tool), arguments
	var decision call.Decision
	server, err := Connect(s.options)
	if err == nil {
		decision, err = server.Ask(ctx, request)
	}
	if err != nil || !decision.Allowed() {
		return errors.New(Refusal(decision, err))
	}
	return nil
}

// End ends the session's grants. If that fails they expire, and nothing else knows the session's name.
func (s *MCPSession) End() { _ = endSession(context.Background(), s.options, s.base.Session) }
