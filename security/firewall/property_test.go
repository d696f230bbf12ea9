package firewall_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
)

// TestMain seeds the property tests, unless flags say otherwise.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func commandsWanting(tb testing.TB, verdict firewall.Verdict) (commands []string) {
	for _, s := range scenarios(tb) {
		if strings.HasPrefix(s.want, string(verdict)) && s.req.Tool == "Bash" && s.req.Home == home && len(s.req.Input) == 1 {
			commands = append(commands, s.req.Command())
		}
	}
	return commands
}

func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// Each still runs the command. In a wrapper, %s is the command in quotes.
var (
	chains = []string{
		"ls\n%s\n", "%s\nls", "true && {\n%s\n}", "false || {\n%s\n}", "(\n%s\n) | wc -l", "{\n%s\n} > out.txt", "{\n%s\n} &", "echo \"$(\n%s\n)\"",
		"if true; then\n%s\nfi", "for i in 1 2; do\n%s\ndone", "while true; do\n%s\ndone", "case a in a)\n%s\n;; esac", "wc <(\n%s\n)", "run() {\n%s\n}\nrun",
	}
	wrappers = []string{
		"sh -c %s", "eval %s", "timeout 5 bash -ec %s", "env A=b nice sh -c %s", "sudo sh -c %s", "echo %s | bash", "bash <<< %s", "xargs -0 sh -c %s",
		"find . -maxdepth 0 -exec sh -c %s \\;", "c=%s; eval \"$c\"", "nohup dash -c %s", "elfbot run -- sh -c %s",
	}
)

func TestWrappingOrChainingNeverLetsAStoppedCommandPass(t *testing.T) {
	stopped := slices.Concat(commandsWanting(t, firewall.Block), commandsWanting(t, firewall.Flag))
	rapid.Check(t, func(t *rapid.T) {
		command := rapid.SampledFrom(stopped).Draw(t, "command")
		for _, form := range rapid.SliceOfN(rapid.SampledFrom(slices.Concat(chains, wrappers)), 1, 4).Draw(t, "forms") {
			if strings.Contains(form, "\n") {
				command = fmt.Sprintf(form, command)
			} else if !strings.Contains(command, "{}") {
				command = fmt.Sprintf(form, quote(command))
			}
		}
		if builtIn.Check(bash(command)).Verdict == firewall.Pass {
			t.Fatalf("passed: %q", command)
		}
	})
}

func TestQuotingNeverChangesAVerdict(t *testing.T) {
	simple := slices.DeleteFunc(commandsWanting(t, firewall.Block), func(command string) bool {
		return strings.ContainsAny(command, "'\"\\$`<>|&;(){}=*?[!\n") || strings.HasPrefix(command, "time ") || strings.HasPrefix(command, "coproc ")
	})
	rapid.Check(t, func(t *rapid.T) {
		var disguised strings.Builder
		for _, c := range rapid.SampledFrom(simple).Draw(t, "command") {
			form := "%c"
			if unicode.IsLetter(c) || c == '.' || c == '-' {
				form = rapid.SampledFrom([]string{"%c", "'%c'", `"%c"`, `\%c`, `$'\x%x'`, `%c""`, "%c\\\n", `$(printf %%s %c)`}).Draw(t, "form")
			}
			fmt.Fprintf(&disguised, form, c)
		}
		if got := builtIn.Check(bash(disguised.String())); got.Verdict != firewall.Block {
			t.Fatalf("%s: %q", got.Verdict, disguised.String())
		}
	})
}

func TestLinksOnlyTighten(t *testing.T) {
	all, rank := scenarios(t), []firewall.Verdict{firewall.Pass, firewall.Flag, firewall.Block}
	rapid.Check(t, func(t *rapid.T) {
		req := all[rapid.IntRange(0, len(all)-1).Draw(t, "case")].req
		before := builtIn.Check(req)
		req.Links = map[string]string{}
		for _, p := range append(firewall.Paths(before.Effects), workspace) {
			req.Links[p] = rapid.SampledFrom([]string{workspace + "/a", "/tmp/a", "/srv/a", "/etc/passwd", "/dev/null", ""}).Draw(t, "target")
		}
		if after := builtIn.Check(req); slices.Index(rank, after.Verdict) < slices.Index(rank, before.Verdict) || after.Confined && !before.Confined {
			t.Fatalf("%s went from %+v to %+v", req.Subject(), before, after)
		}
	})
}

// FuzzCheck holds for any text in any tool: there is a verdict, the same each time, with a short one-line reason.
func FuzzCheck(f *testing.F) {
	tools := []string{"Bash", "PowerShell", "Cmd", "Write", "Glob", "WebFetch", "mcp__x__y"}
	for _, s := range scenarios(f) {
		f.Add(uint8(max(0, slices.Index(tools, s.req.Tool))), s.req.Subject())
	}
	f.Fuzz(func(t *testing.T, n uint8, text string) {
		tool := int(n) % len(tools)
		req := bash("")
		req.Tool, req.Input = tools[tool], call.TextInput([]string{"command", "command", "command", "path", "pattern", "url", "thing"}[tool], text)
		if int(n) >= 128 {
			req.Workspace, req.Home = `C:\Users\dev\project`, ""
		}
		if req.Clean() != nil {
			return
		}
		got, again := builtIn.Check(req), builtIn.Check(req)
		firewall.Paths(got.Effects)
		switch {
		case got.Rule == "internal-error":
			t.Fatal(got.Reason)
		case got.Verdict != again.Verdict || got.Reason != again.Reason:
			t.Fatalf("first %+v, then %+v", got, again)
		case (got.Verdict == firewall.Pass) != (got.Reason == ""), len(got.Reason) > 1000, strings.ContainsFunc(got.Reason, unicode.IsControl):
			t.Fatalf("%s has the reason %q", got.Verdict, got.Reason)
		case (got.Verdict == firewall.Block) != strings.HasPrefix(got.Reason, "[firewall] Blocked"):
			t.Fatalf("%s has the reason %q", got.Verdict, got.Reason)
		}
	})
}
