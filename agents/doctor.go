package agents

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/elfbot/elfbot/agents/jsonedit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/internal/settings"
)

// Profile asks the server about the token's agent, and does not wait for one that is down.
func (g *Gate) Profile(ctx context.Context) (call.Profile, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	profile, err := g.Client.Profile(ctx)
	return profile, g.advise(err)
}

// Doctor checks the hooks of the user and of the project in the working
// directory, and that the server which they or a stored login name answers.
func Doctor(ctx context.Context) []doctor.Finding {
	var findings []doctor.Finding
	var dataDirs []string
	for _, a := range all {
		found, dirs := a.examine()
		findings, dataDirs = append(findings, found...), append(dataDirs, dirs...)
	}
	if len(findings) == 0 {
		findings = append(findings, doctor.Finding{Level: doctor.OK, What: "no agent's hook is installed here (`elfbot install AGENT` adds one)"})
	}
	if dir, err := settings.DataDir(""); err == nil {
		if stored, err := readLogin(settings.Local(dir)); err != nil || stored.URL != "" {
			dataDirs = append(dataDirs, "")
		}
	}
	slices.Sort(dataDirs)
	for _, dir := range slices.Compact(dataDirs) {
		findings = append(findings, reach(ctx, dir))
	}
	return slices.Compact(findings)
}

func reach(ctx context.Context, dataDir string) doctor.Finding {
	gate, err := Connect(Options{Data: dataDir})
	var profile call.Profile
	if err == nil {
		profile, err = gate.Profile(ctx)
	}
	if err != nil {
		what, fix, _ := strings.Cut(err.Error(), "; ")
		return doctor.Finding{Level: doctor.Fail, What: "agents here are denied every call: " + what, Fix: strings.TrimSuffix(fix, ", or run `elfbot doctor`")}
	}
	return doctor.Finding{Level: doctor.OK, What: fmt.Sprintf("agents here ask %s as %q, in %s mode", gate.Client.URL(), profile.Name, profile.Mode)}
}

// examine also returns the --data of each hook that it finds.
func (a *Agent) examine() (findings []doctor.Finding, dataDirs []string) {
	report := func(level doctor.Level, what, fix string) {
		findings = append(findings, doctor.Finding{Level: level, What: a.Title + ": " + what, Fix: fix})
	}
	user, _ := a.SettingsPath("")
	project, _ := a.SettingsPath(".")
	paths := slices.Compact([]string{user, project})
	if a == claude {
		paths = append(paths, filepath.Join(filepath.Dir(project), "settings.local.json"))
	}
	var switchedOff string
	for _, path := range paths {
		f, err := a.readSettings(path)
		if err != nil {
			report(doctor.Warn, err.Error(), "repair the file, or no hook in it will run")
			continue
		}
		if f.switchesOff() {
			switchedOff = path
		}
		hooks := slices.DeleteFunc(f.find(), func(i installed) bool { return a.events[i.event.Name] != beforeTool })
		for _, hook := range hooks {
			dataDirs = append(dataDirs, flagValue(hook.args, "--data"))
			fix := "run `elfbot install " + a.Name + "`"
			if path != user {
				fix = "run `elfbot install " + a.Name + " --project`"
			}
			level, fault := a.fault(hook)
			if level == doctor.OK {
				fix = ""
			}
			report(level, "the hook in "+path+" "+fault, fix)
		}
	}
	if len(dataDirs) > 1 {
		report(doctor.Warn, "there is more than one hook, so a call may be put to people twice", "run `elfbot uninstall "+a.Name+"` for the user or with --project")
	}
	if len(dataDirs) > 0 && switchedOff != "" {
		report(doctor.Fail, switchedOff+" switches the hook off", "remove disableAllHooks or hooksConfig from it")
	}
	if len(dataDirs) > 0 && a == codex {
		if config, _ := os.ReadFile(filepath.Join(filepath.Dir(user), "config.toml")); !strings.Contains(string(config), "trusted_hash") {
			report(doctor.Warn, "no hook seems to be trusted yet, and Codex skips those that are not", "open Codex and type /hooks")
		}
	}
	return findings, dataDirs
}

func (f *settingsFile) switchesOff() bool {
	config := f.root.Get("hooksConfig")
	return f.root.Get("disableAllHooks").Scalar() == "true" || config.Get("enabled").Scalar() == "false" ||
		slices.ContainsFunc(config.Get("disabled").Items(), func(n *jsonedit.Node) bool { return f.agent.hookArgs(n.Scalar()) != nil })
}

func (a *Agent) fault(hook installed) (doctor.Level, string) {
	if hook.args == nil {
		return doctor.Warn, "is part of a longer command, which cannot be checked"
	}
	if _, err := exec.LookPath(hook.args[0]); err != nil {
		return doctor.Fail, fmt.Sprintf("runs %q, which is missing", hook.args[0])
	}
	deadline := a.deadline
	if given := flagValue(hook.args, "--deadline"); given != "" {
		var err error
		if deadline, err = settings.ParseDuration(given); err != nil {
			return doctor.Fail, "has a bad deadline: " + err.Error()
		}
	}
	// Without a timeout of its own, an entry is sure only of the time that the default deadline assumes.
	late := deadline > a.deadline
	if units, err := strconv.ParseFloat(hook.entry.Get("timeout").Scalar(), 64); err == nil {
		late = time.Duration(units*float64(a.timeoutUnit)) < deadline+5*time.Second
	}
	flagged := slices.Contains([]string{"block", "true"}, hook.entry.Get(a.failClosed).Scalar())
	switch {
	case late:
		return doctor.Fail, "can time out before its own deadline, and the tool may then run unchecked"
	case hook.entry.Get("async").Scalar() == "true":
		return doctor.Fail, "runs in the background, where it stops nothing"
	case a.failClosed == "" && runtime.GOOS == "windows":
		return doctor.Warn, "lets the tool run if it crashes, which cannot be helped on Windows"
	case !flagged && !strings.Contains(hook.entry.Get("command").Scalar(), "exit 2"):
		return doctor.Fail, "lets the tool run if it crashes"
	case !hook.coversAll():
		return doctor.Warn, "has a matcher, so some tools go unchecked"
	}
	return doctor.OK, fmt.Sprintf("fails closed, and waits up to %s", deadline)
}

func flagValue(args []string, flag string) string {
	for i, arg := range args {
		if value, ok := strings.CutPrefix(arg, flag+"="); ok {
			return value
		}
		if arg == flag && i+1 < len(args) {
			return args[i+1]
		}
	}
	return ""
}
