package policy

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/invisible"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// Load reads the policy's sections of elfbot.yaml. Its error names the line of every mistake.
func Load(s *settings.Settings) (*Policy, error) {
	l := loader{path: s.File.Path}
	sections := s.File.Sections
	p := &Policy{agents: map[string]ruleSet{}}
	p.groups = l.readGroups(sections["groups"])
	l.groups = p.groups
	l.fields(sections["rules"], l.lists(&p.shared))
	l.pairs(sections["agents"], func(name, node *yaml.Node) {
		own := p.shared.with(ruleSet{})
		keys := l.lists(&own)
		keys["rules"] = func(node *yaml.Node) { l.fields(node, l.lists(&own)) }
		l.fields(node, keys)
		p.agents[call.Fold(strings.TrimSpace(name.Value))] = own
	})
	p.options = l.firewall(sections["firewall"], "")
	p.options.Own = []string{s.Data, s.File.Path}
	l.pairs(sections["projects"], func(path, node *yaml.Node) { p.projects = append(p.projects, l.project(path, node)) })
	p.paths = p.findPaths()
	if s.Disk != nil {
		p.options.Links = s.Disk.Links(slices.Concat(p.paths, p.options.Own))
	}
	p.firewall = firewall.New(p.options)
	l.fields(sections["sandbox"], fieldReaders{"hosts allowed_hosts domains": func(node *yaml.Node) { p.hosts = l.hosts(node) }, "local_ports": l.truth("local_ports", &p.localPorts)})
	var lines []string
	for _, node := range items(sections["guardian_instructions"]) {
		lines = append(lines, l.text(node))
	}
	p.instructions = strings.Join(lines, "\n")
	if err := errors.Join(l.mistakes...); err != nil {
		return nil, s.File.Mask(err)
	}
	return p, nil
}

// A loader goes on after a mistake, so that one run reports them all.
type loader struct {
	path     string
	groups   groups
	mistakes []error
}

func (l *loader) fail(node *yaml.Node, err error) {
	l.mistakes = append(l.mistakes, fmt.Errorf("%s: line %d: %w", l.path, node.Line, err))
}

// resolve follows an alias, and gives nil for a value that is absent or empty.
func resolve(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node == nil || node.Tag == "!!null" {
		return nil
	}
	return node
}

// items reads a list, or one value as a list of one.
func items(node *yaml.Node) []*yaml.Node {
	node = resolve(node)
	switch {
	case node == nil:
		return nil
	case node.Kind != yaml.SequenceNode:
		return []*yaml.Node{node}
	}
	var all []*yaml.Node
	for _, item := range node.Content {
		if value := resolve(item); value != nil {
			all = append(all, value)
		}
	}
	return all
}

func (l *loader) text(node *yaml.Node) string {
	if node.Kind != yaml.ScalarNode {
		l.fail(node, errors.New(`expected one value; put text that holds ": " in quotes`))
	}
	return strings.TrimSpace(strings.Map(asSeen, node.Value))
}

// asSeen reads pasted text as it looks: a no-break or zero-width space would silently switch a rule off.
func asSeen(c rune) rune {
	switch {
	case unicode.Is(unicode.Zs, c):
		return ' '
	case !unicode.IsSpace(c) && invisible.Is(c):
		return -1
	}
	return c
}

func (l *loader) pairs(node *yaml.Node, read func(key, value *yaml.Node)) {
	node = resolve(node)
	if node == nil {
		return
	}
	if node.Kind != yaml.MappingNode {
		l.fail(node, errors.New(`expected "key: value" lines, such as "allow: [Bash(npm test *)]"`))
		return
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key := call.Fold(strings.TrimSpace(pair[0].Value))
		if seen[key] {
			l.fail(pair[0], fmt.Errorf("%.40q is given twice", key))
		}
		seen[key] = true
		read(pair[0], pair[1])
	}
}

// fieldReaders maps a key, followed by its other spellings, to what reads its value.
type fieldReaders map[string]func(*yaml.Node)

func (l *loader) fields(node *yaml.Node, readers fieldReaders) {
	l.pairs(node, func(key, value *yaml.Node) {
		var known []string
		for spellings, read := range readers {
			if inList(spellings, settings.Key(key.Value)) {
				if given := resolve(value); given != nil {
					read(given)
				}
				return
			}
			known = append(known, strings.Fields(spellings)[0])
		}
		slices.Sort(known)
		l.fail(key, fmt.Errorf("unknown key %.60q; the keys here are %s", key.Value, strings.Join(known, ", ")))
	})
}

func (l *loader) lists(set *ruleSet) fieldReaders {
	readers := fieldReaders{}
	for name, list := range map[string]*[]rule{"allow": &set.allow, "ask": &set.ask, "deny": &set.deny} {
		readers[name] = func(node *yaml.Node) {
			for _, item := range items(node) {
				*list = append(*list, l.rule(name, item))
			}
		}
	}
	return readers
}

