package call

import (
	"errors"
	"fmt"
	"slices"
)

// maxDiskPaths bounds all the lists of a Disk together.
const maxDiskPaths = 1024

// Disk is what a look at the agent's disk found that the call's text does not show. Its paths are absolute, but for those in Runs.
type Disk struct {
	Project string   `json:"project,omitempty" doc:"The root of the repository that the workspace is a worktree or a folder of."`
	Dirs    []string `json:"dirs,omitempty" doc:"The project's other directories that the call reaches: worktrees, and those added to the session."`

	Lists   []string `json:"lists,omitempty" doc:"Where links under a wildcard that is listed lead."`
	Reads   []string `json:"reads,omitempty" doc:"Protected files, and the targets of links, that a search or a wildcard would read."`
	Writes  []string `json:"writes,omitempty" doc:"The same, for a bulk write."`
	Deletes []string `json:"deletes,omitempty" doc:"Protected files in a directory that would be deleted."`
	Loses   []string `json:"loses,omitempty" doc:"Work that would be deleted or emptied, and that git cannot restore."`
	Missing []string `json:"missing,omitempty" doc:"Paths among the user's personal files that the call would only read, and that do not exist."`
	Plain   []string `json:"plain,omitempty" doc:"The project's .npmrc files that the call would only read, and that hold no credential."`

	Runs        []string `json:"runs,omitempty" doc:"For a command that leaves the sandbox: the hooks, files and settings that it would run, and that sandboxed code can write."`
	RunsChecked bool     `json:"runs_checked,omitzero" doc:"The look saw all that such a command would run. Without it, no grant covers leaving."`

	Links map[string]string `json:"links,omitempty" doc:"For each path from GET /v1/paths that goes through a symbolic link, where it leads."`

	Complete   bool `json:"complete,omitzero" doc:"The look saw all that the call would change, so the lists leave nothing out."`
	SpareStash bool `json:"spare_stash,omitzero" doc:"The call starts by dropping the latest stash, which holds nothing that would be lost."`
	Unsure     bool `json:"unsure,omitzero" doc:"The call may do more than its text says, as git would in a repository that is not the project's."`
}

// RulePaths is where the server's rules start, for the agent's machine to look up.
type RulePaths struct {
	Paths []string `json:"paths" doc:"Each is absolute, or starts with ~ or with ./ for the workspace. Send where they lead in a request's disk.links."`
}

// Paths lists every path that the look found.
func (d Disk) Paths() []string {
	return slices.Concat(d.Dirs, d.Lists, d.Reads, d.Writes, d.Deletes, d.Loses)
}

func (d *Disk) check() error {
	if d == nil {
		return nil
	}
	paths := slices.Concat(d.Paths(), d.Runs, d.Missing, d.Plain)
	if len(paths) > maxDiskPaths {
		return &LimitError{What: `"disk"`, Limit: fmt.Sprintf("%d paths", maxDiskPaths)}
	}
	for _, p := range paths {
		if p == "" {
			return errors.New(`"disk" holds an empty path`)
		}
		if err := checkText("disk", p, maxPath); err != nil {
			return err
		}
	}
	return errors.Join(checkText("disk.project", d.Project, maxPath), checkLinks("disk.links", d.Links))
}
