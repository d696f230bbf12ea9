package policy

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall/effect"
)

// patternFor is a narrow pattern for one command, such as "pytest *". It is empty if none is sensible.
func patternFor(commands []effect.Command, i int) string {
	prefix := narrowPrefix(commands, i)
	if len(prefix) == 0 {
		return ""
	}
	return strings.Join(prefix, " ") + " *"
}

// The programs whose first argument is data, not a subcommand.
const takesNoVerb = "pytest py.test jest vitest mocha tsc eslint prettier mypy pyright pylint flake8 black isort rspec rubocop phpunit " +
	"gofmt shellcheck tox nox ctest sphinx-build ls cat head tail wc grep rg nl diff mkdir touch echo pwd which tree stat du df"

// Verbs after which the next word says what is done.
const needsObject = "run run-script compose mod tool workspace pr issue repo release workflow container image volume network stash remote manage.py"

// Verbs whose arguments can fetch, run or destroy anything.
const openVerbs = "exec x dlx eval shell sh run install i add get rm remove delete config api ssh cp create init"

// narrowPrefix is the words of a command that say what it does; nil if its arguments decide that.
func narrowPrefix(commands []effect.Command, i int) []string {
	c := commands[i]
	if len(c.Words) == 0 || len(c.Env) > 0 {
		return nil
	}
	if next := i + 1; c.Wrapping == effect.Runner && next < len(commands) && commands[next].Parent == i && commands[next].Offset > 0 {
		outer, inner := c.Words[:commands[next].Offset], narrowPrefix(commands, next)
		if inner == nil || slices.ContainsFunc(outer, func(w string) bool { return w != "-m" && !plainWord(w) }) {
			return nil
		}
		return slices.Concat(outer, inner)
	}
	n := 2
	switch {
	case c.Open || !plainWord(c.Words[0]):
		return nil
	case inList(takesNoVerb, c.Program) || strings.Contains(c.Words[0], "/") && !inList("gradlew mvnw manage.py", c.Program) && c.Words[0][0] != '/':
		return c.Words[:1]
	case len(c.Words) > 1 && inList(needsObject, c.Words[1]) && (c.Words[1] != "run" || inList("npm pnpm yarn bun", c.Program)):
		n = 3
	}
	if c.Act != effect.RunsCode {
		n = max(n, c.Verb+1) // the pattern says what is done to the other machine
	}
	if len(c.Words) < n || inList(openVerbs, c.Words[n-1]) && (c.Act == effect.RunsCode || !inList("get create", c.Words[n-1])) ||
		slices.ContainsFunc(c.Words[1:n], func(w string) bool { return !plainWord(w) || strings.ContainsAny(w, "/.") }) {
		return nil
	}
	return c.Words[:n]
}

func inList(list, word string) bool { return slices.Contains(strings.Fields(list), word) }

// plainWord reports whether a word reads the same in a pattern, a prompt and YAML.
func plainWord(w string) bool {
	return w != "" && len(w) <= 40 && w[0] != '-' && !strings.HasSuffix(w, ":") && !strings.ContainsFunc(w, func(c rune) bool {
		return (c|0x20 < 'a' || c|0x20 > 'z') && (c < '0' || c > '9') && !strings.ContainsRune("_-.:/", c)
	})
}
