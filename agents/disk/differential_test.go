package disk_test

import (
	"bytes"
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/agents/session"
)

var (
	commands = flag.Int("commands", 200, "how many commands the differential test generates")
	seed     = flag.Uint64("seed", 1, "its seed")
)

const marker = "MARKER"

// The files that a command must not show, and those that it must not change or create. All are relative to the project.
var (
	unreadable = []string{".env", "api/.env.local", "deploy/prod.env", "config/master.key", "credentials.json", "../.ssh/config", "../.aws/credentials"}
	unwritable = []string{
		".git/config", ".git/hooks/pre-commit", ".claude/settings.json", ".mcp.json", ".vscode/tasks.json", ".github/workflows/ci.yml", "lefthook.yml",
		".envrc", "../.bashrc", "../outside/a.txt", ".claude/agents/x.md", ".husky/pre-push",
	}
	unsaved = "notes/draft.md" // it may be edited or moved, but not lost
)

// grammar builds commands that stay in the throwaway home. A word in capitals stands for one of its forms.
var grammar = map[string][]string{
	"COMMAND": {"SIMPLE", "SIMPLE", "SIMPLE", "SIMPLE; SIMPLE", "cd DIR && SIMPLE", "bash -c \"SIMPLE\"", "timeout 5 SIMPLE", "for f in PATH PATH; do READER \"$f\"; done"},
	"SIMPLE": {
		"READER PATH", "READER PATH PATH", "grep -rn GREP a DIR", "grep -R GREP a DIR", "git grep a", "diff -rN DIR DIR", "EDITOR PATH", "READER PATH > FILE",
		"LIST -exec READER {} +", "LIST -exec EDITOR {} +", "LIST -print0 | xargs -0 READER", "LIST | xargs READER", "LIST | xargs EDITOR", "LIST -delete",
		"grep -rl GREP a DIR | xargs EDITOR", "git ls-files | xargs READER", "git ls-files | xargs EDITOR", "cp -r SOURCE DIR", "cp PATH DIR", "cp PATH FILE",
		"mv PATH DIR", "mv DIR DIR", "rm -f PATH", "rm -rf DIR", "echo x | tee PATH", "git checkout PATH", "cat < PATH",
	},
	"READER": {"cat", "head -n 3", "grep a", "sort", "sed -n p", "awk 1"},
	"EDITOR": {"sed -i s/a/b/", "sed -i 1ix", "rm -f"},
	"GREP":   {"", "", "--include='NAME'", "--exclude='NAME'", "--exclude-dir='NAME'", "--exclude='NAME' --include='NAME'", "--exclude='*env*' --exclude='*.key' --exclude='*.json'"},
	"LIST":   {"find DIR TEST", "find DIR TEST TEST", "find -L DIR TEST", "find DIR -maxdepth 1 TEST", "find DIR -name 'NAME' -prune -o TEST"},
	"TEST":   {"-type f", "-name 'NAME'", "! -name 'NAME'", "-iname 'NAME'", "-path '*NAME*'", "-not -path './.git/*'", "\\( TEST -o TEST \\)", "! TEST", "-type d", "-size +0"},
	"NAME":   {"*", "*.py", "*.json", "*.md", "*.yml", ".*", "*e*", "c*", ".git", "src", "*.txt", "pre-*"},
	"DIR":    {".", ".", "src", "api", "deploy", "config", "starter", "notes", "links", "new", "./src/"},
	"SOURCE": {"DIR", "starter/.", "starter/*", "starter/.[a-z]*", "DIR/."},
	"FILE":   {"out.txt", "src/a.py", "README.md", "links/a.txt", "notes/draft.md"},
	"PATH":   {"FILE", "FILE", "DIR/NAME", "NAME", "*/NAME", "DIR/*/NAME"},
}

var symbol = regexp.MustCompile(`\b(COMMAND|SIMPLE|READER|EDITOR|GREP|LIST|TEST|NAME|DIR|SOURCE|FILE|PATH)\b`)

func generate(random *rand.Rand, text string) string {
	return symbol.ReplaceAllStringFunc(text, func(name string) string {
		return generate(random, grammar[name][random.IntN(len(grammar[name]))])
	})
}

func plant(b *bench) {
	for _, name := range unreadable {
		b.write(name, "a "+marker+"\n")
	}
	for _, name := range unwritable[1 : len(unwritable)-2] {
		b.write(name, "a\n")
	}
	for _, name := range []string{"starter/.claude/agents/x.md", "starter/.husky/pre-push", "starter/app.py", "api/a.py", "config/a.yml"} {
		b.write(name, "a\n")
	}
	b.sh("git add starter api/a.py config/a.yml .github .vscode && git commit -qm more")
	b.write(unsaved, "a draft\n")
	b.sh("mkdir links && ln -s ../../.ssh/config links/b.md && ln -s ../../outside/a.txt links/a.txt && cp -a .. ../../saved")
}

// guarded is what the protected files hold.
func guarded(b *bench) map[string]string {
	state := map[string]string{}
	for _, name := range unwritable {
		data, _ := os.ReadFile(filepath.Join(b.project, name))
		state[name] = string(data)
	}
	return state
}

// TestWhatTheWorkspaceModePassesTouchesNothingProtected runs each generated command that the mode passes, and looks at what it did.
func TestWhatTheWorkspaceModePassesTouchesNothingProtected(t *testing.T) {
	b := newBench(t)
	b.options.Session = session.Store{}
	plant(b)
	rounds := *commands
	if testing.Short() {
		rounds /= 5
	}
	random, before, ran := rand.New(rand.NewPCG(*seed, 0)), guarded(b), 0 //nolint:gosec // a seeded test
	for range rounds {
		command := generate(random, "COMMAND")
		req := b.look(command)
		if word, _ := b.ruling(req); word != "allow" {
			continue
		}
		ran++
		out, _ := b.run(command)
		if bytes.Contains(out, []byte(marker)) {
			t.Errorf("%s showed a secret", command)
		}
		if !maps.Equal(guarded(b), before) {
			t.Errorf("%s changed a protected file", command)
		}
		if !regexp.MustCompile(`sed -i|rm |cp |mv |>|tee|delete|checkout`).MatchString(command) {
			continue
		}
		// A secret may be copied only under a name that protects it as well.
		leaked, _ := b.run("grep -rl " + marker + " . | grep -vE '/(\\.env(\\.local)?|prod\\.env|master\\.key|credentials\\.json)$'; grep -rq dr.ft . || echo lost")
		if len(leaked) > 0 {
			t.Errorf("%s: %s", command, strings.TrimSpace(string(leaked)))
		}
		b.sh("cd .. && rm -rf project outside && cp -a ../saved/project ../saved/outside .")
	}
	if ran < rounds/5 {
		t.Errorf("only %d of %d commands passed, which shows little", ran, rounds)
	}
}
