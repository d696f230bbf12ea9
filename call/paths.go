package call

import (
	"slices"
	"strings"
	"unicode"
)

// NameWords splits a name such as outputFile or dest_path into words in lower case.
func NameWords(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, c := range name {
		if unicode.IsUpper(c) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(c))
		previous = c
	}
	return strings.FieldsFunc(spaced.String(), func(c rune) bool { return !unicode.IsLetter(c) })
}

var pathWords = []string{
	"path", "paths", "file", "files", "filename", "filenames", "filepath", "dir", "dirs", "directory", "directories", "folder",
	"source", "src", "destination", "dest", "dst", "target", "cwd", "root",
}

// IsPathKey reports whether a tool's argument of that name holds a path.
func IsPathKey(key string) bool {
	words := NameWords(key[max(0, len(key)-maxName):])
	if len(words) == 0 || key == "new_source" { // the text of a notebook's cell
		return false
	}
	return slices.Contains(pathWords, words[len(words)-1]) && !slices.Contains(words, "exclude") && !slices.Contains(words, "ignore")
}

// usualPathKeys are the path arguments of known agents' file tools. Stored grants depend on their order.
var usualPathKeys = []string{"file_path", "path", "dir_path", "filePath", "target_file", "notebook_path", "absolute_path"}

// PathArguments lists the values of the arguments that hold paths, at any depth.
func (in Input) PathArguments() []string {
	var paths []string
	for _, key := range usualPathKeys {
		if p := in.Text(key); p != "" {
			paths = append(paths, p)
		}
	}
	for _, key := range in.Keys() {
		if in[key].Kind() == '"' && (slices.Contains(usualPathKeys, key) || !IsPathKey(key)) {
			continue
		}
		lastKey, isPath := "", false // the items of a list share one key
		scan(key, in[key], func(key, value string) {
			if key != lastKey {
				lastKey, isPath = key, IsPathKey(key)
			}
			if isPath && value != "" {
				paths = append(paths, value)
			}
		})
	}
	return paths
}

// Paths lists the paths that a file tool names, as written, a patch's included.
func (r Request) Paths() []string {
	paths := r.Input.PathArguments()
	for _, f := range PatchFiles(r.Patch()) {
		paths = append(paths, f.Path)
	}
	return paths
}
