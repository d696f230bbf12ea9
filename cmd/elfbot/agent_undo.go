package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"

	"github.com/elfbot/elfbot/agents/undo"
)

// checkpointPlace is where the checkpoints lie.
type checkpointPlace struct {
	Data string `help:"The data directory, which holds the checkpoints (ELFBOT_DATA)." placeholder:"DIR"`
}

// project finds the project around the working directory. The shell still knows the name of one that a call has deleted.
func (p checkpointPlace) project() (undo.Project, error) {
	shelf, err := undo.OpenShelf(p.Data)
	if err != nil {
		return undo.Project{}, err
	}
	dir, _ := os.Getwd()
	return undo.Recorded(shelf, cmp.Or(dir, os.Getenv("PWD")))
}

type changesCommand struct {
	ID    int64           `arg:"" optional:"" help:"Show only this change, with all its files."`
	Since moment          `placeholder:"TIME" help:"Only from this date, time or age (2h)."`
	Diff  bool            `help:"Show how each file's text changed."`
	Place checkpointPlace `embed:""`
}

func (c *changesCommand) Run() error {
	project, err := c.Place.project()
	if err != nil {
		return err
	}
	return project.PrintChanges(context.Background(), os.Stdout, undo.Listing{ID: c.ID, Since: c.Since.Time, Diff: c.Diff})
}

type undoCommand struct {
	ID     *int64          `arg:"" optional:"" help:"The change to take back, from elfbot changes. Default: the latest."`
	Since  moment          `placeholder:"TIME" help:"Take back every call from this date, time or age (2h)."`
	DryRun bool            `help:"List what would be reverted, and change nothing."`
	Place  checkpointPlace `embed:""`
}

func (c *undoCommand) Run() error {
	choice := undo.Choice{Since: c.Since.Time, DryRun: c.DryRun}
	switch {
	case c.ID == nil:
	case !c.Since.IsZero():
		return errors.New("name a change or give --since, not both")
	case *c.ID < 1:
		return errors.New("changes are numbered from 1; `elfbot changes` lists them")
	default:
		choice.ID = *c.ID
	}
	project, err := c.Place.project()
	if err != nil {
		return err
	}
	reverted, err := project.Undo(context.Background(), choice)
	if err == nil {
		project.PrintUndo(os.Stdout, reverted, c.DryRun)
	}
	return err
}

// checkpointCommand takes the checkpoint for which a session's start or end does not wait. Only the hook runs it.
type checkpointCommand struct {
	Root  string          `arg:""`
	Place checkpointPlace `embed:""`
}

func (c *checkpointCommand) Run() error {
	shelf, err := undo.OpenShelf(c.Place.Data)
	if err != nil {
		return err
	}
	return undo.Project{Shelf: shelf, Root: c.Root}.Prepare(context.Background())
}

// detachCheckpoint starts that command so that it outlives the hook. It gets none of the hook's streams, on which the agent would wait.
func detachCheckpoint(project undo.Project) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, "checkpoint", "--data", project.Shelf.Data, "--", project.Root)
	cmd.SysProcAttr = ownSession()
	if err := cmd.Start(); err != nil {
		return err
	}
	return cmd.Process.Release()
}
