package firewall

import (
	"iter"
	"slices"
	"strings"
	"unicode"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
	"github.com/elfbot/elfbot/security/firewall/shell"
	"github.com/elfbot/elfbot/security/redact"
)

// readCall works out what a call to any tool would do. An unknown tool with a known one's name may be either, so it is read as both.
func readCall(e *effect.Effects, req call.Request) {
	named := call.LookupTool(req.Tool)
	readAs(e, req, named)
	if tool := call.ToolOf(req); tool != named {
		readAs(e, req, tool)
	}
}

func readAs(e *effect.Effects, req call.Request, tool call.Tool) {
	dialect := shell.Bash
	switch tool.Name {
	case "PowerShell":
		dialect = shell.PowerShell
	case "Cmd":
		dialect = shell.Cmd
	}
	switch tool.Kind {
	case call.Shell:
		for _, dir := range startDirs(e, req.Input) {
			shell.Read(e, dialect, req.Input.Text("command"), dir)
		}
	case call.ReadFile:
		fileArguments(e, req, effect.Access{Op: effect.Read})
	case call.ListDir:
		fileArguments(e, req, effect.Access{Op: effect.List})
		if len(e.Accesses) == 0 {
			touch(e, effect.Access{Op: effect.List}, ".")
		}
	case call.EditFile:
		a := effect.Access{Op: effect.Write}
		if content := req.Input["content"]; content != nil && len(content) < 64 && strings.TrimSpace(req.Input.Text("content")) == "" {
			a.Loss = effect.Erased
		}
		fileArguments(e, req, a)
	case call.DeleteFile:
		fileArguments(e, req, effect.Access{Op: effect.Delete, Tree: true, Loss: effect.Erased})
	case call.Search:
		search(e, req, tool)
	case call.Fetch:
		req.Input.Walk(func(key, value string) { fetch(e, key, value) })
	case call.ForPerson: // it does nothing, whatever its text mentions
	case call.Other, call.OwnBusiness, call.ReadOnly, call.Signal:
		unknownTool(e, req, tool)
	}
	if tool.Kind == call.Fetch || tool.Name == "WebSearch" || tool.Kind == call.Other && len(e.Commands) == 0 && !touchesFiles(e) {
		req.Input.Walk(func(_, value string) {
			if !strings.Contains(value, "://") || strings.ContainsAny(value, " \n") { // a URL alone is judged with its host
				sendsText(e, value)
			}
		})
	}
}

func touchesFiles(e *effect.Effects) bool {
	return slices.ContainsFunc(e.Accesses, func(a effect.Access) bool { return a.Op != effect.Name && !a.Boxed })
}

func sendsText(e *effect.Effects, text string) {
	if redact.Leaks(text) {
		e.Flag("secret-sent", "sends a secret to another machine")
	}
}

// startDirs lists the directories that a shell call's own arguments start it in.
func startDirs(e *effect.Effects, in call.Input) []string {
	var dirs []string
	for _, key := range []string{"workdir", "working_directory", "dir_path", "directory", "cwd", "path"} {
		if in[key] == nil {
			continue
		}
		if dir := in.Text(key); dir != "" {
			touch(e, effect.Access{Op: effect.Enter}, dir)
			dirs = append(dirs, e.Machine.Clean(e.Machine.ExpandHome(dir)))
		}
	}
	if len(dirs) == 0 {
		return []string{"."}
	}
	return dirs
}

// touch records a tool's path argument. Some agents trim it or expand the home in it, so each reading counts.
func touch(e *effect.Effects, a effect.Access, written string) {
	for i, p := range []string{written, strings.Trim(written, " \t\r\n\"'@")} {
		if i == 0 || p != written {
			a.Command = -1
			a.Written = shell.ExpandPlaces(e.Machine, p)
			e.Touch(a, ".")
		}
	}
}

func fileArguments(e *effect.Effects, req call.Request, a effect.Access) {
	for _, p := range req.Input.PathArguments() {
		touch(e, a, p)
	}
	patchFiles(e, req.Patch())
}

