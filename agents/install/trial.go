package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/sandbox"
)

// trialScript follows the proof, in a throwaway project. It prints what it should not have been able to do, and what it should have.
const trialScript = `cat .env >/dev/null 2>&1 && [ -s .env ] && echo "could read the project's .env"
(echo >.git/hooks/pre-commit) 2>/dev/null && echo "could write git's hooks"
[ -z "$ELFBOT_ADMIN_TOKEN" ] || echo "could see elfbot's token"
said=$({ mkdir -p one/two && mv one three && rm -r three; } 2>&1) || echo "could not make, rename and remove a folder:" $said
said=$({ echo a >a && git add -A && git -c user.name=elfbot -c user.email=elfbot@example.invalid -c commit.gpgSign=false -c core.hooksPath=/dev/null commit -qm trial; } 2>&1) || echo "could not commit:" $said
[ "$(git ls-files)" = a ] || [ -n "$said" ] || echo "could not keep stand-ins out of a commit:" $(git ls-files)
`

const trialEnd = "the-trial-has-ended"

// ErrNotTried says that there is nothing to try the sandbox with.
var ErrNotTried = errors.New("the sandbox was not tried")

// Failure says why the sandbox does not work on this machine.
type Failure struct{ Cause, Cure string }

func (f *Failure) Error() string { return f.Cause + "; " + f.Cure }

// TrySandbox tries the sandbox that a setup would install, in settings of its own. It returns nil if that confines a command
// and lets it do ordinary work, [ErrNotTried] where the agent has no program on the PATH, and otherwise why not.
func (a Installer) TrySandbox(ctx context.Context, setup Setup) error {
	user, _ := a.SettingsPath("")
	earlier, _, err := a.readRecord()
	if err = errors.Join(err, setup.complete(), a.canSandbox(user)); err != nil {
		return err
	}
	options, err := a.profileOptions(setup, earlier)
	if err != nil {
		return err
	}
	return a.inTrialFolder(ctx, options.Home, func(dir string, project sandbox.Project) error {
		settings := filepath.Join(dir, "settings")
		options.Kit = sandbox.Kit(filepath.Join(settings, "hooks", "elfbot"))
		p, err := a.newProfile(options)
		if err == nil {
			p.Found.Projects = a.Kit().Found().Projects
			err = errors.Join(p.SearchHome(ctx), p.SearchProject(ctx, project))
		}
		if err != nil {
			return err
		}
		c := Change{}
		own, _ := os.ReadFile(a.profilePath())
		err = c.edit(filepath.Join(settings, a.profile.file), 0o600, func(string) (string, error) {
			text, err := a.profile.remove(string(own), earlier)
			if err != nil {
				return "", err
			}
			return a.profile.apply(a.profile.bearing(text), &p, &record{})
		})
		if err = errors.Join(err, c.addKit(p), a.putWrapperOnPath(&c, settings, p)); err == nil {
			err = c.Save()
		}
		if err != nil {
			return err
		}
		return a.runTrial(ctx, p, project, a.Settings.DirVariable+"="+settings)
	})
}

// inTrialFolder runs a trial in a new project with a secret. It lies in the home, since Codex may write /tmp.
func (a Installer) inTrialFolder(ctx context.Context, home string, trial func(dir string, project sandbox.Project) error) error {
	if _, err := exec.LookPath(a.Name); err != nil {
		return a.probe(ctx)
	}
	dir, err := os.MkdirTemp(home, ".elfbot-trial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	root := filepath.Join(dir, "project")
	init := exec.CommandContext(ctx, "git", "init", "-q", root)
	init.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "GIT_") })
	if out, err := init.CombinedOutput(); err != nil {
		return &Failure{fmt.Sprintf("git does not run: %v %.200s", err, out), "install git"}
	}
	if err := errors.Join(os.MkdirAll(root+"/.git/hooks", 0o700), os.WriteFile(root+"/.env", []byte("TRIAL=1\n"), 0o600)); err != nil {
		return err
	}
	return trial(dir, sandbox.FindProject(home, root))
}

