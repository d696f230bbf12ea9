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
	if slices.ContainsFunc(c.given, func(o option) bool { return strings.HasPrefix(o.name, "--del") }) && !c.has("-n", "--dry-run") {
		if _, isRemote := remotePath(target); isRemote {
			r.Flag("destroy-data", "deletes files on another machine")
		} else {
			r.touch(effect.Delete, target, true)
		}
	}
	r.copyFiles(sources, target, copying{tree: c.tree || moves || c.name == "ditto" || strings.HasSuffix(c.name, " cp"), moves: moves, far: far})
	return ""
}

type copying struct {
	tree, moves bool
	far         bool // host:path names another machine
}

func (r *reader) copyFiles(sources []string, target string, how copying) {
	touch := func(op effect.Op, arg string) {
		p, isRemote := remotePath(arg)
		if !isRemote || !how.far {
			r.touch(op, arg, how.tree)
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
		if touch(effect.Read, source); how.moves {
			touch(effect.Delete, source)
		}
		text := r.contents(source)
		if p, isRemote := remotePath(source); isRemote && how.far {
			source, text = p, hidden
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

func (r *reader) looksLikeFile(target string) bool {
	name := place.Base(target)
	return !strings.HasSuffix(target, "/") &&
		(strings.HasPrefix(target, "/dev/") || strings.LastIndexByte(name, '.') > 0 && name != ".." && !r.Site.IsHome(r.resolve(target)))
}

// link treats a link's target as opened, and lets later paths follow the link.
func link(r *reader, c *invocation) string {
	sources, target := c.endpoints()
	if !strings.HasSuffix(target, "/") {
		r.touch(effect.Write, target, true)
	}
	for _, source := range sources {
		inside := strings.TrimSuffix(target, "/") + "/" + place.Base(source)
		if r.touch(effect.Write, inside, true); !installed(source) || !c.has("-s", "--symbolic") {
			r.touch(effect.Name, source, false)
		}
		to := r.resolve(source)
		if source = r.expandHome(source); c.has("-s", "--symbolic") && !c.has("-r") && !strings.HasSuffix(target, "/") {
			to = r.Site.Join(r.Site.Join(r.resolve(target), ".."), source)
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
			r.touch(effect.Write, file, false)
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
			if file.Deleted {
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
		"-f": stat, "--file": stat, "-C": stat, "--directory": stat, "-T": read, "--files-from": read, "-X": read, "--exclude": text, "--transform": text,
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
			if t.args = append(t.args, shortOption(letter)); strings.IndexByte("fCTXI", letter) >= 0 && len(values) > 0 {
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
				r.archived(arg, creates, extracts, t.has("--remove-files"))
			}
		}
		if extracts {
			r.touch(effect.Write, "./"+someFiles[3:], true)
			r.touch(effect.Write, ".", true)
		}
	})
	return hidden
}

func (r *reader) archived(member string, creates, extracts, removes bool) {
	switch {
	case creates:
		if r.touch(effect.Read, member, true); removes {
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
	for _, arg := range c.args {
		if isOption(arg) {
			excluding = arg == "-x" || arg == "--exclude"
		} else if !excluding {
			r.touch(op, arg, op == effect.Read && tree)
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
	r.touch(effect.Read, source, true)
	if !strings.HasSuffix(spec, ":ro") && !strings.Contains(spec, "readonly") {
		r.touch(effect.Name, source, false)
	}
}