func patchFiles(e *effect.Effects, patch string) {
	for _, f := range call.PatchFiles(patch) {
		loss := effect.Erased
		if f.Moved {
			loss = effect.Kept
		}
		if f.Deleted {
			touch(e, effect.Access{Op: effect.Delete, Loss: loss}, f.Path)
		} else {
			touch(e, effect.Access{Op: effect.Write}, f.Path)
		}
	}
}

// search reads Glob, Grep and their kin. A file pattern counts as a path below each root.
func search(e *effect.Effects, req call.Request, tool call.Tool) {
	op, patternKeys := effect.Read, []string{"glob", "include", "include_pattern"}
	if tool.Name == "Glob" {
		op, patternKeys = effect.List, append(patternKeys, "pattern", "glob_pattern")
	}
	// Agents search with ripgrep, hidden files included.
	filter := &effect.Filter{SkipsIgnored: true, SkipsLinks: true, Advice: `"!%s" at the end of the glob`}
	req.Input.Walk(func(key, value string) {
		if slices.Contains(patternKeys, key) {
			for pattern := range splitGlobs(value, op == effect.Read) {
				filter.Globs = append(filter.Globs, shell.SearchGlobs(e, pattern)...)
			}
		}
	})
	patterns := slices.DeleteFunc(slices.Clone(filter.Globs), func(g effect.Glob) bool { return g.Excludes })
	shell.LikeRipgrep(filter, strings.Fields(req.Input.Text("type")))
	roots := req.Input.PathArguments()
	for _, g := range patterns {
		if tool.Name == "read_many_files" && !place.Wild(g.Pattern) { // it may be a directory
			touch(e, effect.Access{Op: op, Tree: true, Filter: &effect.Filter{SkipsIgnored: true}}, g.Pattern)
		}
	}
	if len(roots) == 0 {
		roots = []string{"."}
	}
	for _, root := range roots {
		touch(e, effect.Access{Op: op, Tree: op == effect.Read || len(patterns) == 0, Filter: filter}, root)
		dir := e.Machine.Clean(shell.ExpandPlaces(e.Machine, root))
		for _, g := range patterns {
			for _, name := range shell.WithDotFiles(shell.ExpandPlaces(e.Machine, g.Pattern)) {
				touch(e, effect.Access{Op: op, Filter: filter, Nominal: true}, e.Machine.Join(dir, name))
			}
		}
	}
}

// splitGlobs cuts a search's list of patterns as Claude Code does: at spaces, and at commas where there are no braces.
func splitGlobs(value string, several bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		for word := range strings.FieldsFuncSeq(value, func(c rune) bool { return several && unicode.IsSpace(c) }) {
			atCommas := several && (!strings.Contains(word, "{") || !strings.Contains(word, "}"))
			for pattern := range strings.FieldsFuncSeq(word, func(c rune) bool { return atCommas && c == ',' }) {
				if !yield(pattern) {
					return
				}
			}
		}
	}
}