// rule reads "Bash(ls *)", or a mapping that gives it under "rule" beside its extras.
func (l *loader) rule(list string, node *yaml.Node) rule {
	var extras rule
	source, selfApproval := node, true
	if node.Kind != yaml.ScalarNode {
		source = nil
		readers := fieldReaders{"rule match pattern": func(value *yaml.Node) { source = value }}
		readers["when"] = func(*yaml.Node) {} // read below, since an empty one must not pass for none
		switch list {
		case "allow":
			readers["members"] = l.truth("members", &extras.members)
			readers["outside"] = l.truth("outside", &extras.outside)
		case "ask":
			readers["approvers"] = func(value *yaml.Node) { extras.approvers = l.approvers(value) }
			readers["self_approval"] = l.truth("self_approval", &selfApproval)
			readers["quorum"] = func(value *yaml.Node) { extras.quorum = l.quorum(value) }
		}
		l.fields(node, readers)
	}
	if source == nil {
		l.fail(node, errors.New(`no rule is given; write "rule: Bash(npm test *)", and put a rule that holds ": " in quotes`))
		return extras
	}
	r, err := parseRule(l.text(source))
	if err != nil {
		l.fail(source, fmt.Errorf("rule %.80q: %w", source.Value, err))
	}
	r.members, r.outside, r.approvers, r.quorum = extras.members, extras.outside, extras.approvers, extras.quorum
	r.noSelfApproval = !selfApproval
	for i := 0; i+1 < len(node.Content); i += 2 {
		if settings.Key(node.Content[i].Value) == "when" {
			l.condition(node.Content[i], resolve(node.Content[i+1]), &r)
		}
	}
	return r
}

func (l *loader) condition(key, node *yaml.Node, r *rule) {
	var err error
	switch {
	case node == nil:
		err = errors.New("it is empty")
	case node.Style&yaml.TaggedStyle != 0:
		err = errors.New(`put a condition that starts with "!" in quotes`)
	default:
		text := l.text(node)
		r.when, err = parseCondition(text)
		r.text += " when " + strings.Join(strings.Fields(text), " ")
	}
	if err != nil {
		l.fail(key, fmt.Errorf("when: %w", err))
	}
}

func (l *loader) truth(name string, to *bool) func(*yaml.Node) {
	return func(value *yaml.Node) {
		if value.Decode(to) != nil {
			l.fail(value, errors.New(name+" is true or false"))
		}
	}
}

func (l *loader) approvers(node *yaml.Node) roles.Approvers {
	approvers, err := roles.ParseApprovers(l.text(node))
	if err = cmp.Or(err, l.groups.check(approvers)); err != nil {
		l.fail(node, fmt.Errorf("approvers: %w", err))
	}
	return approvers
}

func (l *loader) quorum(node *yaml.Node) int {
	n, err := strconv.Atoi(strings.TrimSpace(node.Value))
	if err != nil || n < 1 || n > roles.MaxQuorum {
		l.fail(node, fmt.Errorf("quorum: %.40q is not a whole number from 1 to %d", node.Value, roles.MaxQuorum))
	}
	return n
}

func (l *loader) paths(node *yaml.Node, root string) []place.Pattern {
	var patterns []place.Pattern
	for _, item := range items(node) {
		pattern, err := place.ParsePattern(l.text(item))
		if err != nil {
			l.fail(item, fmt.Errorf("path %.80q: %w", item.Value, err))
		}
		patterns = append(patterns, pattern.From(root))
	}
	return patterns
}

// firewall reads a section of that name. For a project's own, root is that project's path.
func (l *loader) firewall(node *yaml.Node, root string) (options firewall.Options) {
	l.fields(node, fieldReaders{
		"deny denied deny_paths denied_paths":               func(node *yaml.Node) { options.Deny = append(options.Deny, l.paths(node, root)...) },
		"except exceptions allow allow_paths allowed_paths": func(node *yaml.Node) { options.Except = append(options.Except, l.paths(node, root)...) },
	})
	return options
}

func (l *loader) project(key, node *yaml.Node) project {
	p := project{path: l.directory(key, "")}
	var dirs []string
	l.fields(node, fieldReaders{
		"rules":    func(node *yaml.Node) { l.fields(node, l.lists(&p.rules)) },
		"firewall": func(node *yaml.Node) { p.firewall = l.firewall(node, p.path) },
		"directories dirs additional_directories additionaldirectories": func(node *yaml.Node) {
			for _, item := range items(node) {
				dir := l.directory(item, p.path)
				if !place.NewMachine("", "", "", false).MayBeProject(dir) {
					l.fail(item, fmt.Errorf("%.80q is a home, a dot-folder of one or a system directory, and cannot be part of a project", item.Value))
				}
				dirs = append(dirs, dir)
			}
		},
		"mode": func(node *yaml.Node) {
			mode, err := call.ParseMode(l.text(node))
			if err != nil {
				l.fail(node, fmt.Errorf("mode: %w", err))
			}
			p.mode = mode
		},
	})
	p.firewall.Dirs = dirs
	for _, rules := range [][]rule{p.rules.allow, p.rules.ask, p.rules.deny} {
		for i := range rules {
			rules[i].path = rules[i].path.From(p.path)
		}
	}
	return p
}

// directory reads a path that is absolute, starts at the home, or starts at the given directory.
func (l *loader) directory(node *yaml.Node, from string) string {
	text := l.text(node)
	if rest, ok := strings.CutPrefix(text, "$HOME/"); ok {
		text = "~/" + rest
	}
	dir := new(place.Machine).Join(from, text)
	if !place.IsAbs(dir) || strings.ContainsAny(dir, "*?") {
		l.fail(node, fmt.Errorf("%.80q is not a directory's whole path, such as ~/code/shop or /srv/shop", text))
	}
	return dir
}

func (l *loader) hosts(node *yaml.Node) (hosts []string) {
	for _, item := range items(node) {
		text := strings.ToLower(l.text(item))
		host := text
		if name, _, err := net.SplitHostPort(text); err == nil {
			host = name
		}
		host = strings.TrimPrefix(host, "*.")
		if host == "" || strings.ContainsAny(text, "/@ ") || strings.Contains(host, "*") || place.Host(strings.TrimPrefix(text, "*.")) != host {
			l.fail(item, fmt.Errorf("%.80q is not a host, such as example.com, *.example.com or 127.0.0.1:4873", item.Value))
		}
		hosts = append(hosts, text)
	}
	return hosts
}
