package shell

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// endpoints splits the operands of cp and its kin.
func (c *invocation) endpoints() (sources []string, target string) {
	if dir, ok := c.value("-t", "--target-directory"); ok && dir != "" {
		return c.operands, dir + "/"
	}
	if last := len(c.operands) - 1; last > 0 {
		return c.operands[:last], c.operands[last]
	}
	return c.operands, "./"
}

// remotePath returns the path in host:path.
func remotePath(arg string) (string, bool) {
	host, p, ok := strings.Cut(arg, ":")
	return p, ok && len(host) > 1 && !strings.ContainsAny(host, `/\`)
}

func transfer(r *reader, c *invocation) string {
	sources, target := c.endpoints()
	if c.name == "install" && c.has("-d") {
		for _, dir := range c.operands {
			r.touch(effect.Write, dir, false)
		}
		return ""
	}
	moves := c.name == "mv" || c.name == "gmv" || c.has("--remove-source-files")
	far := c.name == "scp" || c.name == "rsync" || strings.HasSuffix(c.name, " cp")
	_, uploads := remotePath(target)
	rehearses := c.name == "rsync" && c.has("-n", "--dry-run")
	if slices.ContainsFunc(c.given, func(o option) bool { return strings.HasPrefix(o.name, "--del") }) && !rehearses {
		if uploads {
			r.Flag("destroy-data", "deletes files on another machine")
		} else {
			r.touch(effect.Delete, target, true)
		}
	}
	if far && uploads && !rehearses && c.name != "docker cp" {
		r.act(c, effect.ActsRemotely, 0)
	}
	if c.has("--include", "-f", "--filter") && c.name == "rsync" {
		c.filter = nil // there the first pattern that matches decides
	}
	r.copyFiles(sources, target, copying{
		Copy: effect.Copy{
			Filter: c.filter, Tree: c.tree || moves || c.name == "ditto" || strings.HasSuffix(c.name, " cp"), Moves: moves,
			Merges: c.has("-T", "--no-target-directory") || c.name == "ditto",
			Spares: c.has("-n", "--no-clobber", "--ignore-existing") && !c.has("-f", "--force"),
		},
		far: far,
	})
	return ""
}

type copying struct {
	effect.Copy      // but for its paths
	far         bool // host:path names another machine
}

func (r *reader) copyFiles(sources []string, target string, how copying) {
	_, uploads := remotePath(target)
	uploads = uploads && how.far
	// Starting a file of settings from its template shows no secret.
	fromTemplate := len(sources) == 1 && place.IsTemplate(place.Base(sources[0]))
	touch := func(op effect.Op, arg string) {
		p, isRemote := remotePath(arg)
		if !isRemote || !how.far {
			r.access(effect.Access{Op: op, Written: arg, Tree: how.Tree, Filter: how.Filter, Nominal: !uploads, Unseen: fromTemplate && op == effect.Write})
			return
		}
		// Another machine's layout is its own, but its secrets are secrets too.
		boxed := r.boxed
		r.boxed = true
		r.touch(min(op, effect.Name), p, false)
		r.boxed = boxed
	}
	if !strings.HasSuffix(target, "/") && target != "." || len(sources) == 0 {
		touch(effect.Write, target)
	}
	for _, source := range sources {
		touch(effect.Read, source)
		if how.Moves {
			touch(effect.Delete, source)
		}
		text := r.contents(source)
		if p, isRemote := remotePath(source); isRemote && how.far {
			source, text = p, hidden
		} else if !uploads && !r.boxed {
			r.recordCopy(source, target, how)
		}
		// The target may be a directory, which gets a file of the source's name.
		name := place.Base(source)
		if name == ".." || name == "~" {
			name = "."
		}
		inside := strings.TrimSuffix(target, "/") + "/" + name
		if len(sources) > 1 || !r.looksLikeFile(target) {
			touch(effect.Write, inside)
		}
		if text != fileText {
			r.remember(target, text, false)
			r.remember(inside, text, false)
		}
	}
}

func (r *reader) recordCopy(source, target string, how copying) {
	if listing := r.listings[source]; listing != nil {
		how.Filter = listing
	}
	// To rsync and to BSD's cp, a closing slash means what the directory holds.
	how.Merges = how.Merges || place.Base(source) == "." || place.Base(source) == ".." || strings.HasSuffix(source, "/") && !how.Moves
	how.Written, how.After = source, len(r.Accesses)
	for _, dir := range r.dirs {
		r.Spend(effect.Step + len(source) + len(target) + 2*len(dir.path))
		how.From, how.To = r.Machine.Join(dir.path, r.expandHome(source)), r.Machine.Join(dir.path, r.expandHome(target))
		r.Copies = append(r.Copies, how.Copy)
	}
}

func (r *reader) looksLikeFile(target string) bool {
	name := place.Base(target)
	return !strings.HasSuffix(target, "/") &&
		(strings.HasPrefix(target, "/dev/") || strings.LastIndexByte(name, '.') > 0 && name != ".." && !r.Machine.IsHome(r.resolve(target)))
}

// link treats a link's target as opened, and lets later paths follow the link.
func link(r *reader, c *invocation) string {
	sources, target := c.endpoints()
	if !strings.HasSuffix(target, "/") {
		r.touch(effect.Write, target, true)
	}
	for _, source := range sources {
		inside := strings.TrimSuffix(target, "/") + "/" + place.Base(source)
		r.touch(effect.Write, inside, true)
		if !installed(source) || !c.has("-s", "--symbolic") {
			r.touch(effect.Name, source, false)
		}
		to := r.resolve(source)
		source = r.expandHome(source)
		if c.has("-s", "--symbolic") && !c.has("-r") && !strings.HasSuffix(target, "/") {
			to = r.Machine.Join(r.Machine.Join(r.resolve(target), ".."), source)
		}
		r.Links = append(r.Links, effect.Link{From: r.resolve(inside), To: to})
		if target != "." && !strings.HasSuffix(target, "/") {
			r.Links = append(r.Links, effect.Link{From: r.resolve(target), To: to})
		}
	}
	return ""
}

func dd(r *reader, c *invocation) string {
	for _, arg := range c.operands {
		if file, ok := strings.CutPrefix(arg, "if="); ok {
			r.touch(effect.Read, file, false)
		} else if file, ok := strings.CutPrefix(arg, "of="); ok {
			r.overwrite(file)
			r.remember(file, c.transformed(c.stdin), false)
		}
	}
	return c.transformed(c.stdin)
}

// patch finds the files that a diff in the command itself would change.
func patch(r *reader, c *invocation) string {
	texts := append([]string{c.stdin}, c.args...)
	for _, arg := range c.args {
		texts = append(texts, r.contents(arg))
	}
	for _, text := range texts {
		for _, file := range call.PatchFiles(text) {
			if file.Moved {
				r.access(effect.Access{Op: effect.Delete, Written: file.Path})
			} else if file.Deleted {
				r.touch(effect.Delete, file.Path, false)
			} else {
				r.touch(effect.Write, file.Path, false)
			}
		}
		for _, file := range DiffFiles(text) {
			r.touch(effect.Write, file, false)
		}
	}
	return unknown
}

// DiffFiles lists the files that a unified diff changes.
func DiffFiles(diff string) (files []string) {
	previous := ""
	for line := range strings.Lines(diff) {
		var names []string
		if strings.HasPrefix(line, "+++ ") && strings.HasPrefix(previous, "--- ") {
			names = []string{previous[4:], line[4:]}
		} else if name, ok := strings.CutPrefix(line, "rename to "); ok {
			names = []string{name}
		}
		for _, name := range names {
			name, _, _ = strings.Cut(name, "\t")
			name = strings.Trim(name, "\" \r\n")
			files = append(files, strings.TrimPrefix(strings.TrimPrefix(name, "a/"), "b/"))
		}
		previous = line
	}
	return files
}

func tarRow() *program {
	return &program{optionRoles: map[string]role{
		"-f": stat, "--file": stat, "-C": stat, "--directory": stat, "-T": read, "--files-from": read, "-X": read, "--exclude": exclude, "--transform": text,
		"-I": script, "--use-compress-program": script, "--to-command": script, "--checkpoint-action": script,
	}}
}

// tar reads its own arguments, since the first may be options without a dash, and -C counts only for what follows.
func tar(r *reader, c *invocation) string {
	t := &invocation{program: tarRow(), args: c.args}
	if len(c.args) > 0 && !isOption(c.args[0]) {
		t.args = nil
		values := c.args[1:]
		for _, letter := range []byte(c.args[0]) {
			t.args = append(t.args, shortOption(letter))
			if strings.IndexByte("fCTXI", letter) >= 0 && len(values) > 0 {
				t.args, values = append(t.args, values[0]), values[1:]
			}
		}
		t.args = append(t.args, values...)
	}
	t.parse()
	creates := t.has("-c", "-r", "-u", "--create", "--append", "--update")
	for _, o := range t.given {
		switch {
		case o.name != "-f" && o.name != "--file":
			r.apply(o.role, strings.TrimPrefix(o.value, "exec="), false)
		case creates:
			r.touch(effect.Write, o.value, false)
		default:
			r.touch(effect.Read, o.value, false)
		}
	}
	extracts := t.has("-x", "--extract", "--get") && !t.has("-O", "--to-stdout")
	filter := &effect.Filter{Globs: r.globsOf(t), SkipsLinks: !t.has("-h", "--dereference"), Advice: "--exclude=%s"}
	members, valueAt := t.operands, map[int]option{}
	for _, o := range t.given {
		valueAt[o.at] = o
	}
	r.isolated(func() {
		for i, arg := range t.args {
			if o, isValue := valueAt[i]; isValue {
				if o.name == "-C" || o.name == "--directory" {
					r.changeDir(o.value)
				}
			} else if len(members) > 0 && arg == members[0] {
				members = members[1:]
				r.archived(arg, filter, creates, extracts, t.has("--remove-files"))
			}
		}
		if extracts {
			r.access(effect.Access{Op: effect.Write, Written: "./" + place.SomeName, Tree: true, Nominal: true})
			r.touch(effect.Write, ".", true)
		}
	})
	return hidden
}

func (r *reader) archived(member string, filter *effect.Filter, creates, extracts, removes bool) {
	switch {
	case creates:
		r.access(effect.Access{Op: effect.Read, Written: member, Tree: true, Filter: filter})
		if removes {
			r.touch(effect.Delete, member, true)
		}
	case extracts:
		r.touch(effect.Write, member, true)
	default:
		r.touch(effect.Read, "./"+member, false)
	}
}

func zip(r *reader, c *invocation) string {
	op, excluding, tree := effect.Write, false, hasOption(c.args, "-r|--recurse-paths")
	filter := &effect.Filter{Advice: "-x '*%s'"}
	for _, arg := range c.args {
		switch {
		case isOption(arg):
			excluding = arg == "-x" || arg == "--exclude"
		case excluding:
			filter.Globs = append(filter.Globs, effect.Glob{Pattern: arg, Excludes: true, Files: true, Crosses: true})
		default:
			r.access(effect.Access{Op: op, Written: arg, Tree: op == effect.Read && tree, Filter: filter})
			op = effect.Read
		}
	}
	return unknown
}

func unzip(r *reader, c *invocation) string {
	if !c.has("-d", "-l", "-p", "-t", "-c", "-Z") {
		r.touch(effect.Write, ".", true)
	}
	return hidden
}

// compress replaces its files, unless it prints the result.
func compress(r *reader, c *invocation) string {
	if !c.has("-c", "--stdout", "-l", "-t") {
		for _, file := range c.operands {
			r.touch(effect.Write, file, c.tree)
		}
	}
	return hidden
}

// mount reads SOURCE:TARGET and type=bind,source=SOURCE.
func (r *reader) mount(spec string) {
	source := spec
	for field := range strings.SplitSeq(spec, ",") {
		if key, value, _ := strings.Cut(field, "="); key == "source" || key == "src" {
			source = value + ":"
		}
	}
	end := strings.IndexByte(source[min(2, len(source)):], ':')
	if strings.HasPrefix(source, "/:") || strings.HasPrefix(source, "~:") || strings.HasPrefix(source, ".:") {
		source = source[:1]
	} else if end >= 0 {
		source = source[:end+2]
	} else {
		return
	}
	if strings.HasSuffix(source, "docker.sock") {
		r.Flag("privilege", "gives a container control of the machine")
	}
	r.access(effect.Access{Op: effect.Read, Written: source, Tree: true, Nominal: true})
	if !strings.HasSuffix(spec, ":ro") && !strings.Contains(spec, "readonly") {
		r.touch(effect.Name, source, false)
	}
}
