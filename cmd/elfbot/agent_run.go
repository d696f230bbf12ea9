package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/agents/launch"
	"github.com/elfbot/elfbot/call"
)

// The statuses with which run ends when the command did not run. The first two are those of sysexits.h, the rest a shell's.
const (
	statusDenied      = exitStatus(77)
	statusUnchecked   = exitStatus(69)
	statusCannotStart = exitStatus(126)
	statusNotFound    = exitStatus(127)
)

type runCommand struct {
	Reason    string             `help:"Why; shown to the approver." placeholder:"TEXT"`
	Title     string             `help:"Heads the prompt." placeholder:"TEXT"`
	Once      bool               `help:"Offer and honour no grant."`
	Session   string             `help:"Groups requests into one thread, and lets a grant cover them all." placeholder:"NAME"`
	Workspace string             `help:"The project's root. Default: this directory." placeholder:"DIR"`
	Timeout   seconds            `help:"Wait no longer than this for a person." placeholder:"TIME"`
	Options   connection.Options `embed:""`
	Command   []string           `arg:"" passthrough:"partial" help:"The program and its arguments. No shell reads them."`
}

func (c *runCommand) Run() error {
	args, err := afterDashes(c.Command)
	if err != nil {
		return err
	}
	decision, err := c.ask(args)
	if err != nil || !decision.Allowed() {
		fmt.Fprintln(os.Stderr, connection.Refusal(decision, err))
		if err != nil {
			return statusUnchecked
		}
		return statusDenied
	}
	var report func(call.Result)
	if decision.By == call.ByHuman {
		report = func(result call.Result) {
			connection.ReportResult(context.Background(), c.Options, decision.ID, result)
		}
	}
	err = launch.Run(args, report)
	if status, ended := errors.AsType[launch.Status](err); ended {
		return exitStatus(status)
	} else if err == nil {
		return nil
	}
	fmt.Fprintf(os.Stderr, "elfbot: %v\n", err)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
		return statusNotFound
	}
	return statusCannotStart
}

func (c *runCommand) ask(args []string) (call.Decision, error) {
	line, lineErr := agents.CommandLine(args)
	cwd, cwdErr := os.Getwd()
	workspace, workspaceErr := filepath.Abs(cmp.Or(c.Workspace, "."))
	server, err := connection.Open(c.Options)
	err = cmp.Or(lineErr, cwdErr, workspaceErr, err)
	if err != nil {
		return call.Decision{}, err
	}
	server.Client.OnPending = func(d call.Decision) {
		fmt.Fprintf(os.Stderr, "elfbot: waiting for approval until %s\n", d.ExpiresAt.Local().Format(time.TimeOnly))
	}
	// SIGHUP is left alone, so that nohup still holds for the wait and for the command.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return server.Ask(ctx, call.Request{Tool: "Bash", Input: call.TextInput("command", line), Cwd: cwd, Workspace: workspace,
		Session: c.Session, Title: c.Title, Once: c.Once, Reason: c.Reason, Timeout: int(c.Timeout)})
}
