// Package courier_test drives the courier through the built binary's hook, with real git, ssh, gpg and gh against a stand-in forge.
// No sandbox is needed for that. The real agents' sandboxes are tried in e2e/agents.
package courier_test

import (
	"context"
	"crypto/rand"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/api"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/forge"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// desk is a user's machine in the middle of a session of Claude Code: a clone of the forge's repository, and a server in sandboxed mode.
type desk struct {
	*testenv.Server
	t             testing.TB
	forge         *forge.Forge
	env           testenv.Env
	home, project string
	session       string
}

// newDesk takes the server's elfbot.yaml, and commands that the user has run in the project before the session.
func newDesk(t testing.TB, yaml string, before ...string) *desk {
	return newDeskWith(t, nil, yaml, before...)
}

func newDeskWith(t testing.TB, settings testenv.Env, yaml string, before ...string) *desk {
	d := &desk{t: t, home: t.TempDir(), project: filepath.Join(t.TempDir(), "my project"), session: rand.Text()}
	d.forge = forge.New(t, d.home)
	d.Server = testenv.New(t, testenv.Env{"ELFBOT_AGENT_TOKEN": "", "ELFBOT_MODE": "sandboxed"}.With(settings))
	d.WriteConfig(yaml)
	d.Launch()
	d.AwaitReady()
	d.env = testenv.Env{
		"HOME": d.home, "ELFBOT_DATA": d.Data, "CLAUDE_PROJECT_DIR": d.project, "GIT_CONFIG_NOSYSTEM": "1", "PATH": os.Getenv("PATH"),
		"OWN": d.forge.URL(forge.Own), "OTHER": d.forge.URL(forge.Other), "OWN_SSH": d.forge.SSHURL(forge.Own),
	}
	if err := os.Mkdir(d.project, 0o700); err != nil {
		t.Fatal(err)
	}
	d.outside(strings.Join(append([]string{`git clone -q "$OWN" .`}, before...), " && "))
	// The hook calls a command inside once it finds these two. The tests leave the proof out.
	d.write("~/.claude/hooks/elfbot/hidden/canary", "x")
	d.write("~/.claude/hooks/elfbot/prove.sh", "")
	t.Cleanup(func() { d.hook("SessionEnd", "", "") })
	return d
}

func (d *desk) path(name string) string {
	if rest, inHome := strings.CutPrefix(name, "~/"); inHome {
		return filepath.Join(d.home, rest)
	}
	return filepath.Join(d.project, name)
}

func (d *desk) write(name, text string) {
	d.t.Helper()
	_ = os.MkdirAll(filepath.Dir(d.path(name)), 0o700) // if not, the write fails
	if err := os.WriteFile(d.path(name), []byte(text), 0o700); err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) exists(name string) bool {
	_, err := os.Lstat(d.path(name))
	return err == nil
}

// A job is a command that may be waiting for a person.
type job struct {
	*exec.Cmd
	d      *desk
	id     string
	output testenv.Buffer
}

func (d *desk) launch(stdin, program string, args ...string) *job {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*testenv.Patience)
	d.t.Cleanup(cancel)
	j := &job{Cmd: exec.CommandContext(ctx, program, args...), d: d}
	j.Env, j.Dir, j.SysProcAttr = d.env.List(), d.project, &syscall.SysProcAttr{Setsid: true}
	j.Stdin, j.Stdout, j.Stderr, j.Cancel = strings.NewReader(stdin), &j.output, &j.output, j.kill
	if err := j.Start(); err != nil {
		d.t.Fatal(err)
	}
	return j
}

func (j *job) kill() error { return syscall.Kill(-j.Process.Pid, syscall.SIGKILL) }

// ends waits for the job, which must succeed or fail as told, and must have said each text.
func (j *job) ends(succeeds bool, texts ...string) string {
	j.d.t.Helper()
	err := j.Wait()
	said := j.output.String()
	for _, text := range append(texts, "") {
		if (err == nil) != succeeds || !strings.Contains(said, text) || strings.Contains(said, forge.Token) {
			j.d.t.Fatalf("%q: want success: %v, and %q; got %v:\n%s", j.Args[len(j.Args)-1], succeeds, text, err, said)
		}
	}
	return strings.TrimSpace(said)
}

