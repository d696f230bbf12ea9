package setup

import "testing"

func TestEditingKeepsWhatIsThere(t *testing.T) {
	const rules = "# Look.\n- Bash(git fetch)\n"
	for name, c := range map[string]struct{ old, want string }{
		"no file":       {"", "mode: workspace\nrules:\n  allow:\n    # Look.\n    - Bash(git fetch)\n"},
		"other keys":    {"\ufeff# mine\r\n\r\nquorum:   2", "\ufeff# mine\r\n\r\nquorum:   2\nmode: workspace\nrules:\n  allow:\n    # Look.\n    - Bash(git fetch)\n"},
		"only comments": {"# mine\n", "# mine\nmode: workspace\nrules:\n  allow:\n    # Look.\n    - Bash(git fetch)\n"},
		"own rules": {
			"Mode: # unset\nRules:\n  # never\n  deny: [Bash(rm *)]\n  allow: [Bash(make)]\n",
			"Mode: workspace # unset\nRules:\n  # never\n  deny: [Bash(rm *)]\n  allow:\n    - Bash(make)\n    # Look.\n    - Bash(git fetch)\n",
		},
		"one rule, in a second document": {
			"quorum: 2\n---\nrules:\n  allow: Bash(make)\n",
			"quorum: 2\n---\nrules:\n  allow:\n    - Bash(make)\n    # Look.\n    - Bash(git fetch)\nmode: workspace\n",
		},
		"empty rules": {"rules:\n", "rules:\n  allow:\n    # Look.\n    - Bash(git fetch)\nmode: workspace\n"},
		"braces":      {"{quorum: 2}\n", "{quorum: 2}\n---\nmode: workspace\nrules:\n  allow:\n    # Look.\n    - Bash(git fetch)\n"},
	} {
		if got, err := edit([]byte(c.old), map[string]string{"mode": "workspace"}, rules); string(got) != c.want {
			t.Errorf("%s: got %q, %v\nwant %q", name, got, err, c.want)
		}
	}
}
