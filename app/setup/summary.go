package setup

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/elfbot/elfbot/app/server"
	"github.com/elfbot/elfbot/call"
)

// agree says what will change for the user, names the files that are to be written, and asks.
func (w *wizard) agree() error {
	var files, hooked, confined []string
	if len(w.values)+len(w.rules) > 0 {
		files = append(files, fromHome(w.settings.File.Path)+" ("+strings.Join(w.written(), ", ")+")")
	}
	records := false
	for _, h := range w.hooks {
		change, err := w.hookChange(h)
		if err != nil {
			return err
		}
		if change.Empty() {
			continue
		}
		files, hooked = append(files, brief(change.Path, change.Files())), append(hooked, h.agent.Title)
		if h.sandbox {
			confined = append(confined, h.agent.Title)
		}
		records = records || change.Records
	}
	effects := w.effectsOnAgents(hooked, confined, records)
	if w.service != nil {
		files = append(files, fromHome(w.service.File))
		effects = append(effects, "The server will run as a service, and start again when you log in.")
	}
	if len(files) == 0 {
		w.say("\nNo file needs changing.")
		return w.err
	}
	if len(effects) > 0 {
		w.say("\nWhat will change:\n  - %s", strings.Join(effects, "\n  - "))
	}
	w.say("\nSetup will write:\n  %s", strings.Join(files, "\n  "))
	if agreed := w.confirm("Go ahead?", true); w.err == nil && !agreed {
		return errors.New("nothing was changed")
	}
	return w.err
}

// effectsOnAgents says what the user will notice in the hooked agents, and in those of them that get a sandbox.
func (w *wizard) effectsOnAgents(hooked, confined []string, records bool) []string {
	if len(hooked) == 0 {
		return nil
	}
	where := "on the approvals page"
	if platforms := server.Platforms(w.settings); len(platforms) > 0 {
		where = "in " + platforms[0].Name.Title()
	}
	effects := []string{
		fmt.Sprintf("%s will ask elfbot before each tool call.", inWords(hooked)),
		fmt.Sprintf("%s The rest waits %s.", whatPasses(cmp.Or(call.Mode(w.values["mode"]), w.settings.Mode), len(confined) > 0), where),
		"A call that names your keys or .env is refused, as is every call while elfbot is down.",
	}
	if len(confined) > 0 {
		effects = append(effects, fmt.Sprintf("Commands in %s will run in a sandbox, kept to the project\n    and the package registries. git and gh still work, and a push asks.", inWords(confined)))
	}
	if records {
		effects = append(effects, fmt.Sprintf("Projects are recorded, in up to %s, so that `elfbot undo` can take a call back.", humanize.Bytes(uint64(w.settings.UndoLimit))))
	}
	return effects
}

// whatPasses describes the two modes that setup chooses, and names one that the user chose.
func whatPasses(mode call.Mode, anyConfined bool) string {
	switch {
	case mode == call.ModeSandboxed && anyConfined:
		return "Reading, edits and sandboxed commands pass."
	case mode == call.ModeSandboxed || mode == call.ModeWorkspace:
		return "Reading and edits pass; builds and tests ask."
	}
	return fmt.Sprintf("Your mode, %s, says what passes.", mode)
}

// written names what goes into elfbot.yaml. It shows no value, since one may be a secret.
func (w *wizard) written() []string {
	names := slices.Sorted(maps.Keys(w.values))
	if w.rules != "" {
		names = append(names, "starter rules")
	}
	return names
}

// brief lists an agent's files on one line: those beside its settings by name, and the sandbox's many by their folder.
func brief(settingsFile string, files []string) string {
	var shown []string
	folder := ""
	for _, file := range files {
		if filepath.Dir(file) == filepath.Dir(settingsFile) {
			shown = append(shown, fromHome(file))
			continue
		}
		folder = cmp.Or(folder, filepath.Dir(file))
		for !strings.HasPrefix(file, folder+string(filepath.Separator)) && folder != filepath.Dir(folder) {
			folder = filepath.Dir(folder)
		}
	}
	if folder != "" {
		shown = append(shown, "files in "+fromHome(folder))
	}
	return strings.Join(shown, ", ")
}

// inWords joins one or more names as a sentence would: "A, B and C".
func inWords(names []string) string {
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

// fromHome shortens a path in the user's home to start with ~.
func fromHome(path string) string {
	home, err := os.UserHomeDir()
	if rest, ok := strings.CutPrefix(path, home+string(filepath.Separator)); err == nil && ok {
		return filepath.Join("~", rest)
	}
	return path
}
