package forge

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/elfbot/elfbot/call"
)

// ErrNotCarried marks a command that is outside the table, and may be fine to run outside the sandbox.
var ErrNotCarried = errors.New("the courier does not carry")

// GH is a gh command that the courier may run. It names no file, since their texts have taken their place.
type GH struct {
	Name  string // as in "gh pr view"
	Stdin string

	kind     Kind
	given    []option
	operands []string
	repos    []string // that it names, each as [HOST/]OWNER/NAME
	hosts    []string // that it names
	nodes    []string
	current  bool // it works on the repository that it is run in
}

type option struct {
	flag
	value    string
	hasValue bool
}

// ReadGH reads gh's arguments. The branch is the current one, and read returns the text of a file that they name.
func ReadGH(args []string, branch string, read func(path string) (string, error)) (*GH, error) {
	name, c, rest := findCommand(args)
	if name == "" {
		return nil, fmt.Errorf("%w `gh %.60s`", ErrNotCarried, strings.Join(args[:min(2, len(args))], " "))
	}
	g := &GH{Name: name, kind: c.kind}
	if err := g.parse(c.flags, rest); err != nil {
		return nil, err
	}
	for i := range g.given {
		if err := g.readOption(&g.given[i], read); err != nil {
			return nil, err
		}
	}
	if name == "gh api" {
		return g, g.readRequest(branch)
	}
	for _, operand := range g.operands {
		if err := g.readOperand(operand); err != nil {
			return nil, err
		}
	}
	g.current = len(g.repos) == 0 && name != "gh auth status"
	return g, nil
}

// ReadGHAct reads the gh command of an act, given as words, with the act's own files.
func ReadGHAct(words []string, act call.Act) (*GH, error) {
	return ReadGH(words[1:], act.Branch, func(path string) (string, error) {
		if i := slices.IndexFunc(act.Files, func(f call.File) bool { return f.Path == path }); i >= 0 {
			return act.Files[i].Text, nil
		}
		return "", fmt.Errorf("the file %.80q did not come with the command", path)
	})
}

// parse splits the arguments as gh's own library does.
func (g *GH) parse(flags []flag, args []string) error {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		switch {
		case arg == "--":
			g.operands = append(g.operands, args[i+1:]...)
			return nil
		case len(arg) < 2 || arg[0] != '-':
			g.operands = append(g.operands, arg)
			continue
		}
		var o option
		name, rest := arg[:2], arg[2:]
		if name == "--" {
			name, o.value, o.hasValue = strings.Cut(arg, "=")
			rest = ""
		}
		at := slices.IndexFunc(flags, func(f flag) bool { return name == "--"+f.long || name == "-"+f.short })
		if at < 0 {
			return fmt.Errorf("%w `%s %.40s`", ErrNotCarried, g.Name, name)
		}
		o.flag = flags[at]
		switch {
		case len(rest) > 1 && rest[0] == '=':
			o.value, o.hasValue = rest[1:], true
		case rest != "" && o.takesValue:
			o.value, o.hasValue = rest, true
		case rest != "" && rest[0] != '-': // more short flags follow
			args = slices.Insert(slices.Clone(args), i+1, "-"+rest)
		case rest != "":
			return fmt.Errorf("%.40q is no flag", arg)
		case o.takesValue && !o.hasValue && i+1 < len(args):
			i++
			o.value, o.hasValue = args[i], true
		case o.takesValue && !o.hasValue && o.long != "json": // alone, it lists the fields
			return fmt.Errorf("%s needs a value", name)
		}
		if g.given = append(g.given, o); len(g.given) > maxFlags {
			return fmt.Errorf("there are more than %d flags", maxFlags)
		}
	}
	return nil
}

const maxFlags = 1000

var (
	climbs      = pattern(`(^|/)\.\.?($|[/?#])|[%\\\x00-\x1f]`)
	widens      = pattern(`(?i)\b(repo|org|user|owner):`)
	environment = pattern(`(^|[^.\w$])(env|import|include|modulemeta)\b|\bENV\b`)
	jqString    = pattern(`"(\\.|[^"\\])*"`)
	slashOrder  = pattern(`(?m)(^|\r)\s*/[a-zA-Z][\w-]*(\s|$)`)
	repoName    = pattern(`^(?:([\w.:-]+)/)?[\w.-]+/[\w.-]+$`)
)

// ReadsEnvironment reports whether a jq filter could print the environment, or load a file.
func ReadsEnvironment(filter string) bool {
	if !strings.Contains(filter, "#") && !strings.Contains(filter, `\(`) { // a comment or code in a string would make quotes mislead
		filter = jqString().ReplaceAllString(filter, `""`)
	}
	return environment().MatchString(filter)
}

// givesOrder reports whether a bot may take a comment for an order, as in "/approve" or "@dependabot merge".
func givesOrder(body string) bool {
	start := strings.TrimLeftFunc(body, func(c rune) bool { return unicode.IsSpace(c) || !unicode.IsGraphic(c) })
	return strings.HasPrefix(start, "/") || strings.HasPrefix(start, "@") || slashOrder().MatchString(body)
}

