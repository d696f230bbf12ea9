package shell

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"
	"sync"
	"unicode/utf16"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// windowsPrograms are PowerShell's cmdlets and cmd's commands. Options are in lower case.
func windowsPrograms() []program {
	const (
		paths  = "-path -literalpath -lp -pspath -filepath"
		common = "-erroraction -ea -warningaction -encoding -exclude -depth -totalcount -tail -first -last -head -delimiter -width -itemtype -type -context -algorithm"
		cmdlet = looseCase | filesOnly
	)
	return []program{
		{names: "get-content, import-csv, import-clixml, get-filehash, format-hex", operands: roles{read}, traits: cmdlet, then: piped(effect.Read),
			options: options{read: paths, text: common, filter: "-filter -include", plain: "-raw -force -wait"}},
		{names: "select-string", operands: roles{text, read}, traits: cmdlet, then: piped(effect.Read),
			options: options{read: paths, lead: "-pattern", text: common, filter: "-include"}},
		{names: "get-childitem", operands: roles{text}, traits: cmdlet, then: childItems,
			options: options{stat: paths, text: common + " -filter -include -attributes", recursive: "-recurse /s", plain: "-force -file -directory -name -hidden"}},
		{names: "test-path, get-item, resolve-path, get-acl, get-itemproperty", operands: roles{stat}, traits: cmdlet, options: options{stat: paths, text: common}, then: echoPaths},
		{names: "set-content, add-content, out-file, tee-object, export-csv, export-clixml, clear-content, set-acl, set-itemproperty", operands: roles{text}, traits: cmdlet | open,
			options: options{write: paths, text: common + " -value -inputobject -name"}, then: setContent},
		{names: "new-item", operands: roles{write, text}, traits: looseCase, options: options{write: paths + " -name", text: common + " -value", named: "-target"}},
		{names: "remove-item", operands: roles{text}, traits: cmdlet | open, then: removeItem,
			options: options{stat: paths, text: common + " -filter -include", recursive: "-recurse -rf /s", plain: "-force -f -confirm"}},
		{names: "copy-item, move-item, rename-item", operands: roles{text}, traits: cmdlet | open, then: copyItem,
			options: options{stat: paths + " -destination -newname", text: common + " -filter -include", recursive: "-recurse", plain: "-force"}},
		{names: "compress-archive, expand-archive", operands: roles{readTree, write}, traits: looseCase, options: options{readTree: paths, write: "-destinationpath"}},
		{names: "set-location, push-location", operands: roles{text}, traits: cmdlet | slashes, wrapping: effect.Transparent, options: options{text: paths}, then: setLocation},
		{names: "get-location", operands: roles{text}, traits: cmdlet, then: func(r *reader, _ *invocation) string { return r.lookup("PWD") }},
		{names: "join-path", operands: roles{text}, traits: cmdlet, then: func(_ *reader, c *invocation) string { return strings.Join(c.operands, "/") }},
		{names: "write-output, write-host, write-error, write-warning, write-verbose", operands: roles{text}, traits: cmdlet,
			then: func(_ *reader, c *invocation) string { return strings.Join(c.operands, "\n") }},
		{names: "where-object, select-object, sort-object, out-string", operands: roles{text}, traits: cmdlet, then: passOn},
		{names: "foreach-object", operands: roles{text}, traits: looseCase | open, then: passOn},
		{names: "measure-object, format-table, format-list, out-null, convertfrom-json, convertto-json, get-date, start-sleep", operands: roles{text}, traits: cmdlet},
		{names: "get-command, get-help, get-process, rem, title", operands: roles{text}, traits: looseCase},
		{names: "invoke-webrequest, invoke-restmethod, start-bitstransfer", operands: roles{address, text}, traits: looseCase | open | network, then: webRequest,
			options: options{address: "-uri -source", write: "-outfile -destination -o", read: "-infile", text: "-method -headers -body -contenttype -useragent"}},
		{names: "invoke-expression", operands: roles{text}, traits: looseCase | open, then: invokeExpression},
		{names: "start-process, start", operands: roles{text}, traits: looseCase | open | slashes, then: startProcess,
			options: options{text: "-filepath -argumentlist -args -verb -windowstyle", enter: "-workingdirectory", write: "-redirectstandardoutput"}},
		{names: "set-alias, new-alias", operands: roles{text}, traits: looseCase | open, then: func(r *reader, c *invocation) string {
			if len(c.operands) > 1 {
				r.setAlias(c.operands[0], c.operands[1:2])
			}
			return ""
		}},
		{names: "powershell, pwsh", operands: roles{text}, traits: looseCase | open, then: powerShell},
		{names: "cmd", operands: roles{text}, traits: open, then: cmdShell},
		{names: "call", operands: roles{command}, traits: open},
		{names: "findstr", operands: roles{text}, traits: slashes, options: options{recursive: "/s"}, then: findString},
		{names: "xcopy, robocopy", operands: roles{readTree, write, filter}, traits: slashes | open, then: func(r *reader, c *invocation) string {
			if len(c.operands) > 1 && c.has("/mir", "/purge") {
				r.touch(effect.Delete, c.operands[1], true)
			}
			return unknown
		}},
		{names: "certutil, bitsadmin", traits: open | decodes},
	}
}

