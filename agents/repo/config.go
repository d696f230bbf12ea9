package repo

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Config is what git would obey in a directory.
type Config struct {
	Hooks    string // the directory of its hooks; empty outside a repository
	Settings []Setting
}

// Setting is one of git's settings, from any of its files.
type Setting struct {
	Key, Value string // the key's first and last parts are in lower case
	File       string // empty if it comes from the environment
}

// ReadConfig asks git for its settings in a directory, which runs nothing that they name.
func ReadConfig(ctx context.Context, dir string) (config Config, err error) {
	// Outside a repository this fails, and git still has the user's settings.
	top := dir
	if out, err := withUserSettings(ctx, dir, "rev-parse", "--git-path", "hooks", "--show-cdup"); err == nil {
		hooks, up, _ := strings.Cut(out, "\n")
		config.Hooks, top = from(dir, hooks), from(dir, strings.TrimSuffix(up, "\n"))
	} else if Find(dir).Root != "" {
		return config, err
	}
	out, err := withUserSettings(ctx, dir, "config", "--list", "--show-origin", "-z")
	for fields := strings.Split(out, "\x00"); len(fields) > 1; fields = fields[2:] {
		var s Setting
		s.Key, s.Value, _ = strings.Cut(fields[1], "\n")
		if file, ok := strings.CutPrefix(fields[0], "file:"); ok {
			s.File = from(top, file)
		}
		config.Settings = append(config.Settings, s)
	}
	return config, err
}

// withUserSettings runs git with the variables by which the user gives it settings.
func withUserSettings(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := command(ctx, dir, args...)
	for _, setting := range os.Environ() {
		if strings.HasPrefix(setting, "GIT_CONFIG_") {
			cmd.Env = append(cmd.Env, setting)
		}
	}
	out, err := cmd.Output()
	return string(out), err
}

// from resolves a path that git printed.
func from(dir, file string) string {
	if filepath.IsAbs(file) {
		return path.Clean(file)
	}
	return path.Join(dir, file)
}
