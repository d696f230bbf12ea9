package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"golang.org/x/term"

	"github.com/elfbot/elfbot/app/rules"
	"github.com/elfbot/elfbot/app/server"
	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/security/firewall/shell"
	"github.com/elfbot/elfbot/store"
)

// policyCommands try out a policy, and change nothing.
type policyCommands struct {
	Check   checkCommand   `cmd:"" group:"Policy" help:"Judge a command, or requests as JSON lines, with no server."`
	Config  configCommands `cmd:"" group:"Policy" help:"Check elfbot.yaml."`
	Suggest suggestCommand `cmd:"" group:"Policy" help:"Propose allow rules for what people keep approving."`
	Replay  replayCommand  `cmd:"" group:"Policy" help:"List what a proposed elfbot.yaml would have changed."`
}

func loadPolicy(w settings.Where) (*settings.Settings, *policy.Policy, error) {
	s, err := w.Load()
	if err != nil {
		return nil, nil, err
	}
	p, err := policy.Load(s)
	return s, p, err
}

type checkCommand struct {
	settings.Where `embed:""`
	Agent          string   `default:"default" help:"Whose rules apply."`
	Modes          bool     `help:"Also print what each mode would do."`
	Mode           string   `placeholder:"MODE" help:"Also print what this mode would do."`
	Shell          string   `default:"Bash" help:"The command's language: Bash, PowerShell or Cmd."`
	Workspace      string   `placeholder:"DIR" help:"For calls that name none. Default for a command: the current directory."`
	Home           string   `placeholder:"DIR" help:"For calls that name none. Default for a command: your own."`
	Command        []string `arg:"" optional:"" passthrough:"partial" help:"The command to judge; it is never run. Without it, requests are read from standard input."`
}

// takeLateFlags reads the flags after a command in quotes. After a bare program's name, they are that program's.
func (c *checkCommand) takeLateFlags() error {
	if len(c.Command) < 2 || !strings.Contains(c.Command[0], " ") || !strings.HasPrefix(c.Command[1], "--") {
		return nil
	}
	early := os.Args[2 : len(os.Args)-len(c.Command)]
	_, err := kong.Must(c).Parse(slices.Concat(early, c.Command[1:], c.Command[:1]))
	return err
}

func (c *checkCommand) Run() error {
	if err := c.takeLateFlags(); err != nil {
		return err
	}
	if _, err := settings.DataDir(c.Data); err != nil {
		c.Data = "/var/lib/elfbot" // a check needs no home, and writes nothing
	}
	_, p, err := loadPolicy(c.Where)
	if err != nil {
		return err
	}
	checker := policy.Checker{Policy: p, Agent: c.Agent, Workspace: c.Workspace, Home: c.Home}
	if c.Modes {
		checker.Modes = call.Modes
	} else if c.Mode != "" {
		mode, err := call.ParseMode(c.Mode)
		if err != nil {
			return fmt.Errorf("--mode: %w", err)
		}
		checker.Modes = []call.Mode{mode}
	}
	words := c.Command
	if len(words) > 0 && (words[0] == "--" || words[0] == "-") {
		words = words[1:]
	}
	switch {
	case len(words) == 0:
		if term.IsTerminal(int(os.Stdin.Fd())) {
			return errors.New("give a command, as in `elfbot check 'cat .env'`, or pipe in requests as JSON lines")
		}
		return checker.CheckLines(os.Stdin, os.Stdout)
	case len(words) == 1 && strings.HasPrefix(words[0], `{"`):
		return checker.CheckLines(strings.NewReader(words[0]), os.Stdout)
	}
	return c.checkCommand(checker, words)
}

func (c *checkCommand) checkCommand(checker policy.Checker, words []string) error {
	tool, err := call.OneOf(c.Shell, "Bash", "PowerShell", "Cmd")
	if err != nil {
		return fmt.Errorf("--shell: %w", err)
	}
	// Where either is not known, the call is judged as one that names none.
	dir, _ := os.Getwd()
	home, _ := os.UserHomeDir()
	req := call.Request{Tool: tool, Input: call.TextInput("command", shell.Join(words)), Workspace: cmp.Or(c.Workspace, dir), Home: cmp.Or(c.Home, home)}
	req.Links = files.Disk{}.Links([]string{req.Workspace})
	if err := req.Clean(); err != nil {
		return err
	}
	return checker.Check(req).Print(os.Stdout)
}

type configCommands struct {
	Check configCheck `cmd:"" help:"Check the settings, rules and words as serve would."`
}

type configCheck struct {
	settings.Where `embed:""`
	File           string `arg:"" optional:"" help:"The file to check, as with --config."`
}

func (c *configCheck) Run() error {
	c.Config = cmp.Or(c.File, c.Config)
	s, err := c.Load()
	if err != nil {
		return err
	}
	if err := errors.Join(rules.Check(s), s.CheckServe()); err != nil {
		return err
	}
	defer func() { doctor.Print(os.Stdout, server.Shortfalls(context.Background(), s)) }()
	if _, err := os.Stat(s.File.Path); err != nil {
		fmt.Printf("The settings are valid. There is no %s, so only the built-in rules apply.\n", s.File.Path)
	} else {
		fmt.Printf("%s is valid.\n", s.File.Path)
	}
	return nil
}

// period selects the part of the audit log to learn from.
type period struct {
	Since moment `placeholder:"TIME" help:"Only requests from this date, time or age (30d). Default: all."`
	Agent string `help:"Only this agent's requests."`
}

func (p period) read(w settings.Where, use func(iter.Seq2[audit.Event, error]) error) error {
	client, disconnect, err := adminClient(w)
	if err != nil {
		return err
	}
	defer disconnect()
	return use(client.Events(context.Background(), audit.Filter{Since: p.Since.Time, Agent: p.Agent}))
}

type suggestCommand struct {
	settings.Where `embed:""`
	period
	Min uint `default:"3" help:"How many approvals a rule needs."`
}

func (c *suggestCommand) Run() error {
	_, p, err := loadPolicy(c.Where)
	if err != nil {
		return err
	}
	return c.read(c.Where, func(events iter.Seq2[audit.Event, error]) error {
		suggestions, err := p.Suggest(events, int(c.Min))
		if err != nil {
			return err
		}
		return policy.PrintSuggestions(os.Stdout, suggestions)
	})
}

type replayCommand struct {
	Config string `required:"" placeholder:"FILE" help:"The proposed elfbot.yaml."`
	Data   string `placeholder:"DIR" help:"The data directory (ELFBOT_DATA)."`
	period
}

func (c *replayCommand) Run() error {
	s, p, err := loadPolicy(settings.Where{Data: c.Data, Config: c.Config})
	if err != nil {
		return err
	}
	modes := map[string]call.Mode{}
	if s.File.Sets("mode") {
		modes[store.DefaultAgent] = s.Mode
	}
	return c.read(settings.Where{Data: c.Data}, func(events iter.Seq2[audit.Event, error]) error {
		replayed, err := p.Replay(events, modes)
		if err != nil {
			return err
		}
		return replayed.Print(os.Stdout)
	})
}