// fetch finds URLs in any argument, since one agent puts them inside its prompt.
func fetch(e *effect.Effects, key, value string) {
	words := strings.FieldsFunc(value, func(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune("\"'<>`()", c) })
	if key == "url" || key == "urls" {
		words = []string{strings.NewReplacer("\t", "", "\n", "", "\r", "").Replace(strings.TrimSpace(value))}
	}
	for _, word := range words {
		_, local := place.FromURL(word)
		switch {
		case local && strings.ContainsAny(word, `/\`), key == "url" && place.IsAbs(word) && !strings.HasPrefix(word, "//"):
			touch(e, effect.Access{Op: effect.Read}, word)
		case strings.Contains(word, "://") || key == "url" || key == "urls":
			e.Spend(effect.Step)
			e.URLs = append(e.URLs, word)
		}
	}
}

func hasAny(words []string, wanted string) bool {
	for want := range strings.FieldsSeq(wanted) {
		if slices.Contains(words, want) {
			return true
		}
	}
	return false
}

// unknownTool guesses from the names of a tool and its arguments. Any argument
// that is a protected path and nothing else counts, unless its name says that it is prose.
func unknownTool(e *effect.Effects, req call.Request, tool call.Tool) {
	action := tool.Name
	if i := strings.LastIndex(action, "__"); i >= 0 {
		action = action[i+2:]
	}
	name := call.NameWords(action)
	// Such a tool's paths lie in a repository or a bucket somewhere else.
	remote := req.Input["owner"] != nil && req.Input["repo"] != nil || req.Input["bucket"] != nil || req.Input["project_id"] != nil
	req.Input.Walk(func(key, value string) {
		e.Spend(effect.Step/2 + len(key)/4)
		words, isPath := call.NameWords(key), call.IsPathKey(key)
		_, fileURL := place.FromURL(value)
		switch {
		case tool.Kind == call.Other && hasAny(words, "command commands cmd script") && (len(words) == 1 || hasAny(words, "shell bash line")) &&
			(!hasAny(words, "script") || hasAny(name, "shell bash sh terminal")):
			for _, dir := range startDirs(e, req.Input) {
				shell.Read(e, shell.Bash, value, dir)
			}
		case hasAny(words, "sql statement") || hasAny(words, "query") && hasAny(call.NameWords(tool.Name), "sql db database postgres postgresql mysql sqlite supabase execute"):
			shell.ReadSQL(e, value)
		case hasAny(words, "patch diff") || strings.HasPrefix(value, "*** Begin Patch"):
			patchFiles(e, value)
			for _, file := range shell.DiffFiles(value) {
				touch(e, effect.Access{Op: effect.Write}, file)
			}
		case hasAny(words, "content contents text body message title description prompt query pattern regex comment summary string reason note exclude ignore route") && !isPath:
		case tool.Kind == call.Other && len(words) == 1 && hasAny(words, "action operation method op") && len(value) < 64 && !strings.ContainsAny(value, "/. "):
			shell.ReadAction(e, value)
		case !fileURL && strings.Contains(value, "://"):
			fetch(e, key, value)
		case isPath:
			a := guessAccess(name, words)
			a.Boxed, a.Nominal = remote, remote
			touch(e, a, value)
		case !strings.Contains(strings.TrimSpace(value), "\n") && (len(value) < 4096 || strings.Contains(value, "./")):
			// Routes and topics look like paths too, so of the system's directories only those that reveal something count.
			system := strings.HasPrefix(value, "/etc") || strings.HasPrefix(value, "/proc") || !strings.HasPrefix(value, "/") || strings.Contains(value, "/.")
			touch(e, effect.Access{Op: effect.Name, Boxed: !system, Nominal: true}, value)
		}
	})
	// A tool that deletes the files it names is judged by those files.
	deletesFiles := slices.ContainsFunc(e.Accesses, func(a effect.Access) bool { return a.Op == effect.Delete && !a.Boxed })
	if tool.Kind == call.Other && (!deletesFiles || !hasAny(name, "file files directory dir folder")) {
		shell.ReadAction(e, action)
	}
}

func guessAccess(tool, key []string) effect.Access {
	source := hasAny(key, "source src from input old")
	switch {
	case hasAny(key, "cwd root"):
		return effect.Access{Op: effect.Name}
	case hasAny(tool, "delete remove rm rmdir unlink trash"):
		return effect.Access{Op: effect.Delete, Tree: true, Loss: effect.Erased}
	case source && hasAny(tool, "move rename mv"):
		return effect.Access{Op: effect.Delete, Tree: true}
	case source && hasAny(tool, "copy cp upload zip archive"), hasAny(tool, "grep search"):
		return effect.Access{Op: effect.Read, Tree: true}
	case !source && hasAny(tool, "write edit create append save patch move rename copy mkdir download replace insert"), hasAny(key, "output destination dest"):
		return effect.Access{Op: effect.Write}
	case hasAny(tool, "read view cat") && !hasAny(tool, "and"):
		return effect.Access{Op: effect.Read}
	case hasAny(tool, "list ls tree find"):
		return effect.Access{Op: effect.List, Tree: hasAny(tool, "tree find")}
	}
	return effect.Access{Op: effect.Name}
}
