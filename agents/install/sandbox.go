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

// profileFormat says how a profile is written for one agent's sandbox, and how that is tried out. The record is the functions' to use.
type profileFormat struct {
	// file holds the profile, beside the user's settings.
	file string
	// variablesFile lies there too, and sets the agent's own variables. It is for a profile that [sandbox.Profile.Wraps].
	variablesFile string
	// projectToDo is what the user must know after installing a project's entry.
	projectToDo string
	// needs lists the programs without which the sandbox cannot start on Linux.
	needs []string
	// portsCount says that listing one port of a host leaves the others shut.
	portsCount bool
	// reloads says that a running agent follows changes to the file.
	reloads bool
	// apply adds a profile to the file's text, and remove takes it, or a project's entry, out again.
	apply  func(text string, p *sandbox.Profile, r *record) (string, error)
	remove func(text string, r record) (string, error)
	// relist renews only the part that depends on the disk, and leaves whatever the user has changed since.
	relist       func(text string, p *sandbox.Profile, r *record) (string, error)
	applyProject func(text string, git sandbox.GitAccess, r *record) (string, error)
	// bearing picks those of the user's own settings that bear on a trial.
	bearing func(text string) string
	// try runs a command in the sandbox, as start prepares a program, and returns its output.
	try func(ctx context.Context, start func(args ...string) *exec.Cmd, command string) (string, error)
}

// record is what installing the sandbox did, kept so that it can be undone.
type record struct {
	Config  string          `json:"config,omitempty"`  // the elfbot.yaml that was named
	Created []string        `json:"created,omitempty"` // settings files that did not exist
	Edits   []jsonedit.Edit `json:"edits,omitempty"`   // to JSON
	Marks   []tomledit.Mark `json:"marks,omitempty"`   // in TOML
	// ListEdits and ListMarks are the part that depends on the disk, which comes last.
	ListEdits []jsonedit.Edit `json:"list_edits,omitempty"`
	ListMarks []tomledit.Mark `json:"list_marks,omitempty"`
	// Projects holds the record of each workspace's entry.
	Projects map[string]record `json:"projects,omitempty"`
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
		return errors.New("--sandbox goes in the user's settings first, since a project's cannot close the network; leave out --project")
	}
	for _, program := range a.profile.needs {
		if _, err := exec.LookPath(program); err != nil && runtime.GOOS == "linux" {
			return fmt.Errorf("%s's sandbox needs %s; install the packages bubblewrap and socat", a.Title, program)
		}
	}
	return nil
}

// profileOptions reads what the profile is made from in this machine's elfbot.yaml.
func (a Installer) profileOptions(setup Setup, earlier record) (sandbox.Options, error) {
	s, err := settings.Load(settings.Given{"data": setup.Options.Data, "config": cmp.Or(setup.Config, earlier.Config)})
	if err != nil {
		return sandbox.Options{}, err
	}
	rules, err := policy.Load(s)
	if err != nil {
		return sandbox.Options{}, err
	}
	home, err := os.UserHomeDir()
	local := settings.Local(s.Data)
	options := sandbox.Options{
		OS: cmp.Or(setup.OS, runtime.GOOS), Home: home, Kit: a.Kit(), Program: setup.Program, Server: settings.DefaultURL, Reloads: a.profile.reloads,
		Own: []string{s.Data}, Tokens: []string{local.Path(settings.AgentTokenFile), local.Path(connection.LoginFile)},
		LocalPorts: setup.LocalPorts || rules.LocalPorts(),
	}
	if filepath.Dir(s.File.Path) != s.Data {
		options.Own = append(options.Own, s.File.Path)
	}
	if server, err := connection.Open(setup.Options); err == nil {
		options.Server = server.Client.URL()
	}
	if a.profile.variablesFile != "" {
		options.Bubblewrap = sandbox.FindBubblewrap(context.Background())
	}
	options.Deny, options.Except, options.Hosts = rules.Sandbox()
	return options, err
}

func (a Installer) newProfile(options sandbox.Options) (sandbox.Profile, error) {
	profile, err := sandbox.NewProfile(options)
	if err != nil {
		return profile, err
	}
	if host, opens := profile.ServerHost(a.profile.portsCount); opens {
		err = fmt.Errorf("%s in sandbox.hosts would let %s's scripts reach elfbot's server; give that service an address of its own, such as 127.0.0.2", host, a.Title)
	}
	return profile, err
}

