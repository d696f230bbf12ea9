package firewall

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
	"github.com/elfbot/elfbot/security/firewall/shell"
	"github.com/elfbot/elfbot/security/forge"
)

// Act is one of the courier's acts, with what the firewall makes of it.
type Act struct {
	call.Act
	Kind      forge.Kind
	Workflows []string // the CI files that a push changes
	Secrets   []string // the secret files that it adds
}

// Unfamiliar reports whether the act pushes to an existing branch that nobody has let the agent push to.
func (a *Act) Unfamiliar() bool {
	return slices.ContainsFunc(a.Pushes, func(p call.Push) bool { return p.Old != "" && !p.Familiar })
}

// readAct works out the kind of an act. The first of the effects' commands is the act's own,
// and the others are spellings of it that only ask and deny rules look at.
func (j *judge) readAct(e *effect.Effects, req call.Request) {
	facts, err := req.Act()
	act := &Act{Act: facts, Kind: forge.Routine}
	j.result.Act = act
	if err == nil && act.Step != "" {
		return
	}
	if act.Kind = j.kindOf(act); err != nil || act.Kind == 0 {
		j.refuse("not-an-act", "is no git or gh command that the courier would carry", "Run it as a shell command")
		return
	}
	spellings := append([]string{act.Command}, act.Named...)
	if strings.HasPrefix(act.Command, "git push --force ") {
		spellings = append(spellings, "git push -f --force-with-lease"+strings.TrimPrefix(act.Command, "git push --force"))
	}
	for i, text := range spellings {
		// The courier opens no file that the command names, so only its commands and its hazards count.
		read := &effect.Effects{Machine: e.Machine, Budget: e.Budget}
		shell.Read(read, shell.Bash, text, ".")
		e.Budget = read.Budget
		for _, c := range read.Commands {
			c.Parent = -1
			e.Commands = append(e.Commands, c)
		}
		if i == 0 {
			e.Hazards = slices.DeleteFunc(read.Hazards, func(h effect.Hazard) bool {
				return act.Kind != forge.Release && (len(act.Pushes) == 0 || h.Rule == "destroy-history")
			})
		}
	}
	words, _ := forge.Unquote(act.Command)
	for _, file := range act.Files {
		words = append(words, file.Text)
	}
	for _, word := range words {
		sendsText(e, word)
	}
}

// kindOf is zero for a command that the courier would not have sent.
func (j *judge) kindOf(act *Act) forge.Kind {
	words, canonical := forge.Unquote(act.Command)
	switch {
	case !canonical:
	case len(act.Pushes) > 0 && act.Command == forge.PushCommand(act.Act):
		return j.kindOfPush(act)
	case len(act.Pushes) > 0:
	case slices.Equal(words, []string{"git", "fetch", act.Remote}) && !strings.HasPrefix(act.Remote, "-"):
		return forge.Look
	case words[0] == "gh":
		if command, err := forge.ReadGHAct(words, act.Act); err == nil {
			return command.Kind(act.Act)
		}
	}
	return 0
}

func (j *judge) kindOfPush(act *Act) forge.Kind {
	releases := len(act.Options) > 0
	for _, p := range act.Pushes {
		_, isBranch := p.Branch()
		releases = releases || !isBranch || p.Default || p.New == "" || p.DropsOthers || p.Files.More > 0
		for _, line := range p.Files.Lines {
			change, path, _ := strings.Cut(line, " ")
			workflow, secret := j.classOfPushed(path)
			if workflow {
				act.Workflows = append(act.Workflows, path)
			}
			if secret && change != "D" {
				act.Secrets = append(act.Secrets, path)
			}
		}
	}
	if releases || len(act.Workflows)+len(act.Secrets) > 0 {
		return forge.Release
	}
	return forge.Propose
}

// classOfPushed says whether a repository's file is a CI workflow, and whether it is or may be a secret.
func (j *judge) classOfPushed(path string) (workflow, secret bool) {
	// Whatever a name holds, it is no wildcard here.
	clean := j.machine.Clean("./" + strings.NewReplacer("*", "_", "?", "_", "[", "_", `\`, "_").Replace(path))
	a, p := effect.Access{Op: effect.Read, Path: clean, Command: -1}, locate(j.machine, clean, nil)
	reader := judge{Firewall: j.Firewall, machine: j.machine, result: Result{Verdict: Pass}}
	reader.judgeConfigured(a, p)
	excepted := slices.ContainsFunc(j.except, func(x place.Pattern) bool { return x.Covers(j.machine, clean) })
	protectedPaths().each(p, func(e *entry, r reach) {
		// A link or a submodule in the place of .github would bring other workflows.
		workflow = workflow || e.ci && (r == hits || r == holds && !strings.Contains(path, "/"))
		if !excepted && !e.rooted {
			reader.judgeEntry(a, p, e, r)
		}
	})
	return workflow, reader.result.Verdict != Pass
}

// NamedActs lists the acts that a shell call names, each with the commands that the courier cannot see as they were written.
func NamedActs(e *effect.Effects) map[string][]string {
	named := map[string][]string{}
	for _, c := range e.Commands {
		if c.Program != "git" && c.Program != "gh" || !shell.Standard(c.Words[0]) {
			continue
		}
		name := forge.NameOf(append([]string{c.Program}, c.Words[1:]...))
		if c.Program == "git" {
			named[forge.AnyGit] = nil
		}
		if name == "" {
			continue
		}
		var words []string
		for _, word := range slices.Concat(c.Env, c.Words) {
			if place.Known(word) {
				words = append(words, forge.Quote([]string{word}))
			} else if len(words) >= len(c.Env) {
				words = append(words, `"$UNKNOWN"`)
			}
		}
		text, asWritten := strings.Join(words, " "), c.Program == "gh" && len(c.Env) == 0
		commands := named[name]
		if (!asWritten || strings.Contains(text, " --fill")) && !slices.Contains(commands, text) {
			commands = append(commands, text)
		}
		named[name] = commands
	}
	return named
}
