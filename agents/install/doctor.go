package install

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/agents/undo"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/internal/settings"
)

// Doctor checks the hooks of the user and of the project in the working
// directory, and that the server which they or a stored login name answers.
func Doctor(ctx context.Context) []doctor.Finding {
	var findings []doctor.Finding
	var dataDirs []string
	var unconfined []Installer
	for _, agent := range agents.All {
		a := For(agent)
		found, dirs, sandboxed := a.examine(ctx)
		findings, dataDirs = append(findings, found...), append(dataDirs, dirs...)
		if len(dirs) > 0 && a.profile != nil && !sandboxed {
			unconfined = append(unconfined, a)
		}
	}
	if len(findings) == 0 {
		findings = append(findings, doctor.Finding{Level: doctor.OK, What: "no agent's hook is installed here (`elfbot install AGENT` adds one)"})
	}
	if dir, err := settings.DataDir(""); err == nil && connection.LoggedIn(settings.Local(dir)) {
		dataDirs = append(dataDirs, "")
	}
	slices.Sort(dataDirs)
	for _, dir := range slices.Compact(dataDirs) {
		findings = slices.Concat(findings, reach(ctx, dir, unconfined), undo.Doctor(dir))
	}
	findings = append(findings, undo.Doctor("")...)
	// Entries of one file tend to share a fault, which is said once.
	var distinct []doctor.Finding
	for _, f := range findings {
		if !slices.Contains(distinct, f) {
			distinct = append(distinct, f)
		}
	}
	return distinct
}

// reach asks the server as the hooks would. Unconfined are the hooked agents whose sandbox is not set up.
func reach(ctx context.Context, dataDir string, unconfined []Installer) []doctor.Finding {
	server, err := connection.Open(connection.Options{Data: dataDir})
	var profile call.Profile
	if err == nil {
		profile, err = server.Profile(ctx)
	}
	if err != nil {
		what, fix, _ := strings.Cut(err.Error(), "; ")
		return []doctor.Finding{{Level: doctor.Fail, What: "agents here are denied every call: " + what, Fix: strings.TrimSuffix(fix, ", or run `elfbot doctor`")}}
	}
	findings := []doctor.Finding{{Level: doctor.OK, What: fmt.Sprintf("agents here ask %s as %q, in %s mode", server.Client.URL(), profile.Name, profile.Mode)}}
	for _, a := range unconfined {
		if profile.Mode == call.ModeSandboxed {
			findings = append(findings, doctor.Finding{
				Level: doctor.Warn, What: a.Title + ": its sandbox is not set up, so its builds and tests ask", Fix: "run `elfbot install " + a.Name + " --sandbox`",
			})
		}
	}
	return findings
}

// examine checks one agent's hooks. It also returns the --data of each hook that it finds, and whether one has --sandbox.
func (a Installer) examine(ctx context.Context) (findings []doctor.Finding, dataDirs []string, sandboxed bool) {
	report := func(level doctor.Level, what, fix string) {
		findings = append(findings, doctor.Finding{Level: level, What: a.Title + ": " + what, Fix: fix})
	}
	paths := a.SettingsPaths(".")
	var switchedOff string
	var more []doctor.Finding
	for _, path := range paths {
		f, err := a.ReadSettings(path)
		if err != nil {
			report(doctor.Warn, err.Error(), "repair the file, or no hook in it will run")
			continue
		}
		if a.Settings.SwitchesOff != nil && a.Settings.SwitchesOff(f) {
			switchedOff = path
		}
		install, project := "run `elfbot install "+a.Name+"`", ""
		if path != paths[0] {
			install, project = "run `elfbot install "+a.Name+" --project`", "."
		}
		hooks := f.Find()
		for _, hook := range hooks {
			on, known := a.Event(hook.Event.Name)
			if !known || on.Answer == nil {
				continue
			}
			level, fault := a.fault(hook)
			isMain := on.Name == a.Events[0].Name || on.Optional
			if isMain {
				dataDirs = append(dataDirs, flagValue(hook.Args, "--data"))
			}
			if isMain && slices.Contains(hook.Args, "--no-undo") {
				report(doctor.OK, "no checkpoints are taken, as --no-undo asks", "")
			}
			if isMain && slices.Contains(hook.Args, "--sandbox") {
				more, sandboxed = append(more, a.examineSandbox(ctx, hook.Args)...), true
			}
			if level != doctor.OK {
				report(level, "the hook in "+path+" "+fault, install)
			} else if isMain {
				report(level, "the hook in "+path+" "+fault, "")
			}
		}
		if missing := a.missingEvents(hooks); len(hooks) > 0 && len(missing) > 0 {
			report(doctor.Warn, path+" has no hook for "+strings.Join(missing, ", ")+", which installing again would add", install)
		}
		if a.Hooked(a.Events[0].Name, project) && !a.ReportsEnds(project) {
			report(doctor.Warn, "no checkpoints are taken, since the hooks are not told when a call ends", install)
		}
	}
	if len(dataDirs) == 0 {
		return findings, nil, false
	}
	if len(dataDirs) > 1 {
		report(doctor.Warn, "there is more than one hook, so a call may be put to people twice", "run `elfbot uninstall "+a.Name+"` for the user or with --project")
	}
	if switchedOff != "" {
		report(doctor.Fail, switchedOff+" switches the hook off", "remove the setting that disables hooks from it")
	}
	if a.check != nil {
		more = append(more, a.check(paths[0])...)
	}
	for _, f := range more {
		report(f.Level, f.What, f.Fix)
	}
	return findings, dataDirs, sandboxed
}

