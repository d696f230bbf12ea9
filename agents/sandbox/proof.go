package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/agents/sandbox/tools"
	"github.com/elfbot/elfbot/internal/files"
)

// OutsideMark is the first line by which a command asks to run with no proof. That counts as leaving the sandbox.
const OutsideMark = "# elfbot: outside"

// passLife is far longer than an agent takes to start an approved command, even after a dialog at its keyboard.
const passLife = 24 * time.Hour

// WithProof puts a line before a command that ends it with status 77, unless it is confined or has a pass. It also returns the call's id.
func (k Kit) WithProof(command string) (proved, id string) {
	id = rand.Text()
	return k.line(id) + command, id
}

// line is made of plain words, since an agent applies the user's own rules only to commands that it can take apart.
func (k Kit) line(id string) string {
	namespace, _ := os.Readlink("/proc/self/ns/net")
	arguments := strings.TrimSpace(id + " " + strings.Trim(namespace, "net:[]"))
	return "set -- " + arguments + "; . " + Quote(k.path("prove.sh")) + " || exit 77\n"
}

// CutProof undoes WithProof, and also returns the id of the call. It takes off nothing but that exact line.
func (k Kit) CutProof(command string) (original, id string, found bool) {
	match := regexp.MustCompile(`^set -- ([A-Z2-7]+)`).FindStringSubmatch(command)
	if match == nil {
		return command, "", false
	}
	original, found = strings.CutPrefix(command, k.line(match[1]))
	return original, match[1], found
}

// GivePass lets one call go on unconfined, once. Its proof deletes the pass, which confined code could neither do nor forge.
// A pass for writes only is void where the secrets are not hidden, since the person was told that they are.
func (k Kit) GivePass(id string, writesOnly bool) error {
	k.Prune()
	var limit []byte
	if writesOnly {
		limit = []byte("writes only\n")
	}
	return os.WriteFile(k.path(passesDir, id), limit, 0o600)
}

// AsksOutside reports whether a command starts with [OutsideMark].
func AsksOutside(command string) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(command), "\n")
	return slices.Equal(strings.Fields(strings.ToLower(first)), strings.Fields(OutsideMark))
}

// Command is one that is about to start.
type Command struct {
	ID, Text string
	Project  Project
	// Agent is the agent's name on elfbot's command line.
	Agent string
	// Elsewhere are the secrets of other projects that were known when the session started.
	Elsewhere []string
	// Round changes whenever the user may have installed something.
	Round string
}

// WriteScript writes what a command's proof must check, and the variables that the command gets. The proof fails without it.
func (p Profile) WriteScript(c Command) error {
	k := p.Options.Kit
	own := p.secretsOf(c.Project)
	present, _ := p.Present()
	var hidden, stay, readOnly []string
	for _, place := range slices.Concat(present, c.Elsewhere) {
		if info, err := os.Stat(place); err == nil && !info.IsDir() && p.Hides(place) {
			hidden = append(hidden, place)
		}
	}
	for _, place := range own {
		if file := witness(place); file != "" {
			hidden = append(hidden, file)
		}
		if p.Mounts() {
			stay = append(stay, place)
		}
	}
	if r := c.Project.Repo; r.Root != "" && files.Exists(r.GitDir+"/HEAD") {
		readOnly = []string{c.Project.SharedGitDir() + "/config"}
		if r.GitDir != r.Root+"/.git" && !p.Options.Reloads {
			readOnly = append(readOnly, r.Root+"/.git")
		}
		for _, dir := range p.Found.Modules {
			if (p.Options.Reloads || p.Wraps()) && files.Within(dir, r.GitDir) {
				readOnly = append(readOnly, dir+"/config")
			}
		}
	}
	copies, err := tools.CopySettings(p.Options.Home, k.path(copiesDir), p.Hides, func(file string) bool {
		return p.deny.match(file) || p.deny.matchName(filepath.Base(file))
	})

	var script strings.Builder
	function := func(name string, lines ...string) {
		fmt.Fprintf(&script, "%s() {\n\t:\n\t%s\n}\n", name, strings.Join(lines, "\n\t"))
	}
	function("elfbot_check", words("elfbot_readable", hidden), words("elfbot_moved", stay), words("elfbot_writable", readOnly))
	function("elfbot_hiding", exports(p.hidingVariables(c, own, copies))...)
	function("elfbot_confined", append(exports(p.confinedVariables(c)), p.readyTools(c, copies)...)...)
	return errors.Join(err, os.WriteFile(k.path(callsDir, c.ID), []byte(script.String()), 0o600))
}

// secretsOf lists the secrets that lie in a project.
func (p Profile) secretsOf(project Project) []string {
	return slices.DeleteFunc(slices.Clone(p.Found.Secrets), func(place string) bool { return !files.Within(place, project.Root) })
}

func words(first string, others []string) string {
	for _, word := range others {
		first += " " + Quote(word)
	}
	return first
}
