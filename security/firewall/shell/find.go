package shell

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// A finding is the state of find's expression, read from left to right.
type finding struct {
	roots []string
	names []string // patterns that the current branch asks for; none means every file
	below string   // "**/", or nothing if the search stays at the top
	loose bool     // some choice within parentheses asks for no name

	filter effect.Filter // which of the files that fit the patterns it takes
}

// matches lists patterns for the files that the branch picks.
func (r *reader) matches(f *finding) (paths []string) {
	names := f.names
	if len(names) == 0 || f.loose {
		names = append(slices.Clip(names), "*")
	}
	for _, root := range f.roots {
		for _, name := range names {
			r.Spend(effect.Step + len(root) + len(name))
			paths = append(paths, r.listed(strings.TrimSuffix(root, "/")+"/"+f.below+name, f.filter))
		}
		if len(f.names) == 0 && strings.Contains(root[max(0, strings.LastIndexByte(root, '/')):], ".") && strings.Trim(root, "./") != "" {
			paths = append(paths, root) // it may be a file
		}
	}
	return paths
}

func find(r *reader, c *invocation) string {
	f, i := &finding{below: "**/"}, 0
	for ; i < len(c.args) && isOption(c.args[i]) && strings.Trim(c.args[i], "-HLPEXdsxfOD0123") == ""; i++ {
		if c.args[i] == "-D" || c.args[i] == "-f" {
			r.impure(c) // its value is read as a root
		}
	}
	for ; i < len(c.args) && !isOption(c.args[i]) && c.args[i] != "(" && c.args[i] != "!"; i++ {
		f.roots = append(f.roots, c.args[i])
		if strings.HasPrefix(c.args[i], "*") {
			r.impure(c)
		}
	}
	if len(f.roots) == 0 {
		f.roots = []string{"."}
	}
	if at := slices.Index(c.args, "-maxdepth"); at >= 0 && at+1 < len(c.args) && (c.args[at+1] == "0" || c.args[at+1] == "1") {
		f.below = ""
	}
	for _, root := range f.roots {
		r.touch(effect.List, root, f.below != "")
	}
	return r.findExpression(c, f, i)
}

