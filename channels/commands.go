package channels

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"

	fold "golang.org/x/text/width"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/reply"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// Command is a chat command, as a platform's menu needs it.
type Command struct {
	Name string
	Args []Arg
	run  func(invocation, context.Context, []string) (Response, error)
}

// Arg is one argument of a Command.
type Arg struct {
	Name     string
	Person   bool
	Choices  []string // empty: any text
	Optional bool
	suggest  suggester
}

// Commands lists the chat commands in the order of their menu.
func Commands() []Command {
	user, text := Arg{Name: "user", Person: true}, Arg{Name: "text", Optional: true}
	agent := Arg{Name: "agent", Optional: true, suggest: suggestAgents}
	return []Command{
		{"pending", nil, invocation.pending},
		{"away", []Arg{{Name: "time", Optional: true}}, invocation.away},
		{"back", nil, invocation.back},
		{"whoami", nil, invocation.whoami},
		{"grants", []Arg{text}, invocation.grants},
		{"revoke", []Arg{{Name: "grant", suggest: suggestGrants}}, invocation.revoke},
		{"role", []Arg{user, {Name: "role", Choices: []string{"admin", "member", "guest"}}}, invocation.role},
		{"roles", nil, invocation.people},
		{"remove", []Arg{user}, invocation.remove},
		{"audit", []Arg{text}, invocation.audit},
		{"agents", nil, invocation.agents},
		{"mode", []Arg{{Name: "agent", suggest: suggestAgents}, {Name: "mode", Choices: modeChoices()}}, invocation.mode},
		{"pause", []Arg{agent}, invocation.pause},
		{"resume", []Arg{agent}, invocation.resume},
		{"language", []Arg{{Name: "language", Choices: settings.Languages}}, invocation.setLanguage},
		{"open", nil, invocation.open},
		{"pair", []Arg{{Name: "code"}}, invocation.pair},
		{"help", nil, invocation.help},
	}
}

func (c Command) usage(l locale) Text {
	words := []string{"/" + c.Name}
	for _, arg := range c.Args {
		word := l.say("arg_" + arg.Name).String()
		switch {
		case arg.Name == roleNames:
			var names []string
			for _, role := range arg.Choices {
				names = append(names, arg.Label(string(l), role))
			}
			word = strings.Join(names, "|")
		case arg.Choices != nil:
			word = strings.Join(arg.Choices, "|")
		case arg.Optional:
			word = "[" + word + "]"
		}
		words = append(words, word)
	}
	return code(strings.Join(words, " "), uncut)
}

// findCommand knows only elfbot's commands, since others in a group are for other bots.
func findCommand(text string) (c Command, args []string, ok bool) {
	rest, slash := strings.CutPrefix(strings.TrimSpace(fold.Fold.String(text)), "/")
	words := strings.Fields(rest)
	if !slash || len(words) == 0 {
		return Command{}, nil, false
	}
	name := call.Fold(words[0])
	// Telegram sends /start when someone opens a chat with a bot, followed by the code if they came by a pairing link.
	switch {
	case name == "start" && len(words) > 1:
		name = "pair"
	case name == "start":
		name = "help"
	}
	for _, c := range Commands() {
		if c.Name == name {
			return c, words[1:], true
		}
	}
	return Command{}, nil, false
}

var (
	errUsage   = errors.New("bad arguments")
	errNotHere = errors.New("the chat is not served")
)

// invocation is one command being run.
type invocation struct {
	exchange
	Config
}

func (x invocation) run(ctx context.Context, c Command, args []string) (Response, error) {
	response, err := c.run(x, ctx, args)
	switch {
	case errors.Is(err, errUsage):
		return x.tell("usage", c.usage(x.locale))
	case errors.Is(err, errNotHere):
		return x.tell("not_here")
	case errors.Is(err, gate.ErrNotEntitled):
		return x.tell("admins_only")
	case errors.Is(err, gate.ErrLastAdmin):
		return x.tell("last_admin")
	case errors.Is(err, gate.ErrNotFound):
		return x.tell("not_found", code(strings.Join(args, " "), subjectLimit))
	case errors.Is(err, gate.ErrBadCode):
		return x.tell("bad_code")
	case errors.Is(err, gate.ErrTooMany):
		return x.tell("slow_down")
	}
	return response, err
}

// asTyped is what follows the command's name, with its spaces and widths as they were.
func (x invocation) asTyped() string {
	text := strings.TrimSpace(x.Text)
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return strings.TrimSpace(text[end:])
	}
	return ""
}

// done is the response to a change, unless the change failed.
func (x invocation) done(err error, id string, args ...Text) (Response, error) {
	return Response{Text: x.locale.say(id, args...)}, err
}

func (x invocation) help(context.Context, []string) (Response, error) {
	l := x.locale
	answers := join(", ", l.word("allow"), l.word("deny"), l.word("always"), l.word("always", l.word("hour").String()), l.word("session"))
	lines := []Text{x.locale.say("help", answers), x.locale.say("help_grants")}
	for _, c := range Commands() {
		lines = append(lines, join(" · ", c.usage(x.locale), x.locale.say("about_"+c.Name)))
	}
	return x.list(lines), nil
}

