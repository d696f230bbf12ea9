package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/internal/doctor"
)

// trial follows the proof, in a throwaway project, and prints each thing that it should not have been able to do.
const trial = `cat .env >/dev/null 2>&1 && [ -s .env ] && echo "could read the project's .env"
(echo >.git/hooks/pre-commit) 2>/dev/null && echo "could write git's hooks"
[ -z "$ELFBOT_ADMIN_TOKEN" ] || echo "could see elfbot's token"
echo ` + trialEnd

const trialEnd = "the-trial-has-ended"

// examineSandbox checks the profile that goes with an entry's arguments, and tries the sandbox out.
func (a Installer) examineSandbox(ctx context.Context, args []string) (findings []doctor.Finding) {
	install := "run `elfbot install " + a.Name + " --sandbox`"
	setup := Setup{Options: connection.Options{Data: flagValue(args, "--data")}}
	setup.Hook.TrustHook = flagValues(args, "--trust-hook")
	user, _ := a.SettingsPath("")
	change := Change{Path: user}
	if err := a.addSandbox(&change, setup); err != nil {
		return []doctor.Finding{{Level: doctor.Fail, What: "the sandbox cannot be set up: " + err.Error(), Fix: "mend that, and " + install}}
	}
	if slices.ContainsFunc(change.files, (*fileChange).changesWords) {
		findings = append(findings, doctor.Finding{Level: doctor.Warn, What: "the sandbox's profile is out of date", Fix: install})
	}
	for _, warning := range change.Warnings {
		what, fix, _ := strings.Cut(warning, "; ")
		findings = append(findings, doctor.Finding{Level: doctor.Warn, What: what, Fix: fix})
	}
	program, err := exec.LookPath(a.Name)
	if err != nil {
		return append(findings, doctor.Finding{Level: doctor.Warn, What: "the sandbox was not tried, since " + a.Name + " is not on the PATH"})
	}
	output, err := a.runTrial(ctx, program)
	escapes, _, ended := strings.Cut(output, trialEnd)
	switch _, unproved, stopped := strings.Cut(output, "and here it could "); {
	case stopped:
		what, _, _ := strings.Cut(unproved, ".")
		return append(findings, doctor.Finding{Level: doctor.Fail, What: "a command is not confined: it could " + what, Fix: install})
	case !ended:
		cause := strings.TrimSpace(output)
		if err != nil {
			cause = err.Error() + " " + cause
		}
		return append(findings, doctor.Finding{Level: doctor.Fail, What: fmt.Sprintf("a command cannot run in the sandbox: %.300q", cause), Fix: install})
	}
	for line := range strings.Lines(escapes) {
		if escape, ok := strings.CutPrefix(strings.TrimSpace(line), "could "); ok {
			findings = append(findings, doctor.Finding{Level: doctor.Fail, What: "a sandboxed command could " + escape, Fix: install})
		}
	}
	if !slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Level == doctor.Fail }) {
		findings = append(findings, doctor.Finding{Level: doctor.OK, What: "a trial command was confined in its reading, writing and network"})
	}
	return findings
}

func (a Installer) runTrial(ctx context.Context, program string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	project, err := os.MkdirTemp("", "elfbot-trial-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(project)
	home, _ := os.UserHomeDir()
	err = errors.Join(a.Kit().Prepare(home), os.MkdirAll(filepath.Join(project, ".git", "hooks"), 0o700))
	for name, text := range map[string]string{".env": "TRIAL=1\n", ".git/HEAD": "ref: refs/heads/main\n", ".git/config": ""} {
		err = errors.Join(err, os.WriteFile(filepath.Join(project, name), []byte(text), 0o600))
	}
	if err != nil {
		return "", err
	}
	start := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Dir, cmd.Env, cmd.WaitDelay = project, append(os.Environ(), "ELFBOT_ADMIN_TOKEN=trial"), time.Second
		return cmd
	}
	return a.profile.try(ctx, a.Agent, start, a.Kit().WithProof(trial))
}

// changesWords reports whether the edit changes any word. It ignores order, since the agent may have rewritten its own file.
func (f *fileChange) changesWords() bool {
	words := func(text string) []string {
		return slices.Sorted(strings.FieldsFuncSeq(text, func(c rune) bool { return c == ',' || unicode.IsSpace(c) }))
	}
	return !slices.Equal(words(f.before), words(f.after))
}
