// Package disk looks at the agent's disk for what a call's text does not show:
// where links lead, what a search or a bulk write would meet, which work git
// could not restore, which of the project's code a command would run, and which project a directory belongs to.
package disk

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/agents/session"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// patience bounds the look. Past it, what has been found is sent, and the text decides the rest.
const patience = 3 * time.Second

// Options are what only the caller knows. Each may be empty.
type Options struct {
	Session session.Store // knows which files are the session's own work
	Added   []string      // directories that the user has added to the session
	Paths   []string      // at which the server's rules start
}

// Look fills in a cleaned request's Links and Disk. It returns what the call would do.
func Look(ctx context.Context, r *call.Request, o Options) (effects *effect.Effects, err error) {
	l := &look{req: *r, options: o, folders: map[string][]os.DirEntry{}, repos: map[string]repo.Repo{}, output: map[string]bool{}}
	l.req.Links, l.req.Disk = nil, nil
	// A hung file system must not carry the hook past its own deadline.
	done := make(chan error, 1)
	go func() { done <- l.run(ctx) }()
	select {
	case err = <-done:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("looking at the disk: %w", err)
	}
	r.Links, r.Disk = l.req.Links, l.req.Disk
	return l.Effects, nil
}

// A look is the state of one Look. Its paths have forward slashes, as the firewall's do.
type look struct {
	*effect.Effects
	req     call.Request
	options Options

	ctx       context.Context // ends with the look's patience
	disk      call.Disk
	partial   bool // something was not seen
	gitUnseen bool // a repository's hooks and settings could not be read

	meetings []meeting
	victims  []victim

	realWorkspace string
	folders       map[string][]os.DirEntry // those in which wildcards were matched
	repos         map[string]repo.Repo     // by any directory in them
	output        map[string]bool          // whether a directory holds build output
}

func (l *look) run(ctx context.Context) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("internal error (%v); please report it", fault)
		}
	}()
	var wall firewall.Firewall
	result := wall.CheckContext(ctx, l.req)
	l.Effects, l.realWorkspace = result.Effects, files.Real(result.Effects.Machine.Workspace)
	l.req.Links = l.findLinks(ctx)
	l.disk.Links = files.Disk{Workspace: l.req.Workspace}.Links(l.options.Paths)
	var cancel context.CancelFunc
	l.ctx, cancel = context.WithTimeout(ctx, patience)
	defer cancel()

	l.findProject(result)
	if len(l.disk.Dirs) > 0 || l.disk.Project != "" {
		l.req.Disk = &l.disk
		result = wall.CheckContext(ctx, l.req)
		l.Effects, l.req.Disk = result.Effects, nil
	}
	l.checkGitDirs()
	if l.req.Leaving() && l.req.Command() != "" {
		l.findRuns()
	}
	switch result.Rule {
	case "personal-folder":
		l.findMissing()
	case "possible-secret":
		l.findPlain()
	}
	l.sweepAll()
	l.reportMeetings()
	l.reportLosses()
	l.checkStash()

	_, missing := os.Stat(l.Machine.Cwd)
	l.disk.Complete = result.NeedsLook && missing == nil && !l.partial && !l.disk.Unsure && l.ctx.Err() == nil
	if !reflect.ValueOf(l.disk).IsZero() { // most calls carry no such field
		l.req.Disk = &l.disk
	}
	return context.Cause(ctx)
}

// checkGitDirs looks for a repository of the agent's making, whose settings could have git run any program.
// One with a .git of its own takes running code to make, so it counts only when the call leaves the sandbox.
func (l *look) checkGitDirs() {
	for _, dir := range slices.Compact(slices.Sorted(slices.Values(l.GitDirs))) {
		for dir = l.Machine.Abs(dir); ; dir = parent(dir) {
			rest, inside := l.Machine.InProject(dir)
			if !inside || !place.IsAbs(dir) {
				break
			}
			found := l.repoOf(dir)
			bare := files.Exists(dir+"/HEAD") && (files.Exists(dir+"/objects") || files.Exists(dir+"/commondir"))
			foreign := rest != "" && found.Root == dir && found.Common != l.repoOf(l.realWorkspace).Common
			l.disk.Unsure = l.disk.Unsure || bare || foreign && l.req.Leaving()
			if rest == "" {
				break
			}
		}
	}
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func parent(path string) string { return filepath.ToSlash(filepath.Dir(path)) }
