//go:build unix

package insidegit

import (
	"os"
	"strings"
	"testing"
)

func TestOnlyUpstreamsAndListedSubmodulesAreSaved(t *testing.T) {
	const start = "[remote \"origin\"]\n\turl = git@forge.example:me/app.git\n[branch \"old\"]\n\tremote = origin\n"
	for noted, want := range map[string]string{
		"track\ta/b\torigin\trefs/heads/b":                  start + "[branch \"a/b\"]\n\tremote = origin\n\tmerge = refs/heads/b\n",
		"rename\told\tnew":                                  strings.Replace(start, "old", "new", 1),
		"submodule\tlib":                                    start + "[submodule \"lib\"]\n\tactive = true\n\turl = git@forge.example:me/lib.git\n",
		"submodule\trun":                                    start,
		"submodule\tunlisted":                               start,
		"track\ta\thttps://other.example/x\trefs/heads/a":   start,
		"track\ta\tunknown\trefs/heads/a":                   start,
		"track\ta\"]\\n[core\torigin\trefs/heads/a":         start,
		"track\ta\torigin\t--upload-pack=x":                 start,
		"set\tcore.fsmonitor\tx\n[core]\nfsmonitor = x\n#x": start,
	} {
		dir := t.TempDir()
		for name, text := range map[string]string{
			"config": start, pendingFile: changeMark + noted + "\n",
			".gitmodules": "[submodule \"lib\"]\npath = lib\nurl = ../lib.git\nupdate = !x\n[submodule \"run\"]\npath = run\nurl = ext::sh\n",
		} {
			if err := os.WriteFile(dir+"/"+name, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		before, _ := os.Stat(dir + "/config")
		err := SaveSettings(t.Context(), dir, dir, t.TempDir())
		after, _ := os.Stat(dir + "/config")
		if got, _ := os.ReadFile(dir + "/config"); err != nil || string(got) != want || !os.SameFile(before, after) {
			t.Errorf("%q: got %q, %v; in place: %v", noted, got, err, os.SameFile(before, after))
		}
	}
}
