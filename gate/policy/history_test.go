package policy_test

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/roles"
)

func ended(outcome call.Outcome, by call.Cause, texts ...string) (events []audit.Event) {
	for _, text := range texts {
		req := request(text)
		events = append(events, audit.Event{Agent: "default", Detail: audit.Detail{
			Decision: outcome, By: by, Call: &req, Mode: call.ModeDefault, Tool: req.Tool, Summary: req.Subject(),
		}})
	}
	return events
}

func thrice(texts ...string) []audit.Event {
	return ended(call.Allow, call.ByHuman, slices.Repeat(texts, 3)...)
}

func log(parts ...[]audit.Event) iter.Seq2[audit.Event, error] {
	return func(yield func(audit.Event, error) bool) {
		for _, e := range slices.Concat(parts...) {
			if !yield(e, nil) {
				return
			}
		}
	}
}

func suggest(t *testing.T, p *policy.Policy, parts ...[]audit.Event) string {
	t.Helper()
	all, err := p.Suggest(log(parts...), 3)
	var out strings.Builder
	err = errors.Join(err, policy.PrintSuggestions(&out, all))
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestSuggestionsAreNarrowAndCanBePasted(t *testing.T) {
	approved := slices.Concat(ended(call.Allow, call.ByHuman, "pytest a", "pytest b", "pytest c", "pytest"),
		thrice("python build.py", "Edit> src/ui/a.ts", "mcp__github__get_issue> 1", `sort 'a: b' -o '#c'`))
	got := suggest(t, load(t, ""), approved)
	want := `# Read each rule, then merge those that you want into elfbot.yaml.
rules:
  allow:
    - "Bash(pytest *)" # would have saved 4 prompts
    - "Bash(python build.py)" # would have saved 3 prompts
    - "Bash(sort 'a: b' -o '#c')" # would have saved 3 prompts
    - "Edit(src/ui/**)" # would have saved 3 prompts
    - "mcp__github__get_issue" # would have saved 3 prompts
# The sandboxed mode would have saved 13 prompts, if all of them work inside the sandbox that ` + "`elfbot install AGENT --sandbox`" + ` sets up.
# The workspace mode would have saved 6 prompts.
# The acceptEdits mode would have saved 3 prompts.
`
	if got != want {
		t.Fatalf("got\n%s", got)
	}
	replayed, err := load(t, got).Replay(log(approved), nil)
	spared := 0
	for _, count := range replayed.Changes {
		spared += count
	}
	if err != nil || spared != len(approved) {
		t.Errorf("the pasted rules spare %d of %d prompts: %v", spared, len(approved), err)
	}
}

func TestNothingIsSuggestedOnDoubtfulEvidence(t *testing.T) {
	members := thrice("make test")
	for i := range members {
		members[i].Role = roles.Member
	}
	p := load(t, "rules: {ask: [Bash(cargo *)], allow: [Bash(go test *)]}")
	for name, events := range map[string][]audit.Event{
		"too few":                   ended(call.Allow, call.ByHuman, "npm test", "npm test"),
		"once denied":               append(thrice("npm test"), ended(call.Deny, call.ByHuman, "npm test -- -u; ls")...),
		"flagged":                   thrice("git push --force"),
		"an interpreter":            ended(call.Allow, call.ByHuman, "python a.py", "python b.py", "python c.py"),
		"a bare shell":              thrice("bash", "mcp__term__run_command> a", "Agent> a"),
		"an act on another machine": thrice("git push", "gh pr create", "mcp__github__create_issue> a"),
		"a wildcard":                thrice("python *.py", "mcp__a__*> a", "Edit> */a"),
		"a masked secret":           thrice("curl -u [masked] example.com"),
		"a terminal's escapes":      thrice("sort '\x1b[2J'"),
		"under an ask rule":         thrice("cargo test"),
		"allowed already":           thrice("go test ./..."),
		"members' calls":            members,
		"allowed without a say":     ended(call.Allow, call.ByGrant, "npm test", "npm test", "npm test"),
	} {
		if got := suggest(t, p, events); !strings.HasPrefix(got, "# Nothing") {
			t.Errorf("%s: got\n%s", name, got)
		}
	}
}

func TestASuggestionStaysWithTheAgentThatEarnedIt(t *testing.T) {
	other := ended(call.Allow, call.ByMode, "Read> a")
	other[0].Agent = "ci"
	p := load(t, suggest(t, load(t, ""), thrice("npm test"), other))
	for agent, want := range map[string]string{"default": "allow", "ci": "ask"} {
		if got := brief(p.Assess(agent, request("npm test")).Decide(policy.Facts{Mode: call.ModeDefault})); got != want {
			t.Errorf("%s: got %s", agent, got)
		}
	}
}

func TestReplayLeadsWithWhatAPersonDenied(t *testing.T) {
	p := load(t, "rules: {allow: [Bash(npm *)], deny: [Bash(make *)], ask: [Read(a)]}\nfirewall: {except: [.env.test]}")
	replayed, err := p.Replay(log(
		thrice("npm test"), ended(call.Allow, call.ByHuman, "make", "go vet", "ls"), ended(call.Allow, call.ByMode, "Read> a", "Read> b"),
		ended(call.Deny, call.ByFirewall, "Read> .env.test", "Read> .env"), ended(call.Deny, call.ByPause, "npm ci"), ended(call.Deny, call.ByHuman, "npm i '\x1b'"),
	), map[string]call.Mode{"default": call.ModeWorkspace})
	var out strings.Builder
	err = errors.Join(err, replayed.Print(&out))
	if err != nil {
		t.Fatal(err)
	}
	want := `Denied by a person, and would now be allowed:
     1  Bash: npm i '\x1b'  (agent default; Bash(npm *))

Refused, and would now be allowed:
     1  Read: .env.test  (agent default; workspace mode)

Needed a person, and would now be allowed:
     3  Bash: npm test  (agent default; Bash(npm *))
     1  Bash: ls  (agent default; workspace mode)

Would now be refused:
     1  Bash: make  (agent default; Bash(make *))

Allowed, and would now be put to a person:
     1  Read: a  (agent default; Read(a))

8 of 11 requests would change.
`
	if out.String() != want {
		t.Errorf("got\n%s", &out)
	}
}

func TestALogThatCannotBeReadGivesNoAdvice(t *testing.T) {
	lost := errors.New("connection lost")
	broken := func(yield func(audit.Event, error) bool) { yield(audit.Event{}, lost) }
	_, suggestErr := load(t, "").Suggest(broken, 1)
	_, replayErr := load(t, "").Replay(broken, nil)
	if !errors.Is(suggestErr, lost) || !errors.Is(replayErr, lost) {
		t.Errorf("got %v and %v", suggestErr, replayErr)
	}
}

func TestRulesAreSuggestedPartByPart(t *testing.T) {
	got := suggest(t, load(t, ""), ended(call.Allow, call.ByHuman, "npm test | tail -40", "npm test a | tail -20", "npm test; go vet", "npm test | tail"))
	if !strings.Contains(got, `"Bash(npm test *)" # would have saved 3`) || !strings.Contains(got, `"Bash(tail *)"`) || strings.Contains(got, "go vet") {
		t.Errorf("got\n%s", got)
	}
}

// BenchmarkSuggest shows linear cost: each size has ten times the distinct answers, half of them denials.
func BenchmarkSuggest(b *testing.B) {
	p := load(b, "")
	for _, size := range []int{300, 3000, 30_000} {
		var events []audit.Event
		for i := range size / 2 {
			events = append(events, ended(call.Allow, call.ByHuman, fmt.Sprintf("python a%d.py", i))[0], ended(call.Deny, call.ByHuman, fmt.Sprintf("python b%d.py", i))[0])
		}
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				if all, err := p.Suggest(log(events), 1); err != nil || len(all) != size/2 {
					b.Fatal(len(all), err)
				}
			}
		})
	}
}

// BenchmarkPlainCall is the policy's share of the commonest decision.
func BenchmarkPlainCall(b *testing.B) {
	p := load(b, "")
	for _, text := range []string{"Read> src/a.go", "git status", "npm test"} {
		b.Run(text, func(b *testing.B) {
			req := request(text)
			b.ReportAllocs()
			for b.Loop() {
				p.Assess("default", req).Decide(policy.Facts{Mode: call.ModeRiskyOnly})
			}
		})
	}
}