// readOption checks one flag's value, and puts a file's text in the place of its name.
func (g *GH) readOption(o *option, read func(string) (string, error)) (err error) {
	key, value, _ := strings.Cut(o.value, "=")
	switch {
	case o.class == fileValue:
		o.long, o.class = "body", bodyValue
		o.value, err = read(o.value)
	case o.long == "field" && strings.HasPrefix(value, "@"):
		value, err = read(value[1:])
		o.long, o.value = "raw-field", key+"="+value
	case o.long == "input":
		g.Stdin, err = read(o.value)
		o.value = "-"
	case o.long == "repo":
		err = g.addRepo(o.value)
	case o.long == "hostname":
		g.hosts = append(g.hosts, o.value)
	case o.class == jqValue && ReadsEnvironment(o.value):
		err = errors.New("--jq may not read the environment, which can hold a token; pipe the output into jq instead")
	case o.class == wordValue && climbs().MatchString(o.value):
		err = fmt.Errorf("%.60q cannot be the value of --%s", o.value, o.long)
	}
	if o.releases || o.class == bodyValue && givesOrder(o.value) || o.class == searchValue && widens().MatchString(o.value) {
		g.kind = Release
	}
	return err
}

// readOperand notes the repository that a number, a branch or a URL leads to.
func (g *GH) readOperand(operand string) error {
	repo, _, numbered := strings.Cut(operand, "#")
	switch {
	case climbs().MatchString(operand):
		return fmt.Errorf("%.60q cannot be an argument of %s", operand, g.Name)
	case g.Name == "gh repo view" && !strings.ContainsAny(operand, "/:"):
		g.kind, g.repos = Release, append(g.repos, operand) // gh takes it for one of the user's own
	case g.Name == "gh repo view" || strings.Contains(operand, ":/"):
		return g.addRepo(operand)
	case numbered && strings.Contains(repo, "/"):
		return g.addRepo(repo)
	}
	return nil
}

// addRepo notes a repository, given as [HOST/]OWNER/NAME or by a URL in it.
func (g *GH) addRepo(text string) error {
	repo := text
	if u, err := url.Parse(text); err == nil && u.Scheme == "https" && u.User == nil {
		names := strings.Split(u.Host+u.Path, "/")
		repo = ""
		if len(names) >= 3 {
			repo = strings.TrimSuffix(strings.Join(names[:3], "/"), ".git")
		}
	}
	m := repoName().FindStringSubmatch(repo)
	if m == nil || climbs().MatchString(repo) {
		return fmt.Errorf("%.80q is no repository; write OWNER/NAME", text)
	}
	if g.repos = append(g.repos, strings.ToLower(repo)); m[1] != "" {
		g.hosts = append(g.hosts, m[1])
	}
	return nil
}

// UsesCurrentRepo reports whether the command works on the repository that it is run in.
func (g *GH) UsesCurrentRepo() bool { return g.current }

// Nodes lists the ids that a proposing GraphQL mutation is given. Only the forge can say which repository each lies in.
func (g *GH) Nodes() []string { return g.nodes }

// CheckHosts refuses a command that would take the user's token to a host that is neither GitHub nor one of the project's.
func (g *GH) CheckHosts(own []string) error {
	for _, host := range g.hosts {
		host = strings.ToLower(host)
		if host != "github.com" && !slices.ContainsFunc(own, func(repo string) bool { return strings.HasPrefix(repo, host+"/") }) {
			return fmt.Errorf("%w gh to the host %.80q, where the project has no remote", ErrNotCarried, host)
		}
	}
	return nil
}

// Kind says what the command does, given what the act knows of the project.
func (g *GH) Kind(act call.Act) Kind {
	foreign := func(repo string) bool {
		repo = strings.ToLower(repo)
		return !slices.ContainsFunc(act.Repos, func(own string) bool {
			_, short, _ := strings.Cut(own, "/")
			// With an alias from ssh's settings for its host, a remote does not show which host it is on.
			return repo == own || repo == short || repo == "github.com/"+short && isAlias(own)
		})
	}
	if g.CheckHosts(act.Repos) != nil || slices.ContainsFunc(slices.Concat(g.repos, act.NodeRepos), foreign) || len(act.NodeRepos) != len(g.nodes) {
		return Release
	}
	return g.kind
}

func isAlias(repo string) bool {
	host, _, _ := strings.Cut(repo, "/")
	return !strings.Contains(host, ".") || strings.HasPrefix(host, "github.com-") || host == "ssh.github.com"
}

// Args spells the command anew, so that gh cannot split it in another way than it was read.
func (g *GH) Args() []string {
	if g.Name == "gh auth status" { // the real one prints a part of the token
		return []string{"api", `--jq="Logged in as " + .login + ", through elfbot"`, "user"}
	}
	args, last := strings.Fields(g.Name)[1:], []string{"--"}
	for _, o := range g.given {
		switch {
		case o.hasValue:
			args = append(args, "--"+o.long+"="+o.value)
		case o.takesValue:
			return append(strings.Fields(g.Name)[1:], "--"+o.long)
		default:
			args = append(args, "--"+o.long)
		}
	}
	return slices.Concat(args, last, g.operands)
}
