package courier

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/agents/courier/wire"
	"github.com/elfbot/elfbot/agents/sandbox"
	"github.com/elfbot/elfbot/agents/session"
	"github.com/elfbot/elfbot/call"
	local "github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/security/forge"
)

// Session is one agent's session, as its courier needs to know it. The hook talks to the courier through it.
type Session struct {
	ID        string
	Workspace string
	Server    connection.Options // with its data directory filled in
	Kit       string             // a folder that the sandbox can read and not write
	Cache     string             // a folder that the sandbox can write
	Writable  []string           // the sandbox's other folders, beside the project and the temporary ones
	// Advice tells the agent what to do about a command that the courier cannot carry.
	Advice string
	// Program is elfbot itself.
	Program string
	// AgentPID is the process with which the courier ends; zero means the one that runs this hook.
	AgentPID int
}

// NewSession describes a session of an agent that has a sandbox. It touches no file.
func NewSession(a *agents.Agent, id, workspace string, server connection.Options) (s Session, err error) {
	home, err := os.UserHomeDir()
	if err == nil {
		server.Data, err = local.DataDir(server.Data)
	}
	if err == nil {
		server.Data, err = filepath.Abs(server.Data)
	}
	advice := "Leaving the sandbox does not help, so ask the user to run it."
	if a.Sandbox.LeavingFreesAll {
		advice = "To run it outside the sandbox, " + a.Sandbox.Leave + ". That asks a person."
	}
	return Session{ID: id, Workspace: workspace, Server: server, Kit: string(a.Kit()), Cache: sandbox.CacheDir(home), Advice: advice}, err
}

// hookLimit bounds each of the hook's exchanges with the courier, and its start.
const hookLimit = 10 * time.Second

func (s Session) name() string {
	return strings.TrimPrefix(session.Name("", s.ID, s.Workspace, s.Server.Data), "-")[:16]
}

// The courier's three folders: its own, the one that it shares with the sandbox, and the one that the sandbox only reads.
func (s Session) ownDir() string  { return filepath.Join(s.Server.Data, "courier", "running", s.name()) }
func (s Session) doorDir() string { return filepath.Join(s.Cache, "courier-"+s.name()) }
func (s Session) kitDir() string  { return filepath.Join(s.Kit, "couriers", s.name()) }

// workDir holds the temporary files of the courier's acts, and is where its programs run.
func (s Session) workDir() string { return s.ownDir() + ".work" }

// Line is what a command starts with to use the courier. The id is the call's, of letters and digits.
func (s Session) Line(id string) string {
	return "set -- " + id + "; . " + forge.Quote([]string{filepath.Join(s.kitDir(), "enter.sh")}) + "\n"
}

// CutLine undoes Line. It takes off nothing but that exact line.
func (s Session) CutLine(command string) (original string, found bool) {
	if m := regexp.MustCompile(`^set -- (\w+);`).FindStringSubmatch(command); m != nil {
		return strings.CutPrefix(command, s.Line(m[1]))
	}
	return command, false
}

// Start makes sure that the courier runs. Once it returns, the project's remotes are on record.
func (s Session) Start(ctx context.Context) error { return s.Begin(ctx, "", nil, call.Origin{}) }

// Begin tells the courier of a call that is about to run, and of the acts that it names. It starts a courier if none is running.
func (s Session) Begin(ctx context.Context, id string, names map[string][]string, origin call.Origin) error {
	request := wire.Request{Op: wire.Begin, Call: id, Names: names, Origin: origin}
	if s.tell(ctx, request) == nil {
		return nil
	}
	if err := s.launch(ctx); err != nil {
		return fmt.Errorf("starting the courier: %w", err)
	}
	return s.tell(ctx, request)
}

// End tells the courier that a call is over.
func (s Session) End(ctx context.Context, id string) {
	_ = s.tell(ctx, wire.Request{Op: wire.End, Call: id})
}

// Stop ends the courier, if one is running.
func (s Session) Stop(ctx context.Context) { _ = s.tell(ctx, wire.Request{Op: wire.Stop}) }

func (s Session) tell(ctx context.Context, request wire.Request) error {
	ctx, cancel := context.WithTimeout(ctx, hookLimit)
	defer cancel()
	var said strings.Builder
	status, err := wire.Call(ctx, s.ownDir(), nil, request, wire.Streams{Out: io.Discard, Err: &said})
	if err == nil && status != 0 {
		err = errors.New(strings.TrimSpace(strings.TrimPrefix(said.String(), "elfbot: ")))
	}
	return err
}

// launch starts a courier, and waits until it closes its output, which holds an error's text or nothing.
// It inherits none of the hook's streams, for which an agent would wait.
func (s Session) launch(ctx context.Context) error {
	if s.AgentPID == 0 {
		s.AgentPID = agentPID()
	}
	settings, err := json.Marshal(s)
	if err != nil {
		return err
	}
	said, says, err := os.Pipe()
	if err != nil {
		return err
	}
	defer said.Close()
	cmd := exec.Command(s.Program, "courier", "serve", string(settings))
	cmd.Dir, cmd.Stdout, cmd.SysProcAttr = "/", says, detached()
	if err := errors.Join(cmd.Start(), says.Close()); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	ctx, cancel := context.WithTimeout(ctx, hookLimit)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = said.Close() })()
	text, err := io.ReadAll(io.LimitReader(said, 4<<10))
	if err == nil && len(text) > 0 {
		err = errors.New(string(text))
	}
	return err
}

// agentPID finds the process that runs this hook, past the shells through which it does.
func agentPID() int {
	pid := os.Getppid()
	for {
		name, parent, found := describeProcess(pid)
		if !found || parent <= 1 || !strings.Contains(" sh bash dash zsh ksh fish env timeout ", " "+name+" ") {
			return pid
		}
		pid = parent
	}
}