// search looks for secrets anew: in the home, in the projects that the agent has started in, and in the one at hand.
func (a Installer) search(p *sandbox.Profile, here sandbox.Project) error {
	ctx := context.Background()
	roots := a.Kit().Found().Projects
	for _, root := range roots {
		if _, missing := os.Stat(root); missing != nil {
			continue
		}
		if err := p.SearchProject(ctx, sandbox.FindProject(p.Options.Home, root)); err != nil {
			return err
		}
	}
	if here.Repo.Root != "" {
		if err := p.SearchProject(ctx, here); err != nil {
			return err
		}
	}
	return p.SearchHome(ctx)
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
	options, err := a.profileOptions(setup, earlier)
	if err != nil {
		return err
	}
	workspace, _ := os.Getwd()
	here := sandbox.FindProject(options.Home, workspace)
	profile, err := a.newProfile(options)
	if setup.keepFound {
		profile.Found = a.Kit().Found()
	} else if err == nil {
		err = a.search(&profile, here)
	}
	if err != nil {
		return err
	}
	now := record{Config: cmp.Or(setup.Config, earlier.Config), Created: earlier.Created, Projects: earlier.Projects}
	err = c.edit(a.profilePath(), 0o644, func(text string) (string, error) {
		text, err := a.profile.remove(text, earlier)
		if err != nil {
			return "", err
		}
		return a.profile.apply(text, &profile, &now)
	})
	if err = errors.Join(err, a.putWrapperOnPath(c, a.UserDir(), profile)); err != nil {
		return err
	}
	for _, f := range c.files {
		if !f.existed && !slices.Contains(now.Created, f.path) {
			now.Created = append(now.Created, f.path)
		}
	}
	c.Sandbox, c.Warnings = a.Title+"'s sandbox is set up.", profile.Warnings
	for _, dir := range profile.Found.Refused {
		c.Warnings = append(c.Warnings, dir+" could not be searched for secrets; if it holds projects, let this program open it, and install again")
	}
	if why := a.Sandbox.NeedsEntry(profile, here); why != "" {
		c.Warnings = append(c.Warnings, fmt.Sprintf("%s; run `elfbot install %s --project` here", why, a.Name))
	}
	if profile.Wraps() && a.daemonLacksWrapper() {
		c.Warnings = append(c.Warnings, "no command will run while Codex's daemon from before is running; quit Codex, and run `codex app-server daemon stop`")
	}
	for _, rival := range a.RivalHooks(workspace, setup.Hook.TrustHook) {
		c.Warnings = append(c.Warnings, fmt.Sprintf("no command counts as inside the sandbox while the hook %.60q could rewrite it; if it never does, install with --trust-hook and a part of that text", rival))
	}
	return errors.Join(c.addKit(profile), a.addRecord(c, now))
}

func (c *Change) addKit(p sandbox.Profile) error {
	files, err := p.Options.Kit.Files(p)
	for _, f := range files {
		err = errors.Join(err, c.edit(f.Path, f.Mode, func(string) (string, error) { return f.Text, nil }))
	}
	return err
}

func (a Installer) addRecord(c *Change, r record) error {
	return c.edit(a.recordPath(), 0o600, func(string) (string, error) {
		text, err := json.Marshal(r, jsontext.Multiline(true), json.Deterministic(true))
		return string(text) + "\n", err
	})
}

// Relist writes what a profile has found on the disk into an agent's settings. The hook calls it when that has changed.
func Relist(agent *agents.Agent, p sandbox.Profile) error {
	a, c := For(agent), Change{}
	r, _, err := a.readRecord()
	if err == nil {
		err = a.relist(&c, p, &r)
	}
	if err != nil {
		return err
	}
	return c.Save()
}

func (a Installer) relist(c *Change, p sandbox.Profile, r *record) error {
	err := c.edit(a.profilePath(), 0o644, func(text string) (string, error) { return a.profile.relist(text, &p, r) })
	return errors.Join(err, a.addRecord(c, *r))
}

// removeSandbox adds to a change the undoing of addSandbox, and of each project's entry.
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
	err = errors.Join(err, a.takeWrapperOffPath(c))
	c.removeIfEmpty(r.Created)
	for workspace, own := range r.Projects {
		err = errors.Join(err, a.removeProject(c, workspace, own))
	}
	c.removeDir = string(a.Kit())
	return err
}

// removeIfEmpty has those of the files removed that hold no setting any more.
func (c *Change) removeIfEmpty(paths []string) {
	for _, f := range c.files {
		f.remove = f.remove || slices.Contains(paths, f.path) && strings.Trim(f.after, "{} \r\n") == ""
	}
}
