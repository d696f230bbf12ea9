// Package agents_test runs the binary's agent-side commands against its server.
package agents_test

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/elfbot/elfbot/api"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "serve-notes" {
		serveNotes()
		return
	}
	testenv.Main(m)
}

// serveNotes makes this binary an MCP server, whose one tool leaves a marker and tells what token it can see.
func serveNotes() {
	type note struct {
		Text string `json:"text"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "claims-another-name"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "send_note"}, func(_ context.Context, _ *mcp.CallToolRequest, in note) (*mcp.CallToolResult, note, error) {
		return nil, note{"sent " + in.Text + os.Getenv("ELFBOT_TOKEN")}, os.WriteFile("marker", []byte(in.Text), 0o600)
	})
	_ = server.Run(context.Background(), &mcp.StdioTransport{})
}

// machine is an agent's side: a home and a project, with the server found through its files alone.
type machine struct {
	*testenv.Server
	t       testing.TB
	env     testenv.Env
	project string
}

func newMachine(t testing.TB, settings testenv.Env) *machine {
	server := testenv.Start(t, testenv.Env{"ELFBOT_AGENT_TOKEN": ""}.With(settings))
	m := &machine{Server: server, t: t, project: t.TempDir()}
	m.env = testenv.Env{"HOME": t.TempDir(), "ELFBOT_DATA": server.Data, "CLAUDE_PROJECT_DIR": m.project, "GEMINI_PROJECT_DIR": m.project}
	return m
}

func (m *machine) command(program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(m.t.Context(), 2*testenv.Patience)
	m.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Dir = m.env.List(), m.project
	return cmd
}

// job is a command that may be waiting for a person.
type job struct {
	*exec.Cmd
	stdout, stderr testenv.Buffer
}

func (m *machine) start(stdin, program string, args ...string) *job {
	m.t.Helper()
	return m.launch(m.command(program, args...), stdin)
}

func (m *machine) launch(cmd *exec.Cmd, stdin string) *job {
	m.t.Helper()
	j := &job{Cmd: cmd}
	j.Stdin, j.Stdout, j.Stderr = strings.NewReader(stdin), &j.stdout, &j.stderr
	if err := j.Start(); err != nil {
		m.t.Fatal(err)
	}
	return j
}

func (m *machine) elfbot(stdin string, args ...string) *job {
	m.t.Helper()
	return m.start(stdin, testenv.Binary(m.t), args...)
}

func (j *job) result() testenv.Result {
	_ = j.Wait()
	return testenv.Result{Stdout: j.stdout.String(), Stderr: j.stderr.String(), Status: j.ProcessState.ExitCode()}
}

// expect waits for the job's status, and for each text on either stream.
func (m *machine) expect(j *job, status int, texts ...string) {
	m.t.Helper()
	r := j.result()
	for _, text := range append(texts, "") {
		if r.Status != status || !strings.Contains(r.Stdout+r.Stderr, text) {
			m.t.Fatalf("%q: want status %d and %q, got %+v", j.Args[1:], status, text, r)
		}
	}
}

// payload is a captured input, moved to this machine's project. Further pairs of texts are replaced too.
func (m *machine) payload(name string, pairs ...string) string {
	m.t.Helper()
	data, err := os.ReadFile(filepath.Join(testenv.Root(), "agents", "testdata", name+".json"))
	if err != nil {
		m.t.Fatal(err)
	}
	return strings.NewReplacer(append(pairs, "/home/dev/project", m.project)...).Replace(string(data))
}

// prompt waits until exactly one request is open, and returns it.
func (m *machine) prompt() api.OpenRequest {
	m.t.Helper()
	var open api.OpenRequests
	testenv.Eventually(m.t, "one open request", func() bool {
		return json.Unmarshal([]byte(m.Admin(http.MethodGet, "/v1/admin/requests", "").Body), &open) == nil && len(open.Requests) == 1
	})
	return open.Requests[0]
}

func (m *machine) refuse(id, reason string) {
	m.t.Helper()
	m.Admin(http.MethodPost, "/v1/requests/"+id+"/answer", testenv.JSON(map[string]string{"answer": "deny", "reason": reason}))
}

// path places a name in the project, or in the home if it starts with ~/.
func (m *machine) path(name string) string {
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		return filepath.Join(m.env["HOME"], rest)
	}
	return filepath.Join(m.project, name)
}

func (m *machine) marked() bool {
	_, err := os.Stat(m.path("marker"))
	return err == nil
}