// unalias gives PowerShell's and cmd's short names their cmdlets. In bash on
// Windows, which some agents call their PowerShell, only those that bash lacks count.
func (r *reader) unalias(name string) string {
	if r.dialect == Bash && (!r.Machine.Windows || programs()[name] != nil) {
		return name
	}
	return cmp.Or(cmdletsByAlias()[name], name)
}

var cmdletsByAlias = sync.OnceValue(func() map[string]string {
	byAlias := map[string]string{}
	for cmdlet, aliases := range map[string]string{
		"get-content": "gc cat type more", "get-childitem": "gci ls dir", "remove-item": "ri rm del erase rd rmdir", "copy-item": "cpi cp copy",
		"move-item": "mi mv move", "rename-item": "rni ren rename", "set-location": "sl cd chdir pushd", "new-item": "ni md mkdir", "add-content": "ac",
		"clear-content": "clc", "select-string": "sls", "write-output": "echo write", "invoke-webrequest": "iwr", "invoke-restmethod": "irm",
		"invoke-expression": "iex", "start-process": "saps", "get-item": "gi", "foreach-object": "% foreach", "where-object": "? where",
		"select-object": "select", "sort-object": "sort", "tee-object": "tee", "get-location": "gl pwd", "measure-object": "measure", "set-alias": "sal",
	} {
		for alias := range strings.FieldsSeq(aliases) {
			byAlias[alias] = cmdlet
		}
	}
	return byAlias
})

// targets lists the paths that a cmdlet is given by position, by name or through the pipeline.
func (c *invocation) targets() []string {
	var all []string
	for _, o := range c.given {
		if o.role == stat && o.name != "-destination" && o.name != "-newname" {
			all = append(all, o.value)
		}
	}
	for _, arg := range c.operands {
		if !isSwitch(arg) {
			all = append(all, arg)
		}
	}
	if len(all) == 0 && c.stdin != "" {
		return items(c.stdin, true)
	}
	return all
}

// piped applies an operation to the files that an earlier cmdlet lists.
func piped(op effect.Op) func(*reader, *invocation) string {
	return func(r *reader, c *invocation) string {
		if listed, ok := strings.CutPrefix(c.stdin, fieldBreak); ok || c.stdin != "" && c.name == "get-content" && len(c.args) == 0 {
			for _, file := range items(listed, true) {
				r.touch(op, file, false)
			}
		}
		if file, ok := c.value("-path", "-literalpath"); ok {
			return r.contents(file)
		}
		return cat(r, &invocation{program: c.program, operands: c.operands, stdin: unknown})
	}
}

func echoPaths(_ *reader, c *invocation) string { return fieldBreak + strings.Join(c.targets(), "\n") }

func passOn(_ *reader, c *invocation) string {
	if c.name == "where-object" {
		return strings.ReplaceAll(c.stdin+"\n", "/*\n", "/"+place.SomeName+"\n")
	}
	return c.stdin
}

func (c *invocation) recurses() bool {
	return c.tree || slices.ContainsFunc(c.operands, func(arg string) bool { return strings.HasPrefix(strings.ToLower(arg), "/s") && isSwitch(arg) })
}

func childItems(r *reader, c *invocation) string {
	f := &finding{roots: c.targets()}
	if len(f.roots) == 0 {
		f.roots = []string{"."}
	}
	if pattern, ok := c.value("-filter", "-include"); ok {
		f.names = WithDotFiles(pattern)
	}
	if c.recurses() {
		f.below = "**/"
	}
	var listed []string
	for _, root := range f.roots {
		r.touch(effect.List, root, f.below != "")
		if strings.Contains(root, "*") {
			listed = append(listed, root)
		} else if strings.HasSuffix(root, ":") && len(root) > 2 {
			r.impure(c) // a drive such as env:
		}
	}
	if listed == nil {
		listed = r.matches(f)
	}
	return fieldBreak + strings.Join(listed, "\n")
}

func setContent(r *reader, c *invocation) string {
	file, named := c.value("-path", "-literalpath", "-filepath", "-lp")
	values := c.operands
	if !named && len(values) > 0 {
		file, values = values[0], values[1:]
		r.touch(effect.Write, file, false)
	} else if !named {
		for _, listed := range c.targets() {
			r.touch(effect.Write, listed, false)
		}
	}
	if inList("set-content out-file clear-content", c.name) && !c.has("-append") {
		r.overwrite(file)
	}
	r.remember(file, c.stdin+strings.Join(values, "\n"), c.name == "add-content")
	return c.stdin
}

func removeItem(r *reader, c *invocation) string {
	op, tree := effect.Delete, c.recurses()
	if tree {
		r.impure(c)
	}
	if rehearses(c.args) {
		op = effect.Stat
	}
	pattern, filtered := c.value("-filter", "-include")
	for _, target := range c.targets() {
		if strings.HasPrefix(strings.ToLower(target), "hk") && strings.Contains(target, ":") {
			r.Flag("system-change", "changes how the machine itself runs")
		}
		if filtered {
			target += "/**/" + pattern
		}
		r.touch(op, target, tree)
	}
	return ""
}

