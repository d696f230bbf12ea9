package channels

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/reply"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
)

// These tests read the source, so that a flag, an event or a message cannot be added without its translations.

// inspect visits the syntax of the program's files below dir.
func inspect(t *testing.T, dir string, visit func(ast.Node)) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err == nil {
			ast.Inspect(file, func(n ast.Node) bool { visit(n); return true })
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// literal is the text of a string literal, or empty.
func literal(n ast.Node) (text string) {
	if lit, ok := n.(*ast.BasicLit); ok {
		text, _ = strconv.Unquote(lit.Value)
	}
	return text
}

// lastName is the name that an expression ends in, or empty.
func lastName(n ast.Node) string {
	switch n := n.(type) {
	case *ast.Ident:
		return n.Name
	case *ast.SelectorExpr:
		return n.Sel.Name
	}
	return ""
}

// firewallPhrases lists the phrases that a flag can be made of.
func firewallPhrases(t *testing.T) (phrases []string) {
	add := func(n ast.Node, mustBeFixed bool) {
		if _, built := n.(*ast.BinaryExpr); built && mustBeFixed {
			t.Errorf("a flag's phrase is put together, after %q, so it cannot be translated", phrases[len(phrases)-1])
		} else if literal(n) != "" {
			phrases = append(phrases, literal(n))
		}
	}
	inspect(t, "../security/firewall", func(n ast.Node) {
		switch n := n.(type) {
		case *ast.CallExpr:
			if name := lastName(n.Fun); name == "Flag" || name == "FlagWord" {
				add(n.Args[1], true)
			}
		case *ast.FuncDecl:
			if n.Name.Name == "verb" {
				ast.Inspect(n.Body, func(n ast.Node) bool { add(n, false); return true })
			}
		case *ast.CompositeLit:
			fields := map[string]ast.Node{}
			for _, element := range n.Elts {
				if pair, ok := element.(*ast.KeyValueExpr); ok {
					fields[lastName(pair.Key)] = pair.Value
				}
			}
			add(fields["Form"], true)
			add(fields["Action"], true)
			add(fields["what"], false)
			if fields["commands"] != nil && fields["blacklisted"] == nil {
				add(fields["text"], true)
			}
		}
	})
	return phrases
}

func TestEveryFlagHasEveryLanguage(t *testing.T) {
	slots := func(s string) []string {
		return slices.Sorted(slices.Values(regexp.MustCompile(`{\w*}?`).FindAllString(s, -1)))
	}
	phrases := firewallPhrases(t)
	for _, phrase := range phrases {
		for _, language := range settings.Languages {
			translated := flagPhrases()[phrase][locale(language)]
			if locale(language) != english && (translated == "" || !slices.Equal(slots(translated), slots(phrase))) {
				t.Errorf("in flags.yaml, %q is %q in %s", phrase, translated, language)
			}
		}
	}
	for phrase := range flagPhrases() {
		if !slices.Contains(phrases, phrase) {
			t.Errorf("the firewall no longer says %q", phrase)
		}
	}
}

func TestAFlagWithoutKnownPartsStaysInEnglish(t *testing.T) {
	for _, parts := range []call.Flag{{}, {Form: "does something new"}, {Form: "{action} {name}, {kind}", Action: "reads", Kind: "a new kind"}} {
		if got := locale("ja").flag(store.Terms{Flag: "It is old.", FlagParts: parts}); got != "It is old." {
			t.Errorf("%+v is worded %q", parts, got)
		}
	}
}

func TestEveryEventCauseRoleAndModeHasAName(t *testing.T) {
	for _, c := range []struct{ dir, typeName, kind string }{
		{"../audit", "Kind", eventNames}, {"../call", "Cause", causeNames}, {"../call", "Mode", modeNames}, {"../roles", "Role", roleNames},
	} {
		found := 0
		inspect(t, c.dir, func(n ast.Node) {
			if spec, ok := n.(*ast.ValueSpec); ok && lastName(spec.Type) == c.typeName && len(spec.Values) == 1 && literal(spec.Values[0]) != "" {
				value := literal(spec.Values[0])
				if found++; messages()[english]["name_"+c.kind+"_"+value] != value {
					t.Errorf("the locales lack name_%s_%s", c.kind, value)
				}
			}
		})
		if found < 3 {
			t.Errorf("only %d values of %s were found", found, c.typeName)
		}
	}
}

func TestEveryMessageThatTheCodeNamesExists(t *testing.T) {
	places := map[string]int{"say": 0, "tell": 0, "about": 0, "aboutWords": 0, "found": 0, "listOr": 0, "when": 1, "done": 1}
	inspect(t, ".", func(n ast.Node) {
		c, ok := n.(*ast.CallExpr)
		if !ok {
			return
		}
		if i, names := places[lastName(c.Fun)]; names && i < len(c.Args) && literal(c.Args[i]) != "" && messages()[english][literal(c.Args[i])] == "" {
			t.Errorf("the locales lack %s", literal(c.Args[i]))
		}
	})
}

func TestTheWordsThatALanguageTeachesAreUnderstood(t *testing.T) {
	words, err := reply.Load(nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, language := range settings.Languages {
		l := locale(language)
		for typed, want := range map[string]reply.Reply{
			l.word("allow").String():                           {Kind: call.AnswerAllow},
			l.word("deny", "4f2k").String():                    {Kind: call.AnswerDeny, Code: "4f2k"},
			l.word("always", l.word("hour").String()).String(): {Kind: call.AnswerAlways, For: time.Hour},
			l.word("session").String():                         {Kind: call.AnswerSession},
		} {
			if got, _ := words.Parse(typed); got != want {
				t.Errorf("%s: %q is read as %+v", language, typed, got)
			}
		}
		if reply.Length(l.word("hours").String()) != 8*time.Hour || reply.Length(l.word("days").String()) != 48*time.Hour {
			t.Errorf("%s: the lengths that /away teaches are not understood", language)
		}
		if pattern := nameOf(l, answerNames, call.AnswerPattern).String(); pattern == nameOf(l, causeNames, call.ByMode).String() ||
			!holds(l.say("button_pattern").String(), pattern) || !holds(l.say("grant_pattern").String(), pattern) {
			t.Errorf("%s has no one word of its own for a pattern", language)
		}
	}
}
