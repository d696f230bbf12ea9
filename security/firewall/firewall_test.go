package firewall_test

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/effect"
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
	want string // a verdict, "confined", "asks", "remote" or "stops" for the kinds of pass, or verdict:rule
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
			req.Tool = cmp.Or(header[1], "Bash")
			if req.Tool == "tool" {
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
			act := effect.RunsCode
			for _, c := range result.Effects.Commands {
				act = max(act, c.Act)
			}
			got = [...]string{effect.RunsCode: "asks", effect.Looks: "asks", effect.StopsOthers: "stops", effect.ActsRemotely: "remote"}[act]
		}
		if got != s.want {
			t.Errorf("%s: %s %q: got %s %q, want %s", s.kind, s.req.Tool, s.req.Subject(), got, result.Reason, s.want)
		}
	}
}

func TestARefusalNamesTheRuleThePathAndAWayOn(t *testing.T) {
	got := builtIn.Check(bash("cd api && cat .env"))
	want := "[firewall] Blocked by rule secret-file: the call reads /home/dev/project/api/.env, which is a file of secrets. " +
		"Use a template such as .env.example, or ask the user for the setting that you need. If it holds no secret, the user can name it under firewall.except."
	if got.Reason != want || got.Blacklisted {
		t.Errorf("got %+v", got)
	}
	if got := builtIn.Check(bash("cat .env; sudo rm -rf /")); !got.Blacklisted || got.Rule != "wipe" {
		t.Errorf("the blacklist does not come first: %+v", got)
	}
	if got := builtIn.Check(bash("cat /etc/" + strings.Repeat("long/", 9999) + "\x1b")); len(got.Reason) > 500 || strings.Contains(got.Reason, "\x1b") {
		t.Errorf("the reason is not short and plain: %q", got.Reason)
	}
}

func TestLinksAreFollowed(t *testing.T) {
	for _, c := range []struct {
		command, from, to string
		want              firewall.Verdict
	}{
		{"cat notes", workspace + "/notes", home + "/.ssh/config", firewall.Block},
		{"cat notes", "notes", "/etc/passwd", firewall.Block},
		{"cd sub && cat notes", "notes", "~/.aws/config", firewall.Block},
		{"cat keys/a/b", workspace + "/keys", home + "/.gnupg", firewall.Block},
		{"cat deep/../passwd", workspace + "/deep", "/etc/ssl", firewall.Block},
		{"echo x > out", workspace + "/out", "/srv/out", firewall.Flag},
		{"cat .env", workspace + "/.env", workspace + "/README.md", firewall.Block},
		{"echo x > a", workspace, "/mnt/disk/project", firewall.Pass},
		{"cat a", workspace, home + "/.ssh", firewall.Block},
		{"cat keyset", workspace + "/keys", home + "/.ssh", firewall.Pass},
	} {
		req := bash(c.command)
		req.Links = map[string]string{c.from: c.to}
		if got := builtIn.Check(req); got.Verdict != c.want {
			t.Errorf("%+v: got %s %s", c, got.Verdict, got.Reason)
		}
	}
}

func TestPathsListsWhatToLookUp(t *testing.T) {
	got := firewall.Paths(builtIn.Check(bash("cd sub && cat a ~/b logs/*.txt $X > /dev/null")).Effects)
	if want := []string{home + "/b", workspace + "/sub", workspace + "/sub/a", workspace + "/sub/logs"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestTheLogKeepsOnlyThePathAndSizeOfASecretFile(t *testing.T) {
	write := func(tool string, pairs ...string) call.Request {
		return call.Request{Tool: tool, Input: call.TextInput(pairs...), Workspace: workspace, Home: home}
	}
	for _, req := range []call.Request{
		write("Write", "file_path", ".env", "content", "plain words"),
		write("Edit", "file_path", "~/.netrc", "old_string", "plain", "new_string", "plain words"),
		write("apply_patch", "command", "*** Begin Patch\n*** Add File: .env\n+plain words\n*** End Patch"),
		write("mcp__fs__write_file", "path", "prod.env", "text", "plain words"),
		bash("cat /etc/passwd; echo plain words > .env"),
	} {
		kept := builtIn.Check(req).ForLog(req)
		if text := kept.Input.Canonical(); strings.Contains(text, "plain") || !strings.Contains(text, " bytes withheld]") {
			t.Errorf("kept %s", text)
		}
		if kept.Clean() != nil || builtIn.Check(kept).Verdict != firewall.Block {
			t.Errorf("%s no longer names the file", kept.Input.Canonical())
		}
	}
	if req := write("Write", "file_path", ".bashrc", "content", "plain words"); builtIn.Check(req).ForLog(req).Input.Text("content") != "plain words" {
		t.Error("the content of a file that is no secret was withheld")
	}
}

func TestASandboxCanTakeEveryProtectedPath(t *testing.T) {
	all := firewall.ProtectedPaths()
	if !slices.Contains(all, firewall.Protected{Pattern: "~/.ssh", Dir: true, Rule: "credentials"}) {
		t.Error("~/.ssh is not listed")
	}
	for _, p := range all {
		path := strings.ReplaceAll(p.Pattern, "*", "x")
		if p.Dir {
			path += "/a"
		}
		read, written := builtIn.Check(call.Request{Tool: "Read", Input: call.TextInput("path", path), Workspace: workspace}), builtIn.Check(bash("touch '"+path+"'"))
		if written.Verdict == firewall.Pass || !p.Readable && read.Verdict != firewall.Block {
			t.Errorf("%+v: reading is %s, and writing is %s", p, read.Verdict, written.Verdict)
		}
	}

}