// outside runs a command as the user would.
func (d *desk) outside(command string) string {
	d.t.Helper()
	return d.launch("", "sh", "-c", command).ends(true)
}

// hook plays one event, and returns the command that the hook lets the agent run; empty if it lets none.
func (d *desk) hook(event, id, command string) string {
	d.t.Helper()
	return d.startHook(event, id, command).rewritten()
}

func (d *desk) startHook(event, id, command string) *job {
	payload := testenv.JSON(map[string]any{
		"hook_event_name": event, "session_id": d.session, "cwd": d.project, "tool_use_id": id, "tool_name": "Bash", "tool_input": map[string]string{"command": command},
	})
	return d.launch(payload, testenv.Binary(d.t), "hook", "claude", "--sandbox", "--no-undo")
}

func (j *job) rewritten() string {
	j.d.t.Helper()
	var reply struct {
		Output struct {
			Input struct {
				Command string `json:"command"`
			} `json:"updatedInput"`
		} `json:"hookSpecificOutput"`
	}
	_ = json.Unmarshal([]byte(j.ends(true)), &reply) // some events have no reply
	return reply.Output.Input.Command
}

// start has the agent begin a command, which the hook must pass with no prompt.
func (d *desk) start(command string) *job {
	d.t.Helper()
	id := rand.Text()
	hook := d.startHook("PreToolUse", id, command)
	_, rewritten, found := strings.Cut(hook.rewritten(), "\n")
	if !found {
		d.t.Fatalf("the hook did not pass %q: %s", command, hook.output.String())
	}
	// As in the sandbox, the user's own credentials are of no use to the command itself.
	j := d.launch("", "bash", "-c", "export GIT_SSL_CAINFO=/dev/null GIT_SSH_COMMAND=false GH_CONFIG_DIR=/dev/null GNUPGHOME=/dev/null\n"+rewritten)
	j.id = id
	return j
}

// run has the agent run a command that must succeed, with no prompt.
func (d *desk) run(command string, texts ...string) string {
	d.t.Helper()
	return d.start(command).ends(true, texts...)
}

// prompt waits until exactly one request is open, and returns it with its act.
func (d *desk) prompt() (api.OpenRequest, call.Act) {
	d.t.Helper()
	var open []api.OpenRequest
	testenv.Eventually(d.t, "one open request", func() bool {
		open = d.open()
		return len(open) == 1
	})
	act, _ := open[0].Call.Act() // the hook's own request has none
	return open[0], act
}

func (d *desk) open() []api.OpenRequest {
	var open api.OpenRequests
	_ = json.Unmarshal([]byte(d.Admin(http.MethodGet, "/v1/admin/requests", "").Body), &open)
	return open.Requests
}

func (d *desk) answer(id, answer string) {
	d.t.Helper()
	d.Admin(http.MethodPost, "/v1/requests/"+id+"/answer", testenv.JSON(map[string]string{"answer": answer}))
}

// refuse answers no to a request, which must take no lasting answer.
func (d *desk) refuse(id string) {
	d.t.Helper()
	for _, lasting := range []call.Answer{call.AnswerAlways, call.AnswerSession, call.AnswerPattern} {
		if r := d.Answer(id, lasting); r.Status != http.StatusUnprocessableEntity {
			d.t.Fatalf("answering %s: %v", lasting, r)
		}
	}
	d.answer(id, "deny")
}

// asks has the agent run a command that makes one prompt, answers that, and returns its act. One that is denied must take no grant.
func (d *desk) asks(command, answer string, texts ...string) call.Act {
	d.t.Helper()
	j := d.start(command)
	request, act := d.prompt()
	if answer == "deny" {
		d.refuse(request.ID)
	} else {
		d.answer(request.ID, answer)
	}
	j.ends(answer != "deny", texts...)
	return act
}

// commit is a command that commits a new file.
func commit(file string) string {
	return "mkdir -p \"$(dirname " + file + ")\" && date +%N >" + file + " && git add -f " + file + " && git commit -qm 'Add " + file + "'"
}

// level fails the test unless the forge's branch is where the project's is.
func (d *desk) level(branch string) {
	d.t.Helper()
	if here, there := d.outside("git rev-parse "+branch), d.forge.Git("rev-parse", branch); here != there {
		d.t.Fatalf("%s is %s here, and %s on the forge", branch, here, there)
	}
}