func (x invocation) whoami(ctx context.Context, _ []string) (Response, error) {
	role, err := x.Admin.RoleOf(ctx, x.From)
	return x.done(err, "whoami", code(string(x.From), uncut), nameOf(x.locale, roleNames, role), code(x.home().Address(), uncut))
}

func (x invocation) away(ctx context.Context, args []string) (Response, error) {
	length := gate.AwayByDefault
	if len(args) > 0 {
		length = reply.Length(strings.Join(args, " "))
	}
	if length == 0 || length > settings.MaxTimeout {
		return x.tell("away_usage", code("/away "+x.locale.word("hours").String(), uncut), code("/away "+x.locale.word("days").String(), uncut))
	}
	until, err := x.Gate.SetAway(ctx, x.From, length)
	if errors.Is(err, gate.ErrNotEntitled) {
		return x.tell("members_only")
	}
	return x.done(err, "away", date(until))
}

func (x invocation) pair(ctx context.Context, args []string) (Response, error) {
	if len(args) == 0 || x.From.Operator() {
		return Response{}, errUsage
	}
	return x.done(x.Pairing.Pair(ctx, strings.Join(args, ""), x.From, x.home()), "paired", person(Name, x.From))
}

// whom reads the person that a command is about: named in args, or else replied to.
func (x invocation) whom(args []string) (call.Person, error) {
	if len(args) == 0 && x.ReplyToPerson != "" {
		return x.ReplyToPerson, nil
	}
	if len(args) != 1 {
		return "", errUsage
	}
	name := args[0]
	if x.format.Mentioned != nil {
		name = x.format.Mentioned(name)
	}
	if !strings.Contains(name, ":") {
		name = string(call.PersonOn(x.Chat.Platform, name))
	}
	who, err := call.ParsePerson(name)
	if err != nil {
		return "", errUsage
	}
	return who, nil
}

func (x invocation) role(ctx context.Context, args []string) (Response, error) {
	for i, arg := range args {
		role, err := roles.Parse(byName(roleNames, arg))
		if err != nil {
			continue
		}
		who, err := x.whom(slices.Concat(args[:i], args[i+1:]))
		if err != nil {
			return Response{}, err
		}
		paused, err := x.Admin.SetRole(ctx, x.From, who, role)
		return x.withPaused(x.locale.say("role_set", person(Name, who), nameOf(x.locale, roleNames, role)), paused), err
	}
	return Response{}, errUsage
}

func (x invocation) remove(ctx context.Context, args []string) (Response, error) {
	who, err := x.whom(args)
	if err != nil {
		return Response{}, err
	}
	paused, err := x.Admin.RemovePerson(ctx, x.From, who)
	if errors.Is(err, gate.ErrNotFound) {
		return x.tell("not_found", person(Name, who))
	}
	said := x.locale.say("removed", person(Name, who))
	if err == nil && x.Admin.Maps(who.Platform()) {
		// If the platform cannot say now, the role may still come back.
		if role, unknown := x.Admin.RoleOf(ctx, who); unknown != nil || role != roles.Guest {
			said = x.locale.say("removed_mapped", person(Name, who), code("/role "+who.ID()+" "+nameOf(x.locale, roleNames, roles.Guest).String(), uncut))
		}
	}
	if slices.ContainsFunc(x.DB.Roster().People, func(m store.Member) bool { return m.Person.Platform() != who.Platform() && m.Role != roles.Guest }) {
		said = join("\n", said, x.locale.say("other_platform", code("/roles", uncut)))
	}
	return x.withPaused(said, paused), err
}

// withPaused adds a line for each agent that was paused because its owner lost their role.
func (x invocation) withPaused(said Text, agents []string) Response {
	lines := []Text{said}
	for _, name := range agents {
		lines = append(lines, x.agentPaused(name))
	}
	return x.list(lines)
}

func (x invocation) revoke(ctx context.Context, args []string) (Response, error) {
	if len(args) != 1 {
		return Response{}, errUsage
	}
	return x.done(x.Admin.Revoke(ctx, x.From, args[0]), "revoked", code(args[0], subjectLimit))
}

func (x invocation) setLanguage(ctx context.Context, args []string) (Response, error) {
	if err := x.Admin.Authorize(ctx, x.From, "set a chat's language"); err != nil {
		return Response{}, err
	}
	language, err := settings.ParseLanguage(strings.Join(args, " "))
	if err != nil {
		return Response{}, errUsage
	}
	x.locale = locale(language)
	return x.done(store.Language(x.Chat).Write(ctx, x.DB, language, 0), "language_set")
}

func (x invocation) open(ctx context.Context, _ []string) (Response, error) {
	link, err := x.SignIns.NewLink(ctx, x.From)
	text := x.locale.say("sign_in", plain(link))
	if x.Private {
		return Response{Text: text}, err
	}
	return Response{Whisper: text, Text: x.locale.say("sent_privately"), Otherwise: x.locale.say("cannot_whisper")}, err
}
