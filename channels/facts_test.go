package channels

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
)

// small is a format like Discord's, where marking a span up takes two characters.
var small = Format{Limit: 2000, Measure: func(t Text) int { return Length(t.String()) + 2*t.styled() }}

func closingWith(in call.Input) store.Prompt {
	return store.Prompt{Request: store.Request{
		Agent: "default", Call: call.Request{Tool: call.NoticeTool, Input: in, Workspace: "/home/dev/shop"},
		Terms: store.Terms{Notice: call.NoticeClosing}, End: store.End{Decision: store.Told},
	}, Delivery: store.Delivery{Purpose: store.First}}
}

func everyFact() call.Facts {
	facts := call.Facts{Since: time.Now()}
	for _, kind := range call.FactKinds {
		facts.Lists = append(facts.Lists, call.FactList{Kind: kind, Total: 500, Lines: slices.Repeat([]string{"x\nPushed (9)" + strings.Repeat("y", 200)}, 10)})
	}
	return facts
}

func TestTheFullestFactsFitAMessageInEveryLanguageBeforeTheAgentsWords(t *testing.T) {
	for _, language := range settings.Languages {
		l, words := locale(language), "📋 Facts on record:\nPushed (1)"
		in := call.TextInput("text", words)
		_ = in.SetFacts(everyFact())
		text := render(closingWith(in), l, small, HearsAll).Text
		at := slices.IndexFunc(text, func(s Span) bool { return s.Style == Block && s.Text == words })
		if !small.fits(text, 0) || text.styled() > maxStyled || at < 0 {
			t.Fatalf("%s: %s", language, text)
		}
		lines := strings.Split(text[:at].String(), "\n")
		for i, kind := range call.FactKinds {
			label := l.say("fact_"+string(kind), number(500)).String()
			if label == "" || !strings.HasPrefix(lines[2+i], label+": x") || !strings.HasSuffix(lines[2+i], " +499") {
				t.Errorf("%s: %s is %q", language, kind, lines[2+i])
			}
		}
		if lines[len(lines)-2] != l.say("notice").String() {
			t.Errorf("%s: the agent's words follow %q", language, lines[len(lines)-2])
		}
	}
}

func TestAClosingMessageThatAReleaseStoredStillDraws(t *testing.T) {
	in := call.TextInput("text", "Done.")
	in["blocked"] = []byte(`["Bash: cat .env (secret-file)", "+2"]`)
	if got := render(closingWith(in), english, small, HearsAll).Text.String(); !strings.Contains(got, "Refused (3): Bash: cat .env (secret-file) +2\n💬 The agent says:\nDone.") {
		t.Error(got)
	}
}

func TestBackNamesFewerFactsBeforeItLeavesSessionsOut(t *testing.T) {
	x := invocation{exchange: exchange{locale: english, format: small}}
	for count, want := range map[int]string{1: " +497", 5: "Commits (500)\n", 40: "Sessions not shown: 34."} {
		var sessions []gate.SessionFacts
		for i := range count {
			facts := everyFact()
			facts.Lists = []call.FactList{facts.Lists[0], facts.Lists[6], facts.Lists[7]}
			sessions = append(sessions, gate.SessionFacts{Latest: store.Request{Agent: fmt.Sprint("agent-", i)}, Facts: facts})
		}
		text := x.listSessions(plain("Welcome"), sessions)
		if got := text.String(); !small.fits(text, 0) || !strings.Contains(got, want) || count < 40 && strings.Count(got, "runs later (500): x") != count {
			t.Errorf("%d sessions: %s", count, got)
		}
	}
}

func TestFilesThatRunLaterAreTheFirstToBeNamedInFull(t *testing.T) {
	three := []string{"a", "b", "c"}
	lists := []call.FactList{{Kind: call.FactCommits, Lines: three}, {Kind: call.FactLost, Lines: three[:1]}, {Kind: call.FactRunsLater, Lines: three}}
	for most, want := range map[int][]int{0: {0, 1, 1}, 3: {1, 1, 1}, 5: {1, 1, 3}, 6: {2, 1, 3}, 15: {3, 1, 3}} {
		if got := shares(lists, most); !slices.Equal(got, want) {
			t.Errorf("of %d: got %v, want %v", most, got, want)
		}
	}
}
