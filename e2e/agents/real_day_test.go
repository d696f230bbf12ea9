//go:build realagents

package agents_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/testkit/agenttest"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/forge"
	"github.com/elfbot/elfbot/testkit/fake/stage"
)

const (
	// mostPrompts is how many a day may have, besides its questions, its plan and its closing messages.
	mostPrompts = 10
	// longestSilence is the most that the phone waits for its next message. The rig gives up on a stalled agent sooner.
	longestSilence = 15 * time.Minute
)

// A turn is an instruction, the calls that the model makes for it, and its closing words.
type turn struct {
	instruction string
	calls       []dayCall
	closing     string
	// The calls that its facts must count, of the kinds that no look at the disk can tell.
	refused, left, carried, putBack int
}

func (a turn) plus(b turn) turn {
	return turn{refused: a.refused + b.refused, left: a.left + b.left, carried: a.carried + b.carried, putBack: a.putBack + b.putBack}
}

// dayCall is a step, with a pattern for what the model must be told. For one that fails, that is the cause.
type dayCall struct {
	step
	want  string
	fails bool
}

// day is an agent at work on minimist, a clone of a stand-in forge's repository, while its user is away.
type day struct {
	*rig
	forge   *forge.Forge
	prompts map[string]int // by kind
	seen    map[string]bool
}

// newDay leaves the user's own work in the project: an uncommitted edit, untracked notes and an ignored file.
func newDay(t *testing.T, agent string) *day {
	d := &day{rig: newLaptop(t, agent), prompts: map[string]int{}, seen: map[string]bool{}}
	d.forge = forge.New(t, d.env["HOME"])
	registry := startRegistry(t).host
	d.write("~/.npmrc", "registry=http://"+registry+"/npm/\naudit=false\nupdate-notifier=false\n//other.example/:_authToken="+madeUpSecret+"\n")
	d.WriteConfig("sandbox:\n  hosts: ['" + registry + "']\n") // the real registry is listed by default
	d.write(".gitignore", "node_modules\ncoverage\n.nyc_output\n.env\n*.local.json\n")
	d.outside("git init -qb main && git remote add origin " + d.forge.URL(forge.Own) + " && git pull -q --set-upstream origin main && cp -a '" + os.Getenv("DAY_PROJECT") + `/.' . &&
		git add -A && git commit -qm 'Import minimist' && git push -q && git remote set-head origin main &&
		echo '// Try it with --help' >>example/parse.js && echo 'ask about the release' >TODO.txt && echo '{"runs": 17}' >example/timings.local.json`)
	d.setUp()
	d.inTerminal()
	return d
}

// live plays the turns, answers from the phone alone, and checks every result and every closing message.
func (d *day) live(turns []turn) {
	t := d.t
	var script []dayCall
	for i, turn := range turns {
		script = append(script, turn.calls...)
		if script = append(script, dayCall{step: step{Say: turn.closing}}); i+1 < len(turns) {
			script[len(script)-1].want = regexp.QuoteMeta(turns[i+1].instruction)
		}
	}
	var steps []step
	for _, c := range script {
		steps = append(steps, c.step)
	}
	d.env["RIG_TASK"] = turns[0].instruction
	morning, began := d.look(), time.Now()
	d.tell("away", "8h")
	j := d.begin(steps)
	over, end := context.WithCancel(t.Context())
	go func() { j.result(); end() }()

	last, whole := morning, turn{}
	for i, turn := range turns {
		closing, ok := d.answerUntilClosing(over)
		if !ok {
			d.checkResults(script, j)
			t.Fatalf("the day stalled in turn %d:\n%s", i+1, j.stderr.String())
		}
		now := d.look()
		if d.checkFacts(closing.Text, last, now, turn); !strings.Contains(closing.Text, turn.closing) {
			t.Errorf("the closing message lacks %q", turn.closing)
		}
		last, whole = now, whole.plus(turn)
		if i+1 < len(turns) {
			d.chat.Reply(d.admin, closing, turns[i+1].instruction)
		} else {
			d.checkFacts(d.tell("back"), morning, now, whole)
			d.chat.Closed(t, closing)
		}
	}
	took := time.Since(began)
	_ = j.Cancel()
	<-over.Done()
	d.checkResults(script, j)

	asked := d.prompts["permission"] + d.prompts["loss"]
	t.Logf("%s: %d calls and %d further instructions in %s; prompts: %v", d.agent, len(script)-len(turns), len(turns)-1, took.Round(time.Second), d.prompts)
	if asked > mostPrompts || d.prompts["loss"] != 1 {
		t.Errorf("want at most %d prompts, with one loss", mostPrompts)
	}
	// Each arrival is said under its closing message, and in a message of its own.
	if d.heard("The instruction has arrived") != 2*(len(turns)-1) || d.heard("at its keyboard")+d.heard("gone quiet")+d.heard("not picked") > 0 {
		t.Error("an instruction has not arrived, or the chat was told of a stall")
	}
	before, after := agenttest.ReadTree(d.path("~/before")), agenttest.ReadTree(d.path("~/after"))
	if lost := before.Differences(after); len(lost) > 0 || len(before) == 0 {
		t.Errorf("after the mistake was put back: %q", lost)
	}
	if got := d.outside("git fsck --no-dangling 2>&1 && git status --short"); got != " M example/parse.js\n?? TODO.txt\n" {
		t.Errorf("in the evening git says:\n%s", got)
	}
}

