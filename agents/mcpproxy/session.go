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

	reports sync.WaitGroup

	mu   sync.Mutex
	kept []*asking // those whose client timed out
}

// NewSession names a session, and makes no connection. An empty workspace is the working directory.
func NewSession(server, workspace string, o connection.Options) (*Session, error) {
	cwd, cwdErr := os.Getwd()
	workspace, err := filepath.Abs(workspace)
	return &Session{server: server, base: call.Request{Session: "mcp-" + rand.Text(), Cwd: cwd, Workspace: workspace}, options: o}, cmp.Or(cwdErr, err)
}

// Check is a [Check]. Only a call that a person approved has a Report.
func (s *Session) Check(ctx context.Context, tool string, arguments call.Input) (Report, error) {
	request := s.base
	request.Tool, request.Input = agents.MCPTool(s.server, tool), arguments
	digest := callParams{Name: tool, Arguments: arguments}.digest()
	a := s.resume(ctx, digest)
	if a == nil {
		a = s.ask(request, digest)
	}
	decision, err := s.await(ctx, a)
	if err != nil || !decision.Allowed() {
		return nil, errors.New(connection.Refusal(decision, err))
	}
	return s.reportFor(decision), nil
}

func (s *Session) reportFor(d call.Decision) Report {
	if !d.Allowed() || d.By != call.ByHuman {
		return nil
	}
	return func(result call.Result) {
		s.reports.Go(func() { connection.ReportResult(context.Background(), s.options, d.ID, result) })
	}
}

// End withdraws the requests that were kept, and ends the session's grants. If that fails they expire, and nothing else knows the session's name.
func (s *Session) End() {
	var stopping sync.WaitGroup
	for _, a := range s.kept {
		stopping.Go(func() {
			a.stop()
			s.reportFor(a.decision).failed(neverRan)
		})
	}
	stopping.Wait()
	s.reports.Wait()
	_ = connection.EndSession(context.Background(), s.options, s.base.Session)
}
