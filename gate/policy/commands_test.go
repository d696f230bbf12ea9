package policy_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func writeConfig(t *testing.T, yaml string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "new.yaml")
	if err := os.WriteFile(path, []byte(yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func findings(t *testing.T, output string) (all []string) {
	t.Helper()
	for line := range strings.Lines(output) {
		var f policy.Finding
		if err := json.Unmarshal([]byte(line), &f); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		all = append(all, strings.TrimSpace(string(f.Verdict)+" "+f.Rule+" "+f.Modes[call.ModeWorkspace]))
	}
	return all
}

func TestABadLineNeverPassesAndCostsNoOtherLine(t *testing.T) {
	input := "\ufeff" + testenv.JSON(testenv.Bash("ls")) + "\r\n\n" + strings.Join([]string{
		`{"tool": "Bash"`,
		`{"tool": "Bash", "input": {}}`,
		`{"tool": "Bash", "input": {"command": "ls"}, "requestor": "telegram:1"}`,
		`{"tool": "Bash", "input": {"command": "ls\u0000"}}`,
		"\xff",
		strings.Repeat(" ", call.MaxBody+9999) + "x",
		`{"id": 7, "want": "block", "tool": "Read", "input": {"path": ".env"}}`,
		testenv.JSON(testenv.Bash("sudo ls")),
	}, "\n")
	r := testenv.Run(t, testenv.Env{"HOME": ""}, input, "check")
	want := slices.Concat([]string{"pass"}, slices.Repeat([]string{"block invalid-request"}, 6), []string{"block secret-file", "flag privilege"})
	if got := findings(t, r.Stdout); !slices.Equal(got, want) || r.Status != 1 || !strings.Contains(r.Stderr, "line 3 ") {
		t.Errorf("got %q, status %d, %s", got, r.Status, r.Stderr)
	}
}

func TestCheckTakesACommandAsPeopleTypeIt(t *testing.T) {
	config := writeConfig(t, "rules: {deny: [Bash(make *)], ask: [Bash(go *)]}")
	for want, args := range map[string][]string{
		"block secret-file":       {"cat .env"},
		"flag destroy-history":    {"git", "push", "--force"},
		"pass":                    {"--", "git", "commit", "-m", "a; cat .env"},
		"pass  allow":             {"--modes", "--workspace", "/srv/app", "ls"},
		"block Bash(make *) deny": {"--mode", "Workspace", "make all", "--config", config},
		"flag Bash(go *)":         {"--config", config, "go vet"},
		"block credentials":       {"--shell", "powershell", `gc ~\.aws\config`},
	} {
		r := testenv.Run(t, testenv.Env{"HOME": t.TempDir()}, "", append([]string{"check"}, args...)...)
		if got := findings(t, r.Stdout); !slices.Equal(got, []string{want}) || r.Status != 0 {
			t.Errorf("%q: got %+v, want %s", args, r, want)
		}
	}
}

func TestConfigCheckReportsEveryMistake(t *testing.T) {
	env := testenv.Env{"HOME": t.TempDir()}
	if r := testenv.Run(t, env, "", "config", "check", "--config", writeConfig(t, "rules: {allow: [Read]}")); r.Status != 0 || !strings.Contains(r.Stdout, "is valid") {
		t.Errorf("got %+v", r)
	}
	r := testenv.Run(t, env, "", "config", "check", writeConfig(t, "rules:\n  alow: []\n  deny: [Bash(]\nwords: 3\nguardian: ask\n"))
	for _, want := range []string{"new.yaml: line 2", "new.yaml: line 3", "new.yaml: line 4", "ELFBOT_GUARDIAN_MODEL"} {
		if r.Status != 1 || !strings.Contains(r.Stderr, want) {
			t.Errorf("got %+v, want %s", r, want)
		}
	}
}

func TestSuggestAndReplayReadARunningServersLog(t *testing.T) {
	s := testenv.Start(t, nil)
	for _, command := range []string{"pytest a", "pytest b", "pytest c"} {
		s.Answer(s.Open(testenv.Bash(command)), call.AnswerAllow)
	}
	s.Answer(s.Open(testenv.Bash("make clean")), call.AnswerDeny)

	suggested := s.MustRun("suggest")
	if !strings.Contains(suggested, `"Bash(pytest *)" # would have saved 3 prompts`) || strings.Contains(suggested, "make") {
		t.Errorf("suggest printed\n%s", suggested)
	}
	if got := s.MustRun("replay", "--config", writeConfig(t, suggested)); !strings.HasSuffix(got, "3 of 4 requests would change.") {
		t.Errorf("replay printed\n%s", got)
	}
	got := s.MustRun("replay", "--config", writeConfig(t, "mode: riskyOnly"))
	if !strings.HasPrefix(got, "Denied by a person, and would now be allowed:\n     1  Bash: make clean") {
		t.Errorf("replay printed\n%s", got)
	}
}
