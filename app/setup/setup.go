// Package setup walks one person from nothing to a phone that approves. It asks
// all its questions and says what it will change before it changes anything.
package setup

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/elfbot/elfbot/agents/install"
	"github.com/elfbot/elfbot/app/server"
	"github.com/elfbot/elfbot/app/service"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/internal/settings"
)

// Options are the command's flags.
type Options struct {
	settings.Where `embed:""`
	Yes            bool `short:"y" help:"Ask nothing: take the answers from the settings, and skip the closing prompt."`
	NoService      bool `help:"Do not install the service."`
}

// wizard is one run, with the answers so far.
type wizard struct {
	terminal
	Options
	settings *settings.Settings
	program  string

	values  map[string]string // settings to write into elfbot.yaml
	rules   string            // items for its allow list
	hooks   []hook
	service *service.Service // nil if none is to be installed
}

// Run sets elfbot up. It keeps what is there, so it can be run again.
func Run(ctx context.Context, o Options) (err error) {
	w := &wizard{terminal: terminal{yes: o.Yes}, Options: o}
	if w.settings, err = o.Load(); err != nil {
		return err
	}
	if w.program, err = install.Program(); err != nil {
		return err
	}
	w.keepShellSettings()
	if err := w.askForBot(ctx); err != nil {
		return err
	}
	w.askForAgents(ctx)
	w.askForRules()
	w.askForService()
	if err := w.agree(); err != nil {
		return err
	}
	return w.apply(ctx)
}

// keepShellSettings saves what only this shell's variables say, since the service and the next reboot will not have them.
func (w *wizard) keepShellSettings() {
	w.values = maps.Clone(w.settings.Unsaved)
	for _, name := range []string{"agent_token", "admin_token"} {
		if w.values[name] != "" {
			delete(w.values, name)
			w.say("Note: %s is never written to disk. A service makes a token of its own, so unset the variable if you install one.", settings.Variable(name))
		}
	}
}

// askForBot ends with a token that the platform accepts, or with none.
func (w *wizard) askForBot(ctx context.Context) error {
	for _, platform := range server.Platforms(w.settings) {
		if !w.accepted(platform.Doctor(ctx, nil)) {
			if w.yes {
				return fmt.Errorf("%s does not work, so nothing was changed", platform.Name.TokenVariable())
			}
			if err := w.askForToken(ctx, platform.Name); err != nil {
				return err
			}
		}
	}
	if len(server.Platforms(w.settings)) > 0 || w.yes {
		return nil
	}
	var choices []string
	for _, bot := range server.Bots() {
		choices = append(choices, bot.Platform.Title())
	}
	chosen := w.choose("Where do you want to answer?", append(choices, "Neither: in the browser only"))
	if chosen == len(choices) {
		return nil
	}
	w.say("\n%s", server.Bots()[chosen].Guide)
	return w.askForToken(ctx, server.Bots()[chosen].Platform)
}

func (w *wizard) askForToken(ctx context.Context, name call.Platform) error {
	key := string(name) + "_token"
	for {
		token := w.line("Paste the bot's token (it is not shown):", true)
		if w.err != nil {
			return w.err
		}
		given := settings.Given(maps.Clone(w.values))
		given["data"], given["config"], given[key] = w.Data, w.Config, token
		s, err := settings.Load(given)
		if token == "" || err != nil {
			w.say("That is no token: it is one word, with no spaces.")
			continue
		}
		for _, platform := range server.Platforms(s) {
			if platform.Name == name && w.accepted(platform.Doctor(ctx, nil)) {
				w.settings, w.values[key] = s, token
				// The variable would outrank the file in the server that setup starts.
				return os.Unsetenv(name.TokenVariable())
			}
		}
	}
}

// accepted shows what a platform said of a token. Warnings are about groups, and are left to doctor.
func (w *wizard) accepted(findings []doctor.Finding) bool {
	findings = slices.DeleteFunc(findings, func(f doctor.Finding) bool { return f.Level == doctor.Warn })
	for i := range findings {
		if !w.yes {
			findings[i].Fix = "" // it names a variable, and here the token is pasted
		}
	}
	return doctor.Print(os.Stdout, findings)
}

// askForAgents also settles the mode and the keyboard, unless the settings have.
func (w *wizard) askForAgents(ctx context.Context) {
	w.say("")
	given := w.settings.AgentInFile.Under(w.settings.AgentGiven)
	modeIsSet := given["mode"] != ""
	wantsSandbox := !modeIsSet || w.settings.Mode == call.ModeSandboxed
	mode := call.ModeWorkspace
	for _, agent := range install.Found() {
		if !w.confirm(fmt.Sprintf("Found %s. Have it ask elfbot before each tool call?", agent.Title), true) {
			continue
		}
		h := hook{agent: agent}
		if wantsSandbox && w.trySandbox(ctx, agent) {
			h.sandbox, mode = true, call.ModeSandboxed
		}
		w.hooks = append(w.hooks, h)
	}
	if len(w.hooks) == 0 {
		w.say("No coding agent is hooked. `elfbot install claude` (or codex, gemini, cursor) does that later.")
	}
	if !modeIsSet {
		w.values["mode"] = string(mode)
	}
	if given["keyboard"] == "" && !w.yes {
		w.values["keyboard"] = fmt.Sprint(w.confirm("Should the agent's own dialog open too, so that you can answer at the keyboard?", false))
	}
}

// askForRules offers the starter rules unless the file has had them, since those that are missing were then removed on purpose.
func (w *wizard) askForRules() {
	file, _ := os.ReadFile(w.settings.File.Path) // a missing file has none
	var rules string
	for _, group := range policy.StarterRules() {
		if bytes.Contains(file, []byte(group.Comment)) {
			return
		}
		group.Rules = slices.DeleteFunc(group.Rules, func(rule string) bool { return bytes.Contains(file, []byte(rule)) })
		if len(group.Rules) > 0 {
			rules += group.YAML("")
		}
	}
	if rules != "" && w.confirm("Add starter rules, which allow fetching and reading GitHub, docs and the browser?", true) {
		w.rules = rules
	}
}

func (w *wizard) askForService() {
	if w.NoService {
		return
	}
	sv, err := service.New(w.program, w.settings)
	if err != nil {
		w.say("\nNo service can be installed: %v.", err)
	} else if w.confirm("Run the server as a service, so that it is still there after a reboot?", true) {
		w.service = sv
	}
}
