package main

import (
	"context"
	"fmt"
	"os"

	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/agents/hook"
	"github.com/elfbot/elfbot/agents/install"
	"github.com/elfbot/elfbot/call"
)

// hookTarget is the settings file that install and uninstall edit.
type hookTarget struct {
	Agent   agentName `arg:"" help:"claude, codex, gemini or cursor."`
	Project bool      `help:"Edit the settings of the project in this directory, not the user's."`
	DryRun  bool      `help:"Show the change and write nothing."`
}

func (t hookTarget) path() (string, error) {
	if t.Project {
		return t.Agent.agent.SettingsPath(".")
	}
	return t.Agent.agent.SettingsPath("")
}

func (t hookTarget) apply(change install.Change, done, unchanged string) error {
	switch {
	case change.Empty():
		fmt.Println(unchanged, change.Path)
	case t.DryRun:
		diff, err := change.Diff()
		fmt.Print(diff)
		return err
	default:
		if err := change.Save(); err != nil {
			return err
		}
		fmt.Println(done, change.Path)
	}
	return nil
}

type installCommand struct {
	Target   hookTarget         `embed:""`
	Deadline waitLimit          `help:"The longest that the hook waits. Default: a week, the longest that /away can make a request wait." placeholder:"TIME"`
	Program  string             `help:"How the hook names elfbot. Default: this binary's full path." placeholder:"PATH"`
	Options  connection.Options `embed:""`
	Hook     hook.Options       `embed:""`
}

func (c *installCommand) Run() error {
	agent := c.Target.Agent.agent
	path, err := c.Target.path()
	if err != nil {
		return err
	}
	var profile call.Profile
	server, unreachable := connection.Open(c.Options)
	if unreachable == nil {
		profile, unreachable = server.Profile(context.Background())
	}
	change, err := install.For(agent).Install(path, install.Setup{Program: c.Program, Deadline: c.Deadline.length, Options: c.Options, Hook: c.Hook})
	if err != nil {
		return err
	}
	if err := c.Target.apply(change, "Installed the hooks in", "The hooks are already in"); err != nil || c.Target.DryRun {
		return err
	}
	if change.Sandbox != "" {
		fmt.Println(change.Sandbox)
	}
	if change.Records {
		fmt.Println("Each call that may change a project is recorded: `elfbot changes` lists them, and `elfbot undo` takes one back.")
	}
	for _, warning := range change.Warnings {
		fmt.Printf("Note: %s.\n", warning)
	}
	if unreachable != nil {
		fmt.Printf("\nUntil this is mended, calls are denied: %v\n", unreachable)
	} else {
		fmt.Printf("\n%s will ask %s as the agent %q, in %s mode.\n", agent.Title, server.Client.URL(), profile.Name, profile.Mode)
	}
	fmt.Printf("\nThe mode is set on the server, by ELFBOT_MODE or `elfbot agents set NAME --mode`:\n%s\nStill to do: %s\n", install.DescribeModes(profile.Mode), agent.ToDo)
	if os.Getenv("ELFBOT_TOKEN") != "" {
		fmt.Println("The hook holds no token: start the agent with ELFBOT_URL and ELFBOT_TOKEN set, or run `elfbot login URL`.")
	}
	return nil
}

type uninstallCommand struct {
	Target hookTarget `embed:""`
}

func (c *uninstallCommand) Run() error {
	path, err := c.Target.path()
	if err != nil {
		return err
	}
	change, err := install.For(c.Target.Agent.agent).Uninstall(path)
	if err != nil {
		return err
	}
	return c.Target.apply(change, "Removed the hooks from", "There are no elfbot hooks in")
}