func (r *reader) findExpression(c *invocation, f *finding, i int) string {
	var printed []string
	depth, negatedAt, named, pruned := 0, -1, false, false
	// The patterns are for judging the text. The disk is searched with the expression itself.
	test, follows := r.parseFind(c.args, i), followsLinks(c.args)
	filterFor := func(action int) effect.Filter {
		return effect.Filter{Picker: &findAction{test, action}, FollowsLinks: follows, Advice: "! -name %s, or ! -path for its directory,"}
	}
	prints := filterFor(printing)
	// act reads an action with a listing of its own, which no other command may take for what find prints.
	act := func(at int, read func()) {
		listings := r.listings
		r.listings, f.filter = nil, filterFor(at)
		read()
		r.listings = listings
	}
	endBranch := func() {
		if !pruned {
			f.filter = prints
			printed = append(printed, r.matches(f)...)
		}
		f.names, f.loose, pruned = nil, false, false
	}
	for ; i < len(c.args); i++ {
		negated := negatedAt >= 0 || i > 0 && (c.args[i-1] == "!" || c.args[i-1] == "-not")
		value := ""
		word := c.args[i]
		if i+1 < len(c.args) {
			value = c.args[i+1]
		}
		// The word may itself be the value of a test that is not listed, so it must not hide an action.
		if isOption(value) && !strings.HasPrefix(word, "-f") && strings.Contains("-name -iname -path -ipath -wholename -iwholename -regex -iregex -printf ", word+" ") {
			continue
		}
		switch word {
		case "(":
			depth++
			if negated && negatedAt < 0 {
				negatedAt = depth
			}
		case ")":
			f.loose = f.loose || !named && negatedAt < 0 && len(f.names) > 0 && c.args[i-1] != "(" && slices.Contains(c.args[max(0, i-4):i], "-o")
			if negatedAt == depth {
				negatedAt = -1
			}
			depth--
		case "-o", "-or", ",":
			if depth == 0 {
				endBranch()
			} else if negatedAt < 0 {
				f.loose = f.loose || !named
			}
			named = false
		case "-name", "-iname", "-path", "-ipath", "-wholename", "-iwholename":
			i++
			if !negated {
				f.names, named = append(f.names, WithDotFiles(strings.TrimPrefix(strings.TrimPrefix(value, "./"), "*/"))...), true
			}
		case "-regex", "-iregex":
			i++
			if !negated {
				f.names, named = append(f.names, WithDotFiles(strings.NewReplacer(".*/", "", ".*", "*", `\`, "", "$", "", "^", "").Replace(value))...), true
			}
		case "-empty":
			if !negated && len(f.names) == 0 {
				f.names, named = []string{place.SomeName}, true
			}
		case "-prune":
			pruned = true
		case "-delete":
			act(i, func() {
				for _, p := range r.matches(f) {
					r.touch(effect.Delete, p, true)
				}
			})
		case "-fprint", "-fprint0", "-fprintf", "-fls":
			r.overwrite(value)
		case "-printf":
			i++
			printed = append(printed, unknown)
		case "-files0-from":
			r.touch(effect.Read, value, false)
			f.roots = []string{unknown}
			r.impure(c)
		case "-exec", "-execdir", "-ok", "-okdir":
			act(i, func() { i = r.findExec(c, f, i) })
		}
	}
	endBranch()
	for _, p := range printed {
		if strings.Contains(p, "**") && !strings.HasSuffix(p, "*") {
			r.access(effect.Access{Op: effect.List, Written: p, Nominal: true})
		}
	}
	return strings.Join(printed, "\n") + "\n"
}

// findExec reads the command after -exec, and returns the index of its end.
func (r *reader) findExec(c *invocation, f *finding, at int) int {
	end := execEnd(c.args, at)
	r.isolated(func() {
		paths := r.matches(f)
		if strings.HasSuffix(c.args[at], "dir") {
			r.impure(c)
		}
		r.runForEach(c, c.args[at+1:end], at+1, "{}", paths)
	})
	return end
}

// runForEach runs a command once for each item, which takes the placeholder's place.
func (r *reader) runForEach(c *invocation, template []string, at int, placeholder string, items []string) (out string) {
	size := effect.Step
	for _, word := range template {
		size += 4 + len(word)
	}
	for i, item := range items {
		words := slices.Clone(template)
		for w, word := range words {
			r.Spend(strings.Count(word, placeholder) * len(item))
			// A name that is spliced into a longer word, such as a script, could say anything.
			words[w] = strings.ReplaceAll(word, placeholder, item)
			if word != placeholder && words[w] != word && strings.Contains(word, " ") {
				r.construct("eval")
			}
		}
		if i > 0 {
			r.Spend(size)
		}
		out = r.run(words, "", launch{offset: c.offset + at, external: true})
	}
	if len(items) > 1 {
		return unknown
	}
	return out
}

func fd(r *reader, c *invocation) string {
	own := slices.IndexFunc(c.args, func(arg string) bool { return slices.Contains([]string{"-x", "-X", "--exec", "--exec-batch"}, arg) })
	if own < 0 {
		own = len(c.args)
	}
	search := &invocation{program: &program{optionRoles: map[string]role{"-e": text, "-t": text, "-E": text, "-d": text, "--type": text, "--exclude": text, "--extension": text}}, args: c.args[:own]}
	search.parse()
	f := &finding{below: "**/", roots: []string{"."}}
	if extension, ok := search.value("-e", "--extension"); ok {
		f.names = []string{"*." + extension}
	} else if len(search.operands) > 0 && strings.Trim(search.operands[0], ".*") != "" {
		f.names = WithDotFiles("*" + strings.NewReplacer(`\`, "", "^", "", "$", "").Replace(search.operands[0]) + "*")
	}
	if len(search.operands) > 1 {
		f.roots = search.operands[1:]
	}
	for _, root := range f.roots {
		r.touch(effect.List, root, true)
	}
	unhidden := hasOption(c.args[:own], "-H|-u|--hidden|--unrestricted")
	f.filter = effect.Filter{SkipsHidden: !unhidden, SkipsIgnored: !unhidden && !hasOption(c.args[:own], "-I|--no-ignore|--no-ignore-vcs")}
	paths := r.matches(f)
	if own < len(c.args) {
		template := c.args[own+1:]
		if !slices.Contains(template, "{}") {
			template = append(slices.Clip(template), "{}")
		}
		return r.runForEach(c, template, own+1, "{}", paths)
	}
	return strings.Join(paths, "\n") + "\n"
}

// items splits what a program is given to read as a list.
func items(input string, byLine bool) []string {
	all := strings.FieldsFunc(input, func(c rune) bool { return c == '\n' || c == rune(fieldBreak[0]) || !byLine && (c == ' ' || c == '\t') })
	if len(all) == 0 {
		return []string{unknown}
	}
	return all
}

// takesListing reports whether xargs is given the files that the command before it lists, and nothing else.
// Such a list is sure to be what it seems only if find ends each name with a NUL. For any other, the disk must tell.
func (r *reader) takesListing(c *invocation, input string) bool {
	if c.index == 0 || c.name != "xargs" || len(r.made) > 0 || !r.piped ||
		slices.ContainsFunc(c.given, func(o option) bool { return !inList("-0 --null -r --no-run-if-empty", o.name) }) {
		return false
	}
	exact := c.has("-0", "--null") && r.Commands[c.index-1].Program == "find"
	for _, item := range items(input, exact) {
		listing := r.listings[item]
		if listing == nil && !exact {
			return false
		}
		if listing != nil {
			listing.Split = listing.Split || !exact
		}
	}
	return exact || inList("find git grep rg", r.Commands[c.index-1].Program)
}

func xargs(r *reader, c *invocation) string {
	input, template := c.stdin, c.args[c.rest:]
	if file, ok := c.value("-a", "--arg-file", "--arg"); ok {
		input = r.contents(file)
	}
	if delimiter, ok := c.value("-d", "--delimiter"); ok && unescape(delimiter) != "" {
		input = strings.ReplaceAll(input, unescape(delimiter), "\n")
	}
	if at := slices.Index(template, ":::"); at >= 0 {
		template, input = template[:at], strings.Join(template[at+1:], "\n")
	}
	if !r.takesListing(c, input) {
		r.impure(c)
	}
	if !c.has("-0", "--null") {
		input = strings.NewReplacer(`"`, "", "'", "", `\`, "").Replace(input)
	}
	if len(template) == 0 && c.name == "xargs" {
		return strings.ReplaceAll(input, "\n", " ")
	}
	placeholder, replaces := c.value("-I", "-J", "-i", "--replace")
	if placeholder == "" {
		placeholder = "{}"
	}
	switch {
	case c.name == "parallel":
		if !strings.Contains(strings.Join(template, " "), placeholder) {
			template = append(slices.Clip(template), placeholder)
		}
		return r.runForEach(c, []string{"sh", "-c", strings.Join(template, " ")}, -c.offset, placeholder, items(input, true))
	case replaces:
		return r.runForEach(c, template, c.rest, placeholder, items(input, true))
	}
	r.Spend(4 * len(input))
	// The items may be handed over one by one, so that each is the last.
	all := items(input, c.has("-0", "--null"))
	if len(all) > 1 && c.has("-n", "-L", "--max-args") {
		r.runForEach(c, append(slices.Clip(template), fieldBreak), c.rest, fieldBreak, all)
	}
	return r.run(slices.Concat(template, all), "", launch{offset: c.offset + c.rest, external: true})
}
