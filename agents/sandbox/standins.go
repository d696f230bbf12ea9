package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/elfbot/elfbot/agents/sandbox/bwrap"
	"github.com/elfbot/elfbot/agents/sandbox/insidegit"
	"github.com/elfbot/elfbot/internal/files"
)

// standInLock is shared by the commands that run in a workspace. It lies where none of them can open it.
func (k Kit) standInLock(workspace string) *flock.Flock {
	return flock.New(k.path("hidden", digest(workspace)), flock.SetPermissions(0o600))
}

// protectNames keeps a command from writing what runs unasked at a workspace's root. A mount needs something to lie on,
// so a missing name gets an empty file. Those stay until the last command there has called release.
func (p Profile) protectNames(line *bwrap.Line, workspace string) (release func(), err error) {
	k := p.Options.Kit
	lock := k.standInLock(workspace)
	release = func() {
		_ = lock.Close()
		k.RemoveStandIns(workspace)
	}
	root, err := os.OpenRoot(workspace)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	err = lock.RLock()
	for _, name := range p.ReadOnlyInProject {
		if err == nil && !line.Hides(workspace+"/"+name) {
			err = placeStandIn(root, name)
		}
		if target := files.Real(workspace + "/" + name); files.Exists(target) {
			line.Protect(target)
		}
	}
	if err != nil {
		release()
	}
	return release, err
}

// placeStandIn makes one, unless the name is taken. It takes over one that bubblewrap has made for Claude Code,
// which would delete it when its own command ends, but spares a file that is not empty.
func placeStandIn(root *os.Root, name string) error {
	const own, bubblewraps = 0o400, 0o444
	if info, err := root.Lstat(name); err == nil && info.Mode() == bubblewraps && info.Size() == 0 {
		_ = root.Chmod(name, 0o600) // it may have gone just now
		return errors.Join(root.WriteFile(name, []byte("\n"), own), root.Chmod(name, own))
	}
	f, err := root.OpenFile(name, os.O_CREATE|os.O_EXCL, own)
	if err == nil {
		return f.Close()
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// RemoveStandIns clears a workspace of them, also of those that a killed command has left.
// It does nothing while a sandbox needs them, since removing one would open that name to it.
func (k Kit) RemoveStandIns(workspace string) {
	find := func() []string {
		return slices.DeleteFunc(insidegit.StandIns(workspace), func(file string) bool { return !slices.Contains(SelfRun, filepath.Base(file)) })
	}
	if len(find()) == 0 {
		return
	}
	lock := k.standInLock(workspace)
	defer lock.Close()
	if alone, _ := lock.TryLock(); !alone {
		return
	}
	standIns := find()
	if mounted := everyMountPoint(); !slices.ContainsFunc(standIns, func(file string) bool { return slices.Contains(mounted, file) }) {
		for _, file := range standIns {
			_ = os.Remove(file)
		}
	}
}

// everyMountPoint lists those of all the user's sandboxes, since another agent's takes no lock.
func everyMountPoint() (paths []string) {
	own, _ := os.Readlink("/proc/self/ns/mnt")
	seen := map[string]bool{own: true, "": true}
	processes, _ := os.ReadDir("/proc")
	for _, process := range processes {
		if strings.Trim(process.Name(), "0123456789") != "" {
			continue
		}
		if namespace, _ := os.Readlink("/proc/" + process.Name() + "/ns/mnt"); !seen[namespace] {
			seen[namespace] = true
			paths = append(paths, insidegit.MountPoints(process.Name())...)
		}
	}
	return paths
}