func (a Installer) missingEvents(hooks []agents.Installed) (names []string) {
	for _, on := range a.Events {
		if !on.Optional && !slices.ContainsFunc(hooks, func(i agents.Installed) bool { return i.Event.Name == on.Name }) {
			names = append(names, on.Name)
		}
	}
	return names
}

// fault says what is wrong with an entry, or how it behaves if nothing is.
func (a Installer) fault(hook agents.Installed) (doctor.Level, string) {
	if hook.Args == nil {
		return doctor.Warn, "is part of a longer command, which cannot be checked"
	}
	if _, err := exec.LookPath(hook.Args[0]); err != nil {
		return doctor.Fail, fmt.Sprintf("runs %q, which is missing", hook.Args[0])
	}
	deadline := a.Deadline
	if given := flagValue(hook.Args, "--deadline"); given != "" {
		var err error
		deadline, err = settings.ParseDuration(given)
		if err != nil {
			return doctor.Fail, "has a bad deadline: " + err.Error()
		}
	}
	// Without a timeout of its own, an entry is sure only of the time that the default deadline assumes.
	late := deadline > a.Deadline
	if units, err := strconv.ParseFloat(hook.Entry.Get("timeout").Scalar(), 64); err == nil {
		late = time.Duration(units*float64(a.Settings.TimeoutUnit)) < deadline+5*time.Second
	}
	command := hook.Entry.Get("command").Scalar()
	flags := agents.FailClosed{OnFailure: hook.Entry.Get("onFailure").Scalar(), Cursor: hook.Entry.Get("failClosed").Scalar() == "true"}
	hasFlag := a.Settings.FailClosed != agents.FailClosed{}
	switch {
	case late:
		return doctor.Fail, "can time out before its own deadline, and the tool may then run unchecked"
	case hook.Entry.Get("async").Scalar() == "true":
		return doctor.Fail, "runs in the background, where it stops nothing"
	case !hasFlag && runtime.GOOS == "windows":
		return doctor.Warn, "lets the tool run if it crashes, which cannot be helped on Windows"
	case (!hasFlag || flags != a.Settings.FailClosed) && !strings.Contains(command, "exit 2"):
		return doctor.Fail, "lets the tool run if it crashes"
	case !hook.CoversAll():
		return doctor.Warn, "has a matcher, so some tools go unchecked"
	case a.Settings.HereDocument && strings.HasSuffix(command, agents.Fallback):
		return doctor.Warn, "denies every call when Cursor runs it"
	}
	if deadline >= 48*time.Hour {
		return doctor.OK, fmt.Sprintf("fails closed, and waits up to %d days", deadline/(24*time.Hour))
	}
	return doctor.OK, "fails closed, and waits up to " + deadline.String()
}
