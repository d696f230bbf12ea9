package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/agents/jsonedit"
	"github.com/elfbot/elfbot/agents/sandbox"
	"github.com/elfbot/elfbot/agents/tomledit"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/internal/settings"
)

// profileFormat says how a profile is written for one agent's sandbox, and how that is tried out.
type profileFormat struct {
	// file holds the profile, beside the user's settings.
	file string
	// toDo is what the user must know after installing.
	toDo string
	// needs lists the programs without which the sandbox cannot start on Linux.
	needs []string
	// portsCount says that listing one port of a host leaves the others shut.
	portsCount bool
	// apply adds a profile to the file's text, and remove takes it out again. The record is theirs to use.
	apply  func(text string, p *sandbox.Profile, r *record) (string, error)
	remove func(text string, r record) (string, error)
	// try runs a command in the sandbox, as start prepares a program, and returns its output.
	try func(ctx context.Context, a *agents.Agent, start func(args ...string) *exec.Cmd, command string) (string, error)
}

// record is what installing the sandbox did, kept so that it can be undone.
type record struct {
	Config  string          `json:"config,omitempty"`  // the elfbot.yaml that was named
	Created []string        `json:"created,omitempty"` // settings files that did not exist
	Edits   []jsonedit.Edit `json:"edits,omitempty"`   // to JSON
	Marks   []tomledit.Mark `json:"marks,omitempty"`   // in TOML
}

func (a Installer) recordPath() string { return filepath.Join(string(a.Kit()), "installed.json") }

func (a Installer) profilePath() string { return filepath.Join(a.UserDir(), a.profile.file) }

func (a Installer) readRecord() (r record, found bool, err error) {
	data, err := os.ReadFile(a.recordPath())
	if errors.Is(err, os.ErrNotExist) {
		return r, false, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err != nil {
		return r, true, fmt.Errorf("reading %s: %w", a.recordPath(), err)
	}
	return r, true, nil
}

// canSandbox says what keeps the sandbox from being set up in a settings file.
func (a Installer) canSandbox(path string) error {
	user, _ := a.SettingsPath("")
	switch {
	case a.profile == nil:
		return fmt.Errorf("%s has no sandbox that elfbot can set up", a.Title)
	case runtime.GOOS == "windows":
		return errors.New("--sandbox needs Linux, WSL or macOS")
	case path != user:
		return errors.New("--sandbox goes in the user's settings, since a project's cannot close the network; leave out --project")
	}
	for _, program := range a.profile.needs {
		if _, err := exec.LookPath(program); err != nil && runtime.GOOS == "linux" {
			return fmt.Errorf("%s's sandbox needs %s; install the packages bubblewrap and socat", a.Title, program)
		}
	}
	return nil
}

// newProfile makes the profile from this machine's elfbot.yaml.
func (a Installer) newProfile(o connection.Options, config string) (sandbox.Profile, error) {
	s, err := settings.Load(settings.Given{"data": o.Data, "config": config})
	if err != nil {
		return sandbox.Profile{}, err
	}
	rules, err := policy.Load(s)
	if err != nil {
		return sandbox.Profile{}, err
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return sandbox.Profile{}, err
	}
	local := settings.Local(s.Data)
	options := sandbox.Options{Home: home, Kit: a.Kit(), Server: settings.DefaultURL, Own: []string{s.Data},
		Tokens: []string{local.Path(settings.AgentTokenFile), local.Path(connection.LoginFile)}}
	if filepath.Dir(s.File.Path) != s.Data {
		options.Own = append(options.Own, s.File.Path)
	}
	if server, err := connection.Open(o); err == nil {
		options.Server = server.Client.URL()
	}
	options.Deny, options.Except, options.Hosts = rules.Sandbox()
	profile, err := sandbox.NewProfile(options)
	if err != nil {
		return profile, err
	}
	if host, opens := profile.ServerHost(a.profile.portsCount); opens {
		err = fmt.Errorf("%s in sandbox.hosts would let %s's scripts reach elfbot's server; give that service an address of its own, such as 127.0.0.2", host, a.Title)
	}
	return profile, err
}

// addSandbox adds the profile and the proof's files to a change, in place of any earlier ones.
func (a Installer) addSandbox(c *Change, setup Setup) error {
	if err := a.canSandbox(c.Path); err != nil {
		return err
	}
	earlier, _, err := a.readRecord()
	if err != nil {
		return err
	}
	now := record{Config: cmp.Or(setup.Config, earlier.Config), Created: earlier.Created}
	profile, err := a.newProfile(setup.Options, now.Config)
	if err != nil {
		return err
	}
	err = c.edit(a.profilePath(), 0o644, func(text string) (string, error) {
		text, err := a.profile.remove(text, earlier)
		if err != nil {
			return "", err
		}
		return a.profile.apply(text, &profile, &now)
	})
	if err != nil {
		return err
	}
	for _, f := range c.files {
		if !f.existed && !slices.Contains(now.Created, f.path) {
			now.Created = append(now.Created, f.path)
		}
	}
	files, filesErr := a.Kit().Files(profile)
	text, recordErr := json.Marshal(now, jsontext.Multiline(true))
	err = errors.Join(filesErr, recordErr)
	for _, f := range append(files, sandbox.File{Path: a.recordPath(), Text: string(text) + "\n", Mode: 0o600}) {
		err = errors.Join(err, c.edit(f.Path, f.Mode, func(string) (string, error) { return f.Text, nil }))
	}
	c.Sandbox = strings.TrimSpace(a.Title + "'s sandbox is set up, and `elfbot doctor` tries it out. " + a.profile.toDo)
	c.Warnings = profile.Warnings
	workspace, _ := os.Getwd()
	for _, rival := range a.RivalHooks(workspace, setup.Hook.TrustHook) {
		c.Warnings = append(c.Warnings, fmt.Sprintf("no command counts as inside the sandbox while the hook %.60q could rewrite it; if it never does, install with --trust-hook and a part of that text", rival))
	}
	return err
}

// removeSandbox adds to a change the undoing of addSandbox.
func (a Installer) removeSandbox(c *Change) error {
	user, _ := a.SettingsPath("")
	if a.profile == nil || c.Path != user {
		return nil
	}
	r, found, err := a.readRecord()
	if err != nil || !found {
		return err
	}
	err = c.edit(a.profilePath(), 0o644, func(text string) (string, error) { return a.profile.remove(text, r) })
	for _, f := range c.files {
		f.remove = slices.Contains(r.Created, f.path) && strings.Trim(f.after, "{} \r\n") == ""
	}
	c.removeDir = string(a.Kit())
	return err
}
