package agents

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/elfbot/elfbot/internal/settings"
)

// addedFile lists, one on a line, the directories that the user added to a session while it ran.
func addedFile(o Options, session string) (string, error) {
	data, err := settings.DataDir(o.Data)
	return filepath.Join(data, "added", fmt.Sprintf("%x", sha256.Sum256([]byte(session)))), err
}

func noteAdded(o Options, session, dir string) error {
	path, err := addedFile(o, session)
	if err != nil {
		return err
	}
	if !filepath.IsAbs(dir) || strings.Contains(dir, "\n") {
		return fmt.Errorf("%.200q is not a directory's full path", dir)
	}
	earlier, _ := os.ReadFile(path)
	return settings.Local(filepath.Dir(path)).Write(filepath.Base(path), string(earlier)+dir)
}

func forgetAdded(o Options, session string) {
	if path, err := addedFile(o, session); err == nil {
		_ = os.Remove(path) // most sessions have none
	}
}

// addedDirs lists the directories that belong to a session beside its workspace.
func (a *Agent) addedDirs(o Options, p payload, workspace string) []string {
	dirs := p.Roots
	if path, err := addedFile(o, p.session()); err == nil {
		noted, _ := os.ReadFile(path)
		dirs = append(dirs, strings.FieldsFunc(string(noted), func(c rune) bool { return c == '\n' })...)
	}
	if a.settings.addedDirs == nil {
		return dirs
	}
	home, _ := os.UserHomeDir()
	shared, _ := a.SettingsPath(workspace)
	for _, path := range a.settingsPaths(workspace) {
		f, err := a.readSettings(path)
		// A project's shared file comes with the repository, from whoever wrote that.
		if err != nil || path == shared {
			continue
		}
		for _, item := range f.root.At(a.settings.addedDirs...).Items() {
			dir := item.Scalar()
			if rest, inHome := strings.CutPrefix(dir, "~/"); inHome {
				dir = filepath.Join(home, rest)
			} else if !filepath.IsAbs(dir) {
				dir = filepath.Join(workspace, dir)
			}
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
