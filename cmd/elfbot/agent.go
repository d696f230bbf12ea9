package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/agents/hook"
	"github.com/elfbot/elfbot/agents/install"
	"github.com/elfbot/elfbot/internal/settings"
)

// agentCommands run on the agent's machine.
type agentCommands struct {
	Install   installCommand   `cmd:"" group:"Agents" help:"Make a coding agent ask elfbot before each tool call."`
	Uninstall uninstallCommand `cmd:"" group:"Agents" help:"Remove elfbot's hooks from a coding agent."`
	Changes   changesCommand   `cmd:"" group:"Agents" help:"List the calls that changed this project, with their files."`
	Undo      undoCommand      `cmd:"" group:"Agents" help:"Take back a call's changes to this project."`
	Login     loginCommand     `cmd:"" group:"Agents" help:"Store a remote server's address and an agent's token."`
	Logout    logoutCommand    `cmd:"" group:"Agents" help:"Forget the stored address and token."`
	Exec      runCommand       `cmd:"" group:"Agents" name:"run" help:"Ask, then run a command."`
	MCP       mcpCommand       `cmd:"" group:"Agents" name:"mcp" help:"Put the gate in front of an MCP server."`
	Hook      hookCommand      `cmd:"" group:"Agents" help:"Answer one of a coding agent's hook events. The agent runs this."`

	Checkpoint checkpointCommand `cmd:"" hidden:""`
}

// agentName is an agent named on the command line.
type agentName struct{ agent *agents.Agent }

func (n *agentName) UnmarshalText(text []byte) (err error) {
	n.agent, err = agents.Lookup(string(text))
	return err
}

// waitLimit is a length of time on the command line.
type waitLimit struct{ length time.Duration }

func (w *waitLimit) UnmarshalText(text []byte) (err error) {
	w.length, err = settings.ParseDuration(string(text))
	return err
}

type hookCommand struct {
	Agent    agentName          `arg:"" help:"claude, codex, gemini or cursor."`
	Deadline waitLimit          `help:"Deny after this long. Keep it under the agent's own timeout." placeholder:"TIME"`
	Options  connection.Options `embed:""`
	Hook     hook.Options       `embed:""`
}

func (c *hookCommand) Run() error {
	ctx, stop := hook.Interruptible(context.Background())
	defer stop()
	h := hook.Hook{Agent: c.Agent.agent, Server: c.Options, Options: c.Hook, Deadline: c.Deadline.length, Detach: detachCheckpoint, Relist: install.Relist}
	h.Program, _ = os.Executable()
	if err := h.Run(ctx, os.Stdin, os.Stdout, os.Stderr); err != nil {
		fmt.Fprintf(os.Stderr, "elfbot denied this call: %v\n", err)
		return exitStatus(2)
	}
	return nil
}

// afterDashes drops the "--" that kong leaves at the head of passed-through arguments.
func afterDashes(args []string) ([]string, error) {
	if len(args) > 0 && args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 || args[0] == "" {
		fmt.Fprintln(os.Stderr, "elfbot: name what to run after --")
		return nil, exitStatus(2)
	}
	return args, nil
}
