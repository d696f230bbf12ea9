package install

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/agents/sandbox"
	"github.com/elfbot/elfbot/internal/files"
)

// This file edits the agent's own variables, so that it finds the kit's bwrap before any other.

// wrapperMark ends elfbot's line there.
const wrapperMark = " # elfbot: its sandbox starts through this folder"

func withoutWrapper(text string) (rest string) {
	for line := range strings.Lines(text) {
		switch {
		case !strings.HasSuffix(strings.TrimSpace(line), wrapperMark):
			rest += line
		case !strings.HasSuffix(line, "\n"): // the line before it had no end either
			rest = strings.TrimSuffix(rest, "\n")
		}
	}
	return rest
}

// putWrapperOnPath adds the line to the file in dir, after any that sets the PATH. It stays clear of the others, which a diff would show.
func (a Installer) putWrapperOnPath(c *Change, dir string, p sandbox.Profile) error {
	if !p.Wraps() {
		return nil
	}
	return c.edit(filepath.Join(dir, a.profile.variablesFile), 0o600, func(text string) (string, error) {
		text = withoutWrapper(text)
		line, at := "PATH="+sandbox.Quote(p.Options.Kit.WrapperDir())+`":${PATH}"`+wrapperMark, 0
		for _, own := range regexp.MustCompile(`(?m)^[ \t]*(export[ \t]+)?PATH[ \t]*=.*\n?`).FindAllStringIndex(text, -1) {
			at = own[1]
		}
		if at > 0 && text[at-1] != '\n' {
			return text + "\n" + line, nil
		}
		return text[:at] + line + "\n" + text[at:], nil
	})
}

func (a Installer) takeWrapperOffPath(c *Change) error {
	path := filepath.Join(a.UserDir(), a.profile.variablesFile)
	if a.profile.variablesFile == "" || !files.Exists(path) {
		return nil
	}
	return c.edit(path, 0o600, func(text string) (string, error) { return withoutWrapper(text), nil })
}

// daemonLacksWrapper reports whether Codex has a daemon running that started before the line was there. It runs the commands of every terminal.
func (a Installer) daemonLacksWrapper() bool {
	packages := files.Real(filepath.Join(a.UserDir(), "packages", "app-server-daemon"))
	return slices.ContainsFunc(files.Matching("/proc", "[0-9]*"), func(process string) bool {
		if program, _ := os.Readlink(process + "/exe"); !files.Within(program, packages) {
			return false
		}
		line, _ := os.ReadFile(process + "/cmdline")
		variables, _ := os.ReadFile(process + "/environ")
		return bytes.Contains(line, []byte("--managed-daemon")) && !bytes.Contains(variables, []byte(a.Kit().WrapperDir()))
	})
}
