package main

import (
	"context"
	"errors"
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
	Project bool      `help:"Edit the settings of the project in this directory, not the user's. With the sandbox installed, this lets git write the project's repository."`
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
	installer := install.For(agent)
	if c.Target.Project && installer.HasSandbox() {
		return c.addProject(installer)
	}
	var profile call.Profile
	server, unreachable := connection.Open(c.Options)
	if unreachable == nil {
		profile, unreachable = server.Profile(context.Background())
	}
	setup := install.Setup{Program: c.Program, Deadline: c.Deadline.length, Options: c.Options, Hook: c.Hook}
	change, err := installer.Install(path, setup)
	if err != nil {
		return err
	}
	if change.Sandbox != "" && !c.Target.DryRun {
		switch err := installer.TrySandbox(context.Background(), setup); {
		case errors.Is(err, install.ErrNotTried):
			change.Warnings = append(change.Warnings, err.Error())
		case err != nil:
			return fmt.Errorf("nothing was installed, since the sandbox failed its trial: %w", err)
		default:
			change.Sandbox += " A trial command was confined, and could do ordinary work."
		}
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

// addProject writes the sandbox's entry for the project in this directory.
func (c *installCommand) addProject(installer install.Installer) error {
	workspace, err := os.Getwd()
	if err != nil {
		return err
	}
	change, err := installer.InstallProject(context.Background(), workspace)
	if err == nil && change.Path != "" {
		err = c.Target.apply(change, "Wrote the sandbox's entry for this project in", "The sandbox's entry is already in")
	}
	if err == nil && (change.Path == "" || !c.Target.DryRun) {
		fmt.Println(change.Sandbox)
	}
	return err
}

type uninstallCommand struct {
	Target hookTarget `embed:""`
}

func (c *uninstallCommand) Run() error {
	path, err := c.Target.path()
	if err != nil {
		return err
	}
	installer := install.For(c.Target.Agent.agent)
	if workspace, _ := os.Getwd(); c.Target.Project {
		entry, err := installer.UninstallProject(workspace)
		if err == nil && !entry.Empty() {
			err = c.Target.apply(entry, "Removed the sandbox's entry from", "")
		}
		if err != nil {
			return err
		}
	}
	change, err := installer.Uninstall(path)
	if err != nil {
		return err
	}
	return c.Target.apply(change, "Removed the hooks from", "There are no elfbot hooks in")
}
