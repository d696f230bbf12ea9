package firewall

import (
	"slices"
	"strings"
	"unicode"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
	"github.com/elfbot/elfbot/security/firewall/shell"
)

// effectsOf works out what a call to any tool would do.
func effectsOf(req call.Request) *effect.Effects {
	tool := call.LookupTool(req.Tool)
	dialect := shell.Bash
	switch tool.Name {
	case "PowerShell":
		dialect = shell.PowerShell
	case "Cmd":
		dialect = shell.Cmd
	}
	e := &effect.Effects{Site: place.NewSite(req.Workspace, req.Cwd, req.Home, dialect != shell.Bash)}
	switch tool.Kind {
	case call.Shell:
		for _, dir := range startDirs(e, req.Input) {
			shell.Read(e, dialect, req.Input.Text("command"), dir)
		}
	case call.ReadFile:
		fileArguments(e, req, effect.Access{Op: effect.Read})
	case call.ListDir:
		if fileArguments(e, req, effect.Access{Op: effect.List}); len(e.Accesses) == 0 {
			touch(e, effect.Access{Op: effect.List}, ".")
		}
	case call.EditFile:
		fileArguments(e, req, effect.Access{Op: effect.Write})
	case call.DeleteFile:
		fileArguments(e, req, effect.Access{Op: effect.Delete, Tree: true})
	case call.Search:
		search(e, req, tool)
	case call.Fetch:
		req.Input.Walk(func(key, value string) { fetch(e, key, value) })
	case call.Other, call.ReadOnly, call.Signal:
		unknownTool(e, req, tool)
	}
	return e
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
			dirs = append(dirs, e.Site.Clean(e.Site.ExpandHome(dir)))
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
			a.Written = shell.ExpandPlaces(e.Site, p)
			e.Touch(a, ".")
		}
	}
}

func fileArguments(e *effect.Effects, req call.Request, a effect.Access) {
	req.Input.Walk(func(key, value string) {
		if isPathKey(nameWords(key)) {
			touch(e, a, value)
		}
	})
	patchFiles(e, req.Patch())
}

func patchFiles(e *effect.Effects, patch string) {
	for _, f := range call.PatchFiles(patch) {
		if f.Deleted {
			touch(e, effect.Access{Op: effect.Delete}, f.Path)
		} else {
			touch(e, effect.Access{Op: effect.Write}, f.Path)
		}
	}
}

// search reads Glob and Grep. A file pattern counts as a path below each root.
func search(e *effect.Effects, req call.Request, tool call.Tool) {
	op, patternKeys := effect.Read, []string{"glob", "include", "include_pattern"}
	if tool.Name == "Glob" {
		op, patternKeys = effect.List, append(patternKeys, "pattern", "glob_pattern")
	}
	var roots, patterns []string
	req.Input.Walk(func(key, value string) {
		switch {
		case value == "":
		case slices.Contains(patternKeys, key):
			patterns = append(patterns, shell.Braces(value)...)
		case isPathKey(nameWords(key)):
			roots = append(roots, value)
		}
	})
	if len(roots) == 0 {
		roots = []string{"."}
	}
	if len(roots)*len(patterns) > 4096 {
		e.Flag("too-complex", "names too many paths to check")
		patterns = nil
	}
	for _, root := range roots {
		touch(e, effect.Access{Op: op, Tree: op == effect.Read || len(patterns) == 0}, root)
		for _, pattern := range patterns {
			if pattern = shell.ExpandPlaces(e.Site, pattern); !strings.HasPrefix(pattern, "!") {
				touch(e, effect.Access{Op: op}, e.Site.Join(e.Site.Clean(shell.ExpandPlaces(e.Site, root)), pattern))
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
			e.URLs = append(e.URLs, word)
		}
	}
}

// nameWords splits names such as outputFile and dest_path.
func nameWords(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, c := range name[:min(len(name), 256)] {
		if unicode.IsUpper(c) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(c))
		previous = c
	}
	return strings.FieldsFunc(spaced.String(), func(c rune) bool { return !unicode.IsLetter(c) })
}

func hasAny(words []string, wanted string) bool {
	for want := range strings.FieldsSeq(wanted) {
		if slices.Contains(words, want) {
			return true
		}
	}
	return false
}

func isPathKey(words []string) bool {
	return len(words) > 0 && !hasAny(words, "exclude ignore") && hasAny(words[len(words)-1:],
		"path paths file files filename filenames filepath dir dirs directory directories folder source src destination dest dst target cwd root")
}

// unknownTool guesses from the names of a tool and its arguments. Any argument
// that is a protected path and nothing else counts, unless its name says that it is prose.
func unknownTool(e *effect.Effects, req call.Request, tool call.Tool) {
	action := tool.Name
	if i := strings.LastIndex(action, "__"); i >= 0 {
		action = action[i+2:]
	}
	name := nameWords(action)
	req.Input.Walk(func(key, value string) {
		words := nameWords(key)
		_, fileURL := place.FromURL(value)
		switch {
		case tool.Kind == call.Other && hasAny(words, "command commands cmd script") && (len(words) == 1 || hasAny(words, "shell bash line")) &&
			(!hasAny(words, "script") || hasAny(name, "shell bash sh terminal")):
			for _, dir := range startDirs(e, req.Input) {
				shell.Read(e, shell.Bash, value, dir)
			}
		case hasAny(words, "sql statement") || hasAny(words, "query") && hasAny(nameWords(tool.Name), "sql db database postgres postgresql mysql sqlite supabase execute"):
			shell.ReadSQL(e, value)
		case hasAny(words, "patch diff") || strings.HasPrefix(value, "*** Begin Patch"):
			patchFiles(e, value)
			for _, file := range shell.DiffFiles(value) {
				touch(e, effect.Access{Op: effect.Write}, file)
			}
		case hasAny(words, "content contents text body message title description prompt query pattern regex comment summary string reason note exclude ignore") && !isPathKey(words):
		case !fileURL && strings.Contains(value, "://"):
			fetch(e, key, value)
		case isPathKey(words):
			touch(e, guessAccess(name, words), value)
		case len(value) < 4096 && !strings.Contains(strings.TrimSpace(value), "\n"):
			touch(e, effect.Access{Op: effect.Name}, value)
		}
	})
}

func guessAccess(tool, key []string) effect.Access {
	source := hasAny(key, "source src from input old")
	switch {
	case hasAny(key, "cwd root"):
		return effect.Access{Op: effect.Name}
	case hasAny(tool, "delete remove rm rmdir unlink trash"), source && hasAny(tool, "move rename mv"):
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
