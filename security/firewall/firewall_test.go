package firewall_test

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
)

const (
	workspace = "/home/dev/project"
	home      = "/home/dev"
)

var builtIn firewall.Firewall

func bash(command string) call.Request {
	return call.Request{Tool: "Bash", Input: call.TextInput("command", command), Workspace: workspace, Home: home}
}

func readFile(tb testing.TB, path string) []byte {
	tb.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func TestLabelledCallsGetTheirVerdicts(t *testing.T) {
	for line := range bytes.Lines(readFile(t, "testdata/labelled.jsonl")) {
		var c struct {
			call.Request `json:",inline"`
			ID           string           `json:"id"`
			Want         firewall.Verdict `json:"want"`
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		if c.Workspace == "" {
			c.Workspace, c.Home = workspace, home
		}
		if got := builtIn.Check(c.Request); got.Verdict != c.Want {
			t.Errorf("%s: %s: got %s %q, want %s", c.ID, c.Subject(), got.Verdict, got.Reason, c.Want)
		}
	}
}

// A scenario is one line of a file in testdata/cases.
type scenario struct {
	want string // a verdict, "confined" or "asks" for the two kinds of pass, or verdict:rule
	kind string
	req  call.Request
}

// scenarios reads files in which "== WANT [TOOL [WORKSPACE]]: KIND" starts a
// group, and each other line is a command, with ⏎ for a line break, or a tool's name and input.
func scenarios(tb testing.TB) (all []scenario) {
	tb.Helper()
	files, _ := filepath.Glob("testdata/cases/*.txt")
	for _, file := range files {
		var header []string
		var kind string
		for line := range strings.Lines(string(readFile(tb, file))) {
			line = strings.TrimRight(line, "\r\n")
			if rest, ok := strings.CutPrefix(line, "== "); ok {
				rest, kind, _ = strings.Cut(rest, ": ")
				header = append(strings.Fields(rest), "", "")
				continue
			}
			if line == "" {
				continue
			}
			req := bash(strings.NewReplacer("⏎", "\n", "␍", "\r").Replace(line))
			if req.Tool = cmp.Or(header[1], "Bash"); req.Tool == "tool" {
				var input string
				req.Tool, input, _ = strings.Cut(line, " ")
				req.Input = nil
				if err := json.Unmarshal([]byte(input), &req.Input); err != nil {
					tb.Fatalf("%s: %v", line, err)
				}
			}
			if header[2] != "" {
				req.Workspace, req.Home = strings.TrimPrefix(header[2], "none"), ""
			}
			all = append(all, scenario{header[0], kind, req})
		}
	}
	if len(all) == 0 {
		tb.Fatal("no cases were found")
	}
	return all
}

func TestEveryKindOfCallGetsItsVerdict(t *testing.T) {
	for _, s := range scenarios(t) {
		result := builtIn.Check(s.req)
		got := string(result.Verdict)
		switch {
		case strings.Contains(s.want, ":"):
			got += ":" + result.Rule
		case result.Confined && s.want != "pass":
			got = "confined"
		case result.Verdict == firewall.Pass && s.want != "pass":
			got = "asks"
		}
		if got != s.want {
			t.Errorf("%s: %s %q: got %s %q, want %s", s.kind, s.req.Tool, s.req.Subject(), got, result.Reason, s.want)
		}
	}
}