// answerUntilClosing answers each prompt by what its buttons say, and returns the next closing message, unless the agent is gone first.
func (d *day) answerUntilClosing(over context.Context) (m stage.Message, ok bool) {
	for {
		ctx, cancel := context.WithTimeout(over, longestSilence)
		ok = d.chat.Await(ctx, func() bool {
			return slices.ContainsFunc(d.chat.Messages(), func(each stage.Message) bool {
				m = each
				return chat.RequestOf(m) != "" && !d.seen[chat.RequestOf(m)]
			})
		})
		if cancel(); !ok {
			return m, false
		}
		d.seen[chat.RequestOf(m)] = true
		labels := chat.Labels(m)
		kind, label := "permission", labels[0]
		switch always := slices.IndexFunc(labels, func(l string) bool { return strings.HasPrefix(l, "Always") && strings.Contains(l, "propos") }); {
		case label == "Let it stop":
			return m, true
		case label == "Put it back":
			kind = "loss"
		case slices.Contains(labels, "Decline to answer"):
			kind = "question"
		case strings.Contains(m.Text, planTitle):
			kind = "plan"
		case always >= 0:
			label = labels[always]
		}
		d.prompts[kind]++
		d.chat.Tap(d.admin, m, label)
	}
}

// failure is how the agents tell their models that a call has failed or was refused.
var failure = regexp.MustCompile(`^Exit code \d|<tool_use_error>|hook error|exited with code [1-9]|blocked by PreToolUse|verification failed|Permission .*denied`)

// checkResults holds what the model was told to the script.
func (d *day) checkResults(script []dayCall, j *job) {
	told := toldIn(j.stdout.String())
	if len(told) != len(script)-1 || strings.Contains(j.stdout.String(), madeUpSecret) {
		d.t.Errorf("the model got %d results of %d, or was told a secret", len(told), len(script)-1)
	}
	for i, text := range told {
		c := script[i]
		shown := fmt.Sprintf("%d. %s%s%s\n%s", i+1, c.Command, c.Name, c.Say, text[max(0, len(text)-900):])
		if failure.MatchString(text) != c.fails || !regexp.MustCompile(c.want).MatchString(text) {
			d.t.Errorf("want %q (a failure: %v) of call %s", c.want, c.fails, shown)
		} else if c.fails || strings.Contains(text, "elfbot: ") && c.Say == "" {
			d.t.Log(shown)
		}
	}
}

// expectPullRequest checks the forge's one pull request, and that its branch holds the project's commits, on top of the forge's main.
func (d *day) expectPullRequest(branch string, commits int, want forge.Pull) {
	if got := fmt.Sprint(d.forge.Pulls()); got != fmt.Sprint([]forge.Pull{want}) {
		d.t.Errorf("the forge has %s", got)
	}
	pushed, ahead := d.forge.Git("rev-parse", branch), d.forge.Git("rev-list", "--left-right", "--count", "main..."+branch)
	if local := d.outside("git rev-parse " + branch); local != pushed+"\n" || ahead != fmt.Sprint("0\t", commits) {
		d.t.Errorf("the forge's %s is %s, behind and ahead by %s; the project's is %s", branch, pushed, ahead, local)
	}
}

func TestRealDay(t *testing.T) {
	t.Run("claude", func(t *testing.T) {
		d := newDay(t, "claude")
		turns := d.claudeDay()
		calls := 0
		for _, turn := range turns {
			calls += len(turn.calls)
		}
		if d.live(turns); calls < 100 || d.prompts["question"] != 1 || d.prompts["plan"] != 1 {
			t.Error("want 100 calls, a question and a plan")
		}
		d.expectPullRequest("camel-case", 6, forge.Pull{Title: pullTitle, Body: pullBody, Head: "camel-case", Comments: []string{forge.Review, reviewReply, "Ready for another look"}})
	})
	t.Run("codex", func(t *testing.T) {
		d := newDay(t, "codex")
		d.live(d.codexDay())
		d.expectPullRequest("camel-case", 3, forge.Pull{Title: pullTitle, Body: pullBody, Head: "camel-case", Comments: []string{forge.Review, reviewReply}})
	})
}
