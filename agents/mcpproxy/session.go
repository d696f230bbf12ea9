package mcpproxy

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/call"
)

// Session asks about the calls that one run of the MCP proxy sees.
type Session struct {
	server  string
	base    call.Request
	options connection.Options

	mu   sync.Mutex
	kept []*asking // those whose client timed out
}

// NewSession names a session, and makes no connection. An empty workspace is the working directory.
func NewSession(server, workspace string, o connection.Options) (*Session, error) {
	cwd, cwdErr := os.Getwd()
	workspace, err := filepath.Abs(workspace)
	return &Session{server: server, base: call.Request{Session: "mcp-" + rand.Text(), Cwd: cwd, Workspace: workspace}, options: o}, cmp.Or(cwdErr, err)
}

// Check returns nil if the call is allowed.
func (s *Session) Check(ctx context.Context, tool string, arguments call.Input) error {
	request := s.base
	request.Tool, request.Input = agents.MCPTool(s.server, tool), arguments
	digest := callParams{Name: tool, Arguments: arguments}.digest()
	a := s.resume(ctx, digest)
	if a == nil {
		a = s.ask(request, digest)
	}
	if decision, err := s.await(ctx, a); err != nil || !decision.Allowed() {
		return errors.New(connection.Refusal(decision, err))
	}
	return nil
}

// End withdraws the requests that were kept, and ends the session's grants. If that fails they expire, and nothing else knows the session's name.
func (s *Session) End() {
	var stopping sync.WaitGroup
	for _, a := range s.kept {
		stopping.Go(a.stop)
	}
	stopping.Wait()
	_ = connection.EndSession(context.Background(), s.options, s.base.Session)
}