func copyItem(r *reader, c *invocation) string {
	sources := c.targets()
	target, named := c.value("-destination", "-newname")
	if last := len(sources) - 1; !named && last == 0 && c.stdin != "" {
		sources, target = items(c.stdin, true), sources[0]
	} else if !named && last > 0 {
		sources, target = sources[:last], sources[last]
	} else if !named {
		target = "./"
	}
	if c.name == "rename-item" && len(sources) > 0 {
		target = sources[0] + "/../" + target
	}
	moves := c.name != "copy-item"
	r.copyFiles(sources, target, copying{Copy: effect.Copy{Tree: c.tree || moves, Moves: moves}})
	return ""
}

func setLocation(r *reader, c *invocation) string {
	if dir, ok := c.value("-path", "-literalpath"); ok {
		r.changeDir(dir)
	} else if len(c.operands) > 0 {
		r.changeDir(strings.Join(c.operands, " "))
	} else if r.dialect == PowerShell {
		r.changeDir("~")
	}
	return ""
}

func webRequest(r *reader, c *invocation) string {
	if file, ok := c.value("-outfile", "-destination", "-o"); ok {
		r.remember(file, hidden, false)
	}
	method, urls := "", c.operands[:min(1, len(c.operands))]
	if at := slices.IndexFunc(c.args, func(arg string) bool { return strings.EqualFold(arg, "-method") }); at >= 0 && at+1 < len(c.args) {
		method = c.args[at+1]
	}
	if u, ok := c.value("-uri"); ok {
		urls = []string{u}
	}
	r.request(c, method, c.has("-body", "-infile", "-form"), urls)
	return hidden
}

func invokeExpression(r *reader, c *invocation) string {
	text := c.stdin + strings.Join(c.operands, " ")
	if strings.Contains(text, unknown) {
		r.unreadable()
	}
	return r.script(PowerShell, text, "")
}

func startProcess(r *reader, c *invocation) string {
	words := slices.DeleteFunc(slices.Clone(c.operands), func(word string) bool { return word == "" })
	if file, ok := c.value("-filepath"); ok {
		words = slices.Insert(words, 0, file)
	}
	if len(words) == 0 {
		return ""
	}
	var line []string
	for _, o := range c.given {
		if o.name == "-argumentlist" || o.name == "-args" {
			line = append(line, o.value)
		}
	}
	args, _ := Split(strings.Join(append(line, words[1:]...), " "))
	return r.run(slices.Insert(args, 0, words[0]), "", launch{external: true})
}

func powerShell(r *reader, c *invocation) (out string) {
	text := c.stdin
	for i := 0; i < len(c.args); i++ {
		arg, rest := strings.ToLower(c.args[i]), c.args[i+1:]
		is := func(option string) bool {
			return len(arg) > 1 && (arg[0] == '-' || arg[0] == '/') && strings.HasPrefix(option, arg[1:])
		}
		switch {
		case len(rest) > 0 && (is("encodedcommand") || arg == "-ec"):
			r.remoteCode()
			text = decodeUTF16(rest[0])
		case len(rest) > 0 && is("file"):
			r.scriptArguments(c, rest)
			text = r.scriptIn(c, rest[0])
		case is("executionpolicy") || is("windowstyle") || is("version") || is("workingdirectory") || arg == "-ep":
			i++
			continue
		case is("command") && len(rest) > 0 && rest[0] != "-":
			text = strings.Join(rest, " ")
		case strings.HasPrefix(arg, "-"):
			continue
		default:
			text = strings.Join(c.args[i:], " ")
		}
		break
	}
	if text == fileText {
		return unknown
	}
	r.isolated(func() { out = r.script(PowerShell, text, c.stdin) })
	return out
}

func decodeUTF16(encoded string) string {
	data, _ := base64.StdEncoding.DecodeString(encoded)
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = binary.LittleEndian.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}

func cmdShell(r *reader, c *invocation) (out string) {
	text := c.stdin
	if at := slices.IndexFunc(c.args, func(arg string) bool {
		return strings.HasPrefix(arg, "/") && slices.Contains([]string{"c", "k", "r"}, strings.ToLower(strings.TrimLeft(arg, "/")))
	}); at >= 0 {
		words := slices.Clone(c.args[at+1:])
		for i, word := range words {
			if len(words) > 1 && strings.Contains(word, " ") {
				words[i] = `"` + word + `"`
			}
		}
		text = strings.Join(words, " ")
	}
	r.isolated(func() { out = r.script(Cmd, text, "") })
	return out
}

func findString(r *reader, c *invocation) string {
	files := c.operands
	if !c.has("/c", "/g") && len(files) > 0 {
		files = files[1:]
	}
	for _, file := range files {
		r.touch(effect.Read, file, c.tree)
	}
	return unknown
}
