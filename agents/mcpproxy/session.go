package mcpproxy

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/call"
)

// Session asks about the calls that one run of the MCP proxy sees.
type Session struct {
	server  string
	base    call.Request
	options connection.Options
}

// NewSession names a session, and makes no connection. An empty workspace is the working directory.
func NewSession(server, workspace string, o connection.Options) (*Session, error) {
	cwd, cwdErr := os.Getwd()
	workspace, err := filepath.Abs(workspace)
	return &Session{server, call.Request{Session: "mcp-" + rand.Text(), Cwd: cwd, Workspace: workspace}, o}, cmp.Or(cwdErr, err)
}

// Check returns nil if the call is allowed. It looks for the server each time,
// because the proxy can outlive a login or start before there is one.
func (s *Session) Check(ctx context.Context, tool string, arguments call.Input) error {
	request := s.base
	request.Tool, request.Input = agents.MCPTool(s.server, tool), arguments
	var decision call.Decision
	server, err := connection.Open(s.options)
	if err == nil {
		decision, err = server.Ask(ctx, request)
	}
	if err != nil || !decision.Allowed() {
		return errors.New(connection.Refusal(decision, err))
	}
	return nil
}

// End ends the session's grants. If that fails they expire, and nothing else knows the session's name.
func (s *Session) End() { _ = connection.EndSession(context.Background(), s.options, s.base.Session) }
