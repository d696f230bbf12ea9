package setup

import "testing"

func TestAnAgentsFilesTakeOneLine(t *testing.T) {
	t.Setenv("HOME", "/home/dev")
	const dir = "/home/dev/.codex/"
	for want, files := range map[string][]string{
		"~/.codex/hooks.json":  {dir + "hooks.json"},
		"files in /home/devon": {"/home/devon/a"},
		"~/.codex/hooks.json, ~/.codex/config.toml, files in ~/.codex/hooks/elfbot": {
			dir + "hooks.json", dir + "hooks/elfbot/bin/git", dir + "config.toml", dir + "hooks/elfbot/binary", dir + "hooks/elfbot/python/site.py",
		},
	} {
		if got := brief(dir+"hooks.json", files); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
