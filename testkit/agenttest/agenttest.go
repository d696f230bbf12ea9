// Package agenttest runs the agent's side in-process, in a throwaway home, against a server that gives one decision.
package agenttest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/hook"
	"github.com/elfbot/elfbot/agents/install"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// Deadline is that of the hooks that Install writes.
const Deadline = 6 * time.Minute

// Gate is a server that parses requests as strictly as the real one, and gives all the same decision.
type Gate struct {
	*httptest.Server
	mu          sync.Mutex
	Decision    call.Decision
	LossAnswer  call.Decision // to a request about a loss
	Requests    []call.Request
	Notices     []call.Notice
	Reports     []call.ChangeReport
	Description string // served as /openapi.json
	Tokens      []string
}

// Isolate gives the test an empty home, and none of the tester's own settings.
func Isolate(t *testing.T) (home string) {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq("ELFBOT_URL ELFBOT_TOKEN ELFBOT_AGENT_TOKEN CLAUDE_CONFIG_DIR CODEX_HOME GEMINI_CLI_HOME CLAUDE_PROJECT_DIR GEMINI_PROJECT_DIR CURSOR_PROJECT_DIR CLAUDE_CODE_SESSION_ATTENDED") {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("ELFBOT_DATA", filepath.Join(home, "data"))
	return home
}

// NewGate starts a gate for the length of the test.
func NewGate(t *testing.T, outcome call.Outcome, by call.Cause) *Gate {
	g := &Gate{Decision: call.Decision{ID: "r1", Decision: outcome, By: by, Reason: "why"}}
	g.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		defer g.mu.Unlock()
		if r.URL.Path == "/openapi.json" {
			_, _ = io.WriteString(w, g.Description)
			return
		}
		if r.URL.Path == "/v1/paths" {
			_ = json.MarshalWrite(w, call.RulePaths{})
			return
		}
		g.Tokens = append(g.Tokens, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		if r.URL.Path == "/v1/agent" {
			_ = json.MarshalWrite(w, call.Profile{Name: "default", Mode: call.ModeSandboxed, Timeout: 300})
			return
		}
		body, _ := io.ReadAll(r.Body)
		if strings.HasSuffix(r.URL.Path, "/result") {
			w.WriteHeader(http.StatusNoContent)
			return
		}
		if r.URL.Path == "/v1/changes" {
			var report call.ChangeReport
			err := call.Decode(body, &report)
			if _, unclean := report.Clean(); err != nil || unclean != nil {
				t.Errorf("the hook sent a bad report: %v, %v", err, unclean)
			}
			g.Reports = append(g.Reports, report)
			w.WriteHeader(http.StatusNoContent)
			return
		}
		if r.URL.Path == "/v1/notices" {
			var notice call.Notice
			if err := call.Decode(body, &notice); err != nil {
				t.Errorf("the hook sent a bad notice: %v", err)
			}
			g.Notices = append(g.Notices, notice)
			_ = json.MarshalWrite(w, call.Noticed{Sent: true})
			return
		}
		request, err := call.Parse(body)
		if err != nil {
			t.Errorf("the hook sent a bad request: %v", err)
		}
		g.Requests = append(g.Requests, request)
		if request.IsLoss() {
			_ = json.MarshalWrite(w, g.LossAnswer)
			return
		}
		_ = json.MarshalWrite(w, g.Decision)
	}))
	t.Cleanup(g.Close)
	return g
}

// UseGate isolates the test, and points the hooks at a new gate.
func UseGate(t *testing.T, outcome call.Outcome, by call.Cause) *Gate {
	Isolate(t)
	g := NewGate(t, outcome, by)
	t.Setenv("ELFBOT_URL", g.URL)
	t.Setenv("ELFBOT_TOKEN", "token")
	return g
}

// Last returns the latest request.
func (g *Gate) Last() call.Request { return g.Requests[len(g.Requests)-1] }

// Lookup finds a coding agent.
func Lookup(t *testing.T, name string) *agents.Agent {
	t.Helper()
	agent, err := agents.Lookup(name)
	if err != nil {
		t.Fatal(err)
	}
	return agent
}

// Read returns a file's text.
func Read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// Write writes a file, and the directories above it.
func Write(t *testing.T, path, text string) {
	t.Helper()
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// Captured is an input that the real agent sent. Cursor's are written from its documentation.
func Captured(t *testing.T, name string) string {
	return Read(t, filepath.Join(testenv.Root(), "agents", "testdata", name+".json"))
}

// HookFrom runs the hook on one event, with no checkpoints, and returns its answer.
func HookFrom(t *testing.T, agent string, in io.Reader, deadline time.Duration) string {
	t.Helper()
	var out strings.Builder
	if err := (hook.Hook{Agent: Lookup(t, agent), Deadline: deadline, Options: hook.Options{NoUndo: true}}).Run(t.Context(), in, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// Hook is HookFrom for a text, with the default deadline.
func Hook(t *testing.T, agent, input string) string {
	t.Helper()
	return HookFrom(t, agent, strings.NewReader(input), 0)
}

// Play runs the hook on a captured input.
func Play(t *testing.T, name string) string {
	t.Helper()
	agent, _, _ := strings.Cut(name, "-")
	return Hook(t, agent, Captured(t, name))
}

// Saver returns a function that saves a planned change.
func Saver(t *testing.T) func(install.Change, error) install.Change {
	return func(change install.Change, err error) install.Change {
		t.Helper()
		if err == nil {
			err = change.Save()
		}
		if err != nil {
			t.Fatal(err)
		}
		return change
	}
}

// init ends a test's binary that has been run as elfbot, which the hooks here name it as. It would otherwise run
// all its tests again, each of which would start more.
func init() {
	if len(os.Args) > 1 && slices.Contains([]string{"hook", "courier", "inside"}, os.Args[1]) {
		os.Exit(2)
	}
}

// Install adds hooks that name the test's own binary, and returns the settings' path.
func Install(t *testing.T, name, project string) string {
	t.Helper()
	agent := Lookup(t, name)
	path, err := agent.SettingsPath(project)
	if err != nil {
		t.Fatal(err)
	}
	self, _ := os.Executable()
	Saver(t)(install.For(agent).Install(path, install.Setup{Program: self, Deadline: Deadline}))
	return path
}

// SandboxHome is an empty home with a project, on a machine that seems to have what a sandbox needs, but no agent.
func SandboxHome(t *testing.T, outcome call.Outcome, by call.Cause) (*Gate, string) {
	g := UseGate(t, outcome, by)
	home := os.Getenv("HOME")
	bin := t.TempDir()
	for _, program := range []string{"bwrap", "socat"} {
		if err := os.WriteFile(filepath.Join(bin, program), nil, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin)
	Write(t, filepath.Join(home, "project", "notes.txt"), "")
	t.Chdir(filepath.Join(home, "project"))
	return g, home
}

// PlanSandbox plans the installing of an agent's hooks with its sandbox.
func PlanSandbox(t *testing.T, name string) (install.Change, error) {
	path, _ := Lookup(t, name).SettingsPath("")
	self, _ := os.Executable()
	return install.For(Lookup(t, name)).Install(path, install.Setup{Program: self, Deadline: Deadline, Hook: hook.Options{Sandbox: true}})
}
