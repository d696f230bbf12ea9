package main

import (
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

func TestCompletionOffersCommandsFlagsAndChoices(t *testing.T) {
	root := kong.Must(grammar(nil)).Model.Node
	for line, want := range map[string]string{
		"elfbot gra":                 "grants",
		"elfbot agents ro":           "rotate",
		"elfbot agents add ci --quo": "--quorum",
		"elfbot  serve --max":        "--max-pending",
		"elfbot audit --sev":         "--severity",
		"elfbot completion ":         "bash zsh fish",
		"elfbot serve --data ":       "",
	} {
		if got := strings.Join(completions(root, line), " "); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}
