package install

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/agents/courier"
	"github.com/elfbot/elfbot/agents/sandbox"
	"github.com/elfbot/elfbot/internal/doctor"
)

// examineSandbox checks the profile that goes with an entry's arguments, and tries the sandbox as it is installed.
func (a Installer) examineSandbox(ctx context.Context, args []string) (findings []doctor.Finding) {
	report := func(level doctor.Level, what, fix string) {
		findings = append(findings, doctor.Finding{Level: level, What: what, Fix: fix})
	}
	install := "run `elfbot install " + a.Name + " --sandbox`"
	setup := Setup{Program: args[0], Options: connection.Options{Data: flagValue(args, "--data")}, keepFound: true}
	setup.Hook.TrustHook = flagValues(args, "--trust-hook")
	user, _ := a.SettingsPath("")
	change := Change{Path: user}
	if err := a.addSandbox(&change, setup); err != nil {
		return []doctor.Finding{{Level: doctor.Fail, What: "the sandbox cannot be set up: " + err.Error(), Fix: "mend that, and " + install}}
	}
	if slices.ContainsFunc(change.files, (*fileChange).changesWords) {
		report(doctor.Warn, "the sandbox's profile is out of date", install)
	}
	for _, warning := range change.Warnings {
		what, fix, _ := strings.Cut(warning, "; ")
		report(doctor.Warn, what, fix)
	}
	p, err := a.Kit().Profile()
	if err == nil {
		err = a.tryInstalled(ctx, p)
	}
	switch failure, failed := errors.AsType[*Failure](err); {
	case failed:
		report(doctor.Fail, failure.Cause, failure.Cure)
	case errors.Is(err, sandbox.ErrOlderKit):
		report(doctor.Warn, err.Error()+", and was not tried", install)
	case errors.Is(err, ErrNotTried):
		report(doctor.Warn, err.Error(), "")
	case err != nil:
		report(doctor.Fail, "the sandbox could not be tried: "+err.Error(), install)
	default:
		report(doctor.OK, "a trial command was confined in its reading, writing and network, and could do ordinary work", "")
	}
	return append(findings, a.examineCourier(ctx, setup)...)
}

// examineCourier tries the courier in the folder that the doctor is run in.
func (a Installer) examineCourier(ctx context.Context, setup Setup) []doctor.Finding {
	here, err := os.Getwd()
	s, sessionErr := courier.NewSession(a.Agent, "", here, setup.Options)
	if err := errors.Join(err, sessionErr); err != nil {
		return []doctor.Finding{{Level: doctor.Warn, What: "the courier was not tried: " + err.Error()}}
	}
	s.Program = setup.Program
	return s.Try(ctx)
}

// tryInstalled runs the trial with the agent's own settings, which it leaves as they are.
func (a Installer) tryInstalled(ctx context.Context, p sandbox.Profile) error {
	return a.inTrialFolder(ctx, p.Options.Home, func(_ string, project sandbox.Project) error {
		if !p.Mounts() {
			_ = os.Remove(project.Root + "/.env") // it could be hidden only by listing it in those settings
		}
		return a.runTrial(ctx, p, project)
	})
}

// changesWords reports whether the edit changes any word. It ignores order, since the agent may have rewritten its own file.
func (f *fileChange) changesWords() bool {
	words := func(text string) []string {
		return slices.Sorted(strings.FieldsFuncSeq(text, func(c rune) bool { return c == ',' || unicode.IsSpace(c) }))
	}
	return !slices.Equal(words(f.before), words(f.after))
}
