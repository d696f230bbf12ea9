package testenv

import (
	"bytes"
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// The tokens that Start gives a server unless its Env says otherwise. An empty value there has them generated.
const (
	AgentToken = "test-agent-token-0123456789abcdef"
	AdminToken = "test-admin-token-0123456789abcdef"
)

// Server is a running `elfbot serve`.
type Server struct {
	URL        string
	Data       string
	AgentToken string
	AdminToken string
	Env        Env // what the next Restart uses; tests may change it

	t       testing.TB
	output  *Buffer
	process *process
}

// Start runs the binary with its own home, data directory and port, and waits
// until it is ready. Servers given the same Shared settings are replicas.
func Start(t testing.TB, env Env) *Server {
	t.Helper()
	s := New(t, env)
	s.Restart()
	return s
}

// New is Start without starting, for a test that prepares the data directory first.
func New(t testing.TB, env Env) *Server {
	t.Helper()
	Slow(t)
	home := t.TempDir()
	env = Env{
		"HOME": home, "ELFBOT_DATA": filepath.Join(home, "data"), "ELFBOT_LISTEN": FreeAddress(),
		"ELFBOT_AGENT_TOKEN": AgentToken, "ELFBOT_ADMIN_TOKEN": AdminToken,
	}.With(env)
	s := &Server{URL: "http://" + env["ELFBOT_LISTEN"], Data: env["ELFBOT_DATA"], Env: env, t: t, output: &Buffer{}}
	t.Cleanup(func() {
		s.Kill()
		if out := s.Output(); strings.Contains(out, "DATA RACE") || strings.Contains(out, "panic") {
			t.Errorf("the server raced or panicked")
		}
		if out := s.Output(); t.Failed() {
			t.Logf("the output of %s ends:\n%s", s.URL, out[max(0, len(out)-12_000):])
		}
	})
	return s
}

// For returns the server as seen from a subtest, so that its helpers fail that test.
func (s *Server) For(t testing.TB) *Server {
	view := *s
	view.t = t
	return &view
}

// WriteConfig writes the server's elfbot.yaml.
func (s *Server) WriteConfig(yaml string) {
	s.t.Helper()
	_ = os.MkdirAll(s.Data, 0o700)
	if err := os.WriteFile(filepath.Join(s.Data, "elfbot.yaml"), []byte(yaml), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

// Restart kills the server if it runs, starts it on the same port and data, and waits until it is ready.
func (s *Server) Restart() {
	s.t.Helper()
	s.Launch()
	s.AwaitReady()
}

// Launch is Restart without the wait.
func (s *Server) Launch() {
	s.t.Helper()
	s.Kill()
	cmd := exec.Command(Binary(s.t), "serve")
	cmd.Env = s.Env.List()
	var err error
	if s.process, err = spawn(cmd, s.output); err != nil {
		s.t.Fatal(err)
	}
}

// AwaitReady waits for /readyz.
func (s *Server) AwaitReady() {
	s.t.Helper()
	Eventually(s.t, "the server to be ready", func() bool {
		if !s.process.running() {
			s.t.Fatal("the server exited")
		}
		r, err := s.Try(context.Background(), http.MethodGet, "/readyz", "", "")
		return err == nil && r.Status == http.StatusOK
	})
	s.AgentToken, s.AdminToken = s.token("ELFBOT_AGENT_TOKEN", "agent.token"), s.token("ELFBOT_ADMIN_TOKEN", "admin.token")
}

func (s *Server) token(variable, file string) string {
	token := []byte(s.Env[variable])
	if len(token) == 0 {
		token, _ = os.ReadFile(filepath.Join(s.Data, file))
	}
	return string(bytes.TrimSpace(token))
}

// Kill is kill -9.
func (s *Server) Kill() {
	if s.process != nil {
		s.process.end(os.Kill)
	}
}

// Stop sends SIGTERM, and returns the exit status.
func (s *Server) Stop() int {
	s.process.end(syscall.SIGTERM)
	return s.process.cmd.ProcessState.ExitCode()
}

// Signal sends a signal and does not wait.
func (s *Server) Signal(signal os.Signal) { _ = s.process.cmd.Process.Signal(signal) }

// PID is the server's process id.
func (s *Server) PID() int { return s.process.cmd.Process.Pid }

// Output is all that the server has printed, across restarts.
func (s *Server) Output() string { return s.output.String() }

// AwaitOutput waits until the server has printed the text.
func (s *Server) AwaitOutput(text string) {
	s.t.Helper()
	Eventually(s.t, "the server to print "+text, func() bool { return strings.Contains(s.Output(), text) })
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Run runs a command of the binary as the server's operator would, with its settings.
func (s *Server) Run(args ...string) Result {
	s.t.Helper()
	return Run(s.t, s.Env, "", args...)
}

// MustRun is Run for a command that must succeed. It returns the standard output, trimmed.
func (s *Server) MustRun(args ...string) string {
	s.t.Helper()
	r := s.Run(args...)
	if r.Status != 0 {
		s.t.Fatalf("elfbot %s: %+v", strings.Join(args, " "), r)
	}
	return strings.TrimSpace(r.Stdout)
}

// Run runs the binary to its end.
func Run(t testing.TB, env Env, stdin string, args ...string) Result {
	t.Helper()
	binary := Binary(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*Patience)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env.List(), strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil || ctx.Err() != nil {
		t.Fatalf("elfbot %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: cmd.ProcessState.ExitCode()}
}