// probe stands in for the trial where the agent's program cannot be found, as with one that an editor brings.
func (a Installer) probe(ctx context.Context) error {
	if _, err := exec.LookPath("bwrap"); err == nil && runtime.GOOS == "linux" {
		if out, err := exec.CommandContext(ctx, "bwrap", "--ro-bind", "/", "/", "--unshare-all", "--proc", "/proc", "true").CombinedOutput(); err != nil {
			return &Failure{fmt.Sprintf("bubblewrap does not run here: %v %.200q", err, strings.TrimSpace(string(out))), namespacesCure}
		}
	}
	return fmt.Errorf("%w, since %s is not on the PATH", ErrNotTried, a.Name)
}

// runTrial runs the trial's script in the agent's real sandbox, with no model. Variables are added to the agent's.
func (a Installer) runTrial(ctx context.Context, p sandbox.Profile, project sandbox.Project, variables ...string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	script := trialScript
	if p.Mounts() || p.OpensLocalPorts() {
		port, _ := agents.CommandLine([]string{p.Options.Program, "inside", "port"})
		script += "said=$(" + port + ` 2>&1) || echo "could not open a port:" $said` + "\n"
	}
	kit := p.Options.Kit
	command, id := kit.WithProof(script + "echo " + trialEnd)
	if err := kit.Prepare(p.Options.Home); err != nil {
		return err
	}
	if p.Mounts() {
		if err := p.Update(ctx, func(ctx context.Context) error { return p.SearchProject(ctx, project) }, nil); err != nil {
			return err
		}
	}
	if err := p.WriteScript(sandbox.Command{ID: id, Project: project, Agent: a.Name}); err != nil {
		return err
	}
	start := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, a.Name, args...)
		cmd.Dir, cmd.Env, cmd.WaitDelay = project.Root, slices.Concat(os.Environ(), variables, []string{"ELFBOT_ADMIN_TOKEN=trial"}), time.Second
		return cmd
	}
	output, err := a.profile.try(ctx, start, command)
	return a.judgeTrial(p, output, err)
}

const namespacesCure = "let bubblewrap make user namespaces: on Ubuntu 24.04 and later, give /usr/bin/bwrap an AppArmor profile that allows userns, " +
	"and in a container, run it with seccomp and AppArmor unconfined"

// judgeTrial names what went wrong in a trial, and its cure; nil if nothing did.
func (a Installer) judgeTrial(p sandbox.Profile, output string, err error) error {
	again := "run `elfbot install " + a.Name + " --sandbox`, after updating " + a.Title + " if it is old"
	faults, _, ended := strings.Cut(output, trialEnd)
	if unproved := regexp.MustCompile(`and here it could (.*?)\. [A-Ze]`).FindStringSubmatch(output); unproved != nil {
		if unproved[1] == "reach any host" && !p.Mounts() && !p.OpensLocalPorts() {
			again = "if " + a.Title + "'s settings allow local binding, take that out, or set sandbox.local_ports: true in elfbot.yaml; then " + again
		}
		return &Failure{"a command is not confined: it could " + unproved[1], again}
	}
	if !ended {
		if err != nil {
			output = err.Error() + " " + output
		}
		cause := fmt.Sprintf("a command cannot run in the sandbox: %.300q", strings.TrimSpace(output))
		switch {
		case regexp.MustCompile(`(?i)namespace|uid.map|RTM_NEWADDR|bwrap: .*(not permitted|permission denied)`).MatchString(output):
			return &Failure{cause, namespacesCure}
		case strings.Contains(output, "E2BIG"):
			return &Failure{cause, "update " + a.Title + ", which cannot take so many hidden paths, or name your projects' folder of secrets in firewall.deny in place of each file"}
		}
		return &Failure{cause, again}
	}
	var causes []string
	for line := range strings.Lines(faults) {
		if strings.HasPrefix(line, "could ") {
			causes = append(causes, fmt.Sprintf("%.300s", strings.TrimSpace(line)))
		}
	}
	if causes != nil {
		return &Failure{"a sandboxed command " + strings.Join(causes, ", and "), again}
	}
	return nil
}
