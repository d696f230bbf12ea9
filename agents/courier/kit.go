package courier

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/elfbot/elfbot/agents/courier/wire"
	local "github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/security/forge"
)

// enterScript is sourced before each command, with the call's id in $1. Claude Code sets GIT_CONFIG_COUNT itself, so it appends.
const enterScript = `# Written by elfbot's courier, for as long as it runs.
export %[1]s=%[2]s %[3]s="$1" %[4]s=%[5]s PATH=%[6]s:"$PATH"
export "GIT_CONFIG_KEY_${GIT_CONFIG_COUNT:-0}=include.path" "GIT_CONFIG_VALUE_${GIT_CONFIG_COUNT:-0}="%[7]s
export GIT_CONFIG_COUNT=$((${GIT_CONFIG_COUNT:-0} + 1))
# The courier takes the call to be running for as long as this pipe is held.
[ ! -p %[8]s"$1" ] || { exec 7<>%[8]s"$1" && echo >&7; }
set --
`

// writeKit writes the files through which git and gh find the courier, unless the project's settings are as they were.
func (c *courier) writeKit(ctx context.Context) error {
	c.kitMu.Lock()
	defer c.kitMu.Unlock()
	from := time.Unix(1, 0)
	if info, err := os.Stat(filepath.Join(c.project.gitDir, "config")); err == nil {
		from = info.ModTime()
	}
	if from.Equal(c.kitFrom) {
		return nil
	}
	s, err := c.project.readSettings(ctx)
	if err != nil {
		return err
	}
	dir := c.kitDir()
	if err := os.MkdirAll(filepath.Join(dir, "bin"), 0o755); err != nil {
		return err
	}
	for name, text := range c.kitFiles(s) {
		if err := local.ReplaceFile(filepath.Join(dir, name), text, 0o755); err != nil {
			return err
		}
	}
	c.kitFrom = from
	return nil
}

func (c *courier) kitFiles(s settings) map[string]string {
	quote := func(word string) string { return forge.Quote([]string{word}) }
	in := func(name string) string { return filepath.Join(c.kitDir(), name) }
	shim := func(args ...string) string {
		return "#!/bin/sh\nexec " + forge.Quote(append([]string{c.Program, "courier"}, args...)) + " \"$@\"\n"
	}
	// The remotes are the courier's only in this repository and its worktrees, and not in a test's scratch repositories.
	var everywhere, here strings.Builder
	gitDir := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(c.project.gitDir)
	for _, place := range []string{gitDir, gitDir + "/worktrees/*"} {
		fmt.Fprintf(&everywhere, "[includeIf %s]\npath = project.gitconfig\n", gitQuote("gitdir:"+place))
	}
	// Submodules are not carried, and a fetch that looks for them warns about the sandbox's stand-in for .gitmodules.
	here.WriteString("[elfbot]\ncourier = true\n[fetch]\nrecurseSubmodules = false\n")
	for _, r := range s.remotes {
		fmt.Fprintf(&here, "[remote %s]\nvcs = elfbot\n", gitQuote(r.name))
	}
	signers := &here
	if s.get("commit.gpgsign", "tag.gpgsign") != "" { // the user's choice, which then holds in every repository
		signers = &everywhere
	}
	fmt.Fprintf(signers, "[gpg]\nprogram = %s\n[gpg \"ssh\"]\nprogram = %s\n", gitQuote(in("sign-gpg")), gitQuote(in("sign-ssh")))

	kit := map[string]string{
		"enter.sh": fmt.Sprintf(enterScript, wire.DoorVariable, quote(c.doorDir()), wire.CallVariable, wire.MarksVariable,
			quote(strings.Join(c.project.marks(), "\n")), quote(in("bin")), quote(in("gitconfig")), quote(filepath.Join(c.doorDir(), wire.HoldPrefix))),
		"gitconfig": everywhere.String(), "project.gitconfig": here.String(),
		"bin/git-remote-elfbot": shim("remote"),
		"sign-gpg":              shim("sign-gpg", signer(s, wire.SignGPG)), "sign-ssh": shim("sign-ssh", signer(s, wire.SignSSH)),
	}
	for name, mode := range map[string]string{"gh": "gh", "git-lfs": "lfs"} {
		if path, err := c.project.find(name); err == nil {
			kit["bin/"+name] = shim(mode, path, c.Advice)
		}
	}
	return kit
}

func gitQuote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`
}
