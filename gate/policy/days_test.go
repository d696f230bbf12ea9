package policy_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
	"github.com/elfbot/elfbot/security/forge"
)

// A day replays one developer's calls inside the sandbox, with a courier, and gives each prompt its widest answer.
// Where only the disk or the forge could tell, it takes the case that asks. Grants and branches carry over from that developer's earlier days.
type day struct {
	t       *testing.T
	policy  *policy.Policy
	held    map[string][]policy.Grant // by tool, and for a session's grant by session too
	causes  map[string]int
	prompts int

	pushed    map[string]bool // the branches that it has pushed to
	branch    map[string]string
	changedCI bool
}

// judge reports whether the call asked.
func (d *day) judge(req call.Request) (a *policy.Assessment, asked bool) {
	a = d.policy.Assess("default", req)
	tool, shared := call.ToolOf(req).Name, policy.SharedTool(req)
	held := slices.Concat(d.held[tool], d.held[tool+req.Session], d.held["*"+shared], d.held["*"+shared+req.Session])
	ruling := a.Decide(inSandbox)
	if _, granted := a.Granted(inSandbox, held); granted || ruling.Outcome != call.Pending {
		return a, false
	}
	d.prompts++
	d.causes[cmp.Or(ruling.Rule, strings.Split(tool, "__")[0])]++
	if listing {
		d.t.Logf("%s %s: %.200q", ruling.Rule, tool, req.Subject())
	}
	switch offer := a.Offer(inSandbox, held); {
	case offer.Pattern.Kind != "" && shared != "":
		d.held["*"+shared] = append(d.held["*"+shared], offer.Pattern)
	case offer.Session.Pattern != "":
		d.held["*"+shared+req.Session] = append(d.held["*"+shared+req.Session], offer.Session)
	case offer.Session.Kind != "":
		d.held[tool+req.Session] = append(d.held[tool+req.Session], offer.Session)
	default:
		d.held[tool] = append(d.held[tool], cmp.Or(offer.Pattern, offer.Always))
	}
	return a, true
}

var (
	repoFromVariable = regexp.MustCompile(`^repos/[^/]*[\x00-\x1f][^/]*/(pulls|issues)`)
	unknownText      = regexp.MustCompile(`[\x00-\x08]+`)
)

func (d *day) play(req call.Request) {
	if req.Command() != "" {
		req.Sandbox, req.Courier = call.SandboxInside, true
	}
	a, _ := d.judge(req)
	if a.Firewall.Verdict == firewall.Block {
		return
	}
	d.changedCI = d.changedCI || a.Firewall.Workflow != ""
	for _, c := range a.Firewall.Effects.Commands {
		verb, rest := forge.GitVerb(append(slices.Clip(c.Words), ""))
		operands := slices.DeleteFunc(slices.Clone(rest), func(word string) bool { return word == "" || word[0] == '-' })
		if (verb == "checkout" || verb == "switch") && len(operands) > 0 && !slices.Contains(rest, "--") && !strings.Contains(operands[0], ".") {
			d.branch[req.Workspace] = operands[0]
		}
		if !c.Carried {
			continue
		}
		act, mustAsk := d.actOf(c, req, operands)
		if act.Command == "" && act.Pushes == nil {
			continue
		}
		act.Repos = []string{"github.com/entireio/cli"}
		asking := actRequest(act)
		asking.Workspace, asking.Home, asking.Session = req.Workspace, req.Home, req.Session
		if _, asked := d.judge(asking); mustAsk && !asked {
			d.t.Errorf("%q went unasked", c.Words)
		}
	}
}

// actOf is the act that a command would come to. A branch that is not plainly new counts as someone else's, and so do the commits of a first forced push.
func (d *day) actOf(c effect.Command, req call.Request, operands []string) (act call.Act, mustAsk bool) {
	switch name := forge.NameOf(c.Words); name {
	case forge.GitFetch:
		return call.Act{Command: "git fetch origin", Remote: "origin"}, false
	case forge.GitPush:
		branch := cmp.Or(d.branch[req.Workspace], "branch-of-"+req.Session)
		if len(operands) > 1 && operands[1] != "HEAD" && place.Known(operands[1]) {
			branch = operands[1][strings.IndexByte(operands[1], ':')+1:]
		}
		p := call.Push{Ref: "refs/heads/" + branch, Old: "a", New: "b", Default: branch == "main" || branch == "master", Familiar: d.pushed[branch]}
		p.Forced = slices.ContainsFunc(c.Words, func(word string) bool { return word == "-f" || strings.HasPrefix(word, "--force") })
		p.DropsOthers = p.Forced && !p.Familiar
		if slices.Contains(c.Words, "-u") && !p.Familiar && !p.Default && !p.Forced {
			p.Old = ""
		}
		if slices.Contains(c.Words, "--delete") {
			p.New = ""
		}
		if d.changedCI {
			p.Files.Lines = []string{"M .github/workflows/ci.yml"}
		}
		d.pushed[branch], d.changedCI = true, false
		return call.Act{Pushes: []call.Push{p}}, p.Default
	default:
		var words []string
		for _, word := range c.Words {
			words = append(words, unknownText.ReplaceAllString(repoFromVariable.ReplaceAllString(word, "repos/entireio/cli/$1"), "1"))
		}
		if _, err := forge.ReadGHAct(words, act); err != nil {
			d.causes["(refused, with no prompt)"]++
			if listing {
				d.t.Logf("refused %.100q: %v", words, err)
			}
			return act, false
		}
		return call.Act{Command: forge.Quote(words)}, name == "gh pr merge"
	}
}

// listing has every prompt listed.
var listing = os.Getenv("ELFBOT_TEST_LIST") != ""

func TestNineRealDaysInTenHaveAtMostTenPrompts(t *testing.T) {
	data, err := os.ReadFile("../../../shared/cases/real-days.jsonl")
	if err != nil {
		t.Skipf("the calls are not in the repository, and not at hand: %v", err)
	}
	rules := "rules:\n  allow:\n"
	for _, group := range policy.StarterRules() {
		rules += group.YAML("    ")
	}
	p, days, causes := load(t, rules), map[string][]call.Request{}, map[string]int{}
	for line := range bytes.Lines(data) {
		var c struct {
			call.Request `json:",inline"`
			Day          string `json:"day"`
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		c.Home = "/Users/dev"
		days[c.Day] = append(days[c.Day], c.Request)
	}
	var counts []int
	var d day
	var developer string
	var since time.Time
	for _, name := range slices.Sorted(maps.Keys(days)) {
		who, text, _ := strings.Cut(name, "/")
		date, _ := time.Parse(time.DateOnly, text)
		if who != developer || date.Sub(since) >= 30*24*time.Hour { // all of the grants are dropped once the first may have lapsed
			d, developer, since = day{t: t, policy: p, causes: causes, held: map[string][]policy.Grant{}, pushed: map[string]bool{}}, who, date
		}
		d.prompts, d.branch = 0, map[string]string{}
		for _, req := range days[name] {
			d.play(req)
		}
		if counts = append(counts, d.prompts); listing {
			t.Logf("%s: %d", name, d.prompts)
		}
	}
	slices.Sort(counts)
	t.Logf("prompts on each of %d days: %v; by cause: %s", len(counts), counts, fmt.Sprint(causes))
	if counts[(9*len(counts)+9)/10-1] > 10 {
		t.Error("want at most 10 prompts on nine days in ten")
	}
}
