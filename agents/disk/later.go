package disk

import (
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// installScripts are the files that a package manager runs when it installs or builds a package.
var installScripts = []string{"setup.py", "build.rs", ".pnpmfile.cjs"}

// ChangesRecipe reports whether a change to a file alters what a task runner or an installer runs.
// In package.json only the scripts count, so texts is called for that file's old and new content.
func ChangesRecipe(file string, texts func() (before, after string)) bool {
	name := path.Base(file)
	if name == "package.json" {
		before, after := texts()
		return scriptsOf(before) != scriptsOf(after)
	}
	for _, names := range recipes {
		if slices.Contains(strings.Fields(names), name) {
			return true
		}
	}
	return slices.Contains(installScripts, name)
}

// scriptsOf spells a package's scripts in one way. Of a text that it cannot read, it returns all.
func scriptsOf(text string) string {
	var manifest struct {
		Scripts map[string]string `json:"scripts"`
	}
	if text != "" && json.Unmarshal([]byte(text), &manifest) != nil {
		return text
	}
	spelt, _ := json.Marshal(manifest.Scripts, json.Deterministic(true)) // it was read from JSON
	return string(spelt)
}
