package gate_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
)

// This test plays random histories against the gate, and checks every allow that
// reaches the agent against a small model of who may allow what. The model shares no code with the gate.

var histories = flag.Int("histories", 24, "how many seeded histories the model test plays")

const (
	stepsInHistory = 150
	modelTimeout   = time.Second
	cy             = call.Person("telegram:5")
)

var (
	everyone = []call.Person{ada, bo, cy, member}
	files    = []string{"a", "b"}
)

// modelCall is a command on one file, for a requester or for nobody.
type modelCall struct {
	file      string
	requester call.Person
}

func (c modelCall) request() call.Request {
	return from(c.requester, in("s", bash("sed -i s/x/y/ "+c.file+".txt")))
}

// modelRule is what elfbot.yaml says of one file's command.
type modelRule string

const (
	noRule      modelRule = "nothing"
	denied      modelRule = "a deny rule"
	deniedPath  modelRule = "a denied path"
	needsTwo    modelRule = "a quorum"
	needsAdmins modelRule = "admins only"
)

// asked is one request, as the model knows it.
type asked struct {
	modelCall
	id, key string
	step    int
	yeses   []call.Person // who said yes to it, or gave a late yes that could pass to it
	rode    *consent      // the late yes that allowed it
}

// consent is an Always or a late yes.
type consent struct {
	on    *asked
	giver call.Person
	late  bool
}

type model struct {
	*world
	rand    *rand.Rand
	step    int
	history []string

	rules    map[string]modelRule
	roles    map[call.Person]roles.Role
	paused   bool
	requests []*asked
	consents []*consent
	lastNo   map[modelCall]int // the step of the latest no that counted
	seen     map[string]int    // how often each kind of allow was checked
}

func TestNoHistoryReleasesAnAllowThatTheModelForbids(t *testing.T) {
	var mu sync.Mutex
	seen := map[string]int{}
	t.Run("seed", func(t *testing.T) {
		for seed := range *histories {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				run(t, options{Agent: settings.Changes{"timeout": modelTimeout.String()}}, func(_ *testing.T, w *world) {
					m := &model{
						world: w, rand: rand.New(rand.NewPCG(uint64(seed), 0)), rules: map[string]modelRule{}, lastNo: map[modelCall]int{}, seen: map[string]int{},
						roles: map[call.Person]roles.Role{ada: roles.Admin, bo: roles.Admin, cy: roles.Guest, member: roles.Member},
					}
					m.play()
					mu.Lock()
					defer mu.Unlock()
					for kind, n := range m.seen {
						seen[kind] += n
					}
				})
			})
		}
	})
	for _, kind := range []string{"an answer", "a quorum", "always", "a late yes", "a retry"} {
		if seen[kind] == 0 && !t.Failed() {
			t.Errorf("no history was allowed by %s: %v", kind, seen)
		}
	}
}

func (m *model) play() {
	moves := slices.Concat(
		slices.Repeat([]func(){m.ask}, 8), slices.Repeat([]func(){m.answer}, 10), slices.Repeat([]func(){m.lapse, m.retry}, 3),
		slices.Repeat([]func(){m.agree, m.read, m.reload}, 3), []func(){m.changeRole, m.pause, m.revoke, m.restart},
	)
	for m.step = 1; m.step <= stepsInHistory; m.step++ {
		pick(m, moves...)()
		pass(time.Millisecond)
	}
}

func pick[T any](m *model, from ...T) T { return from[m.rand.IntN(len(from))] }

func (m *model) log(format string, args ...any) {
	m.history = append(m.history, fmt.Sprintf("%d: ", m.step)+fmt.Sprintf(format, args...))
}

func (m *model) fail(format string, args ...any) {
	m.T.Helper()
	m.T.Fatalf("%s, with %v and %v, after:\n%s", fmt.Sprintf(format, args...), m.rules, m.roles, strings.Join(m.history[max(0, len(m.history)-25):], "\n"))
}

// recent is one of the last few requests; nil before the first.
func (m *model) recent() *asked {
	if len(m.requests) == 0 {
		return nil
	}
	return pick(m, m.requests[max(0, len(m.requests)-4):]...)
}

func (m *model) ask() {
	m.submit(modelCall{pick(m, "a", "a", "a", "b"), pick(m, "", "", "", member)}, fmt.Sprint("key", m.step))
}

func (m *model) retry() {
	if r := m.recent(); r != nil {
		m.submit(r.modelCall, r.key)
	}
}

func (m *model) submit(c modelCall, key string) {
	d, err := m.Try(c.request(), key)
	m.Check(err)
	m.log("ask %v with %s: %s %s", c, key, d.ID, spell(d))
	i := slices.IndexFunc(m.requests, func(r *asked) bool { return r.id == d.ID })
	if i >= 0 {
		m.released(m.requests[i], d, "a retry")
		return
	}
	r := &asked{modelCall: c, id: d.ID, key: key, step: m.step}
	if d.Allowed() || d.Decision == call.Pending {
		m.requests = append(m.requests, r)
	}
	m.released(r, d, "")
}

// read fetches the decision of a request that waited, as an agent that comes back for it does.
func (m *model) read() {
	if r := m.recent(); r != nil {
		if d, err := m.Gate.Wait(m.T.Context(), m.Caller, r.id, 0); err == nil && d.By == call.ByHuman {
			m.log("read %s: %s", r.id, spell(d))
			m.released(r, d, "")
		}
	}
}

func (m *model) answer() {
	m.say(m.recent(), pick(m, ada, ada, bo, bo, cy, member), pick(m, call.AnswerAllow, call.AnswerAllow, call.AnswerAllow, call.AnswerAlways, call.AnswerDeny))
}

// agree has two people say yes to one request, which chance would seldom do.
func (m *model) agree() {
	r := m.recent()
	m.say(r, ada, call.AnswerAllow)
	m.say(r, pick(m, everyone...), call.AnswerAllow)
}

func (m *model) say(r *asked, who call.Person, kind call.Answer) {
	if r == nil {
		return
	}
	before, err := m.DB.Request(m.T.Context(), r.id)
	if err != nil {
		return // it needed no person
	}
	open := before.Open() && time.Now().Before(before.ExpiresAt)
	after, err := m.Gate.Answer(m.T.Context(), gate.Answer{Request: r.id, From: who, Kind: kind, Pointed: true})
	m.log("%s says %s to %s: %s, %v", who, kind, r.id, spell(after.Decision()), err)
	lapsed := !open && (before.Open() || before.End.By == call.ByTimeout)
	switch {
	case kind == call.AnswerDeny && m.roles[who] == roles.Admin && (open || lapsed):
		m.lastNo[r.modelCall] = m.step
	case kind == call.AnswerDeny:
	case open:
		r.yeses = append(r.yeses, who)
		if kind == call.AnswerAlways && err == nil {
			m.consents = append(m.consents, &consent{on: r, giver: who})
		}
		m.released(r, after.Decision(), "")
		plain := m.refusal(r.modelCall) == "" && m.rules[r.file] != needsTwo && before.Terms.Panel.Quorum <= 1
		if plain && kind == call.AnswerAllow && m.roles[who] == roles.Admin && !after.Decision().Allowed() {
			m.fail("an admin's yes to %s did nothing", r.id)
		}
	case lapsed && m.lastNo[r.modelCall] < r.step:
		m.consents = append(m.consents, &consent{on: r, giver: who, late: true})
		for _, again := range m.requests {
			if again.modelCall == r.modelCall {
				again.yeses = append(again.yeses, who)
			}
		}
	}
}

func (m *model) lapse() {
	m.log("time passes")
	pass(modelTimeout)
}

func (m *model) reload() {
	m.rules[pick(m, files...)] = pick(m, noRule, noRule, noRule, denied, deniedPath, needsTwo, needsTwo, needsAdmins)
	m.log("the rules become %v", m.rules)
	m.SetRules(m.yaml())
	if pick(m, true, false) { // else the reload was another replica's
		m.Check(m.Gate.RulesChanged(m.T.Context()))
	}
}

func (m *model) yaml() string {
	lists := map[modelRule][]string{}
	for _, file := range slices.Sorted(maps.Keys(m.rules)) {
		rule := "Bash(sed * " + file + ".txt)"
		switch kind := m.rules[file]; kind {
		case denied:
			lists[denied] = append(lists[denied], rule)
		case deniedPath:
			lists[deniedPath] = append(lists[deniedPath], file+".txt")
		case needsTwo:
			lists[needsTwo] = append(lists[needsTwo], "{rule: "+rule+", quorum: 2}")
		case needsAdmins:
			lists[needsTwo] = append(lists[needsTwo], "{rule: "+rule+", approvers: admins}")
		case noRule:
		}
	}
	list := func(kind modelRule) string { return strings.Join(lists[kind], ", ") }
	return fmt.Sprintf("rules: {deny: [%s], ask: [%s]}\nfirewall: {deny: [%s]}\n", list(denied), list(needsTwo), list(deniedPath))
}

func (m *model) changeRole() {
	who, role := pick(m, everyone[1:]...), pick(m, roles.Admin, roles.Admin, roles.Member, roles.Member, roles.Guest)
	m.log("%s becomes %s", who, role)
	m.Must(m.Admin.SetRole(m.T.Context(), ada, who, role))
	if !role.AtLeast(m.roles[who]) {
		m.consents = slices.DeleteFunc(m.consents, func(c *consent) bool { return c.giver == who })
	}
	m.roles[who] = role
}

// pause throws the switch, makes one move, and lifts it.
func (m *model) pause() {
	m.log("a pause")
	m.paused = true
	m.Check(m.Admin.SetPaused(m.T.Context(), ada, true))
	m.consents = slices.DeleteFunc(m.consents, func(c *consent) bool { return c.late })
	pick(m, m.ask, m.retry, m.read)()
	m.paused = false
	m.Check(m.Admin.SetPaused(m.T.Context(), ada, false))
}

func (m *model) revoke() {
	m.log("every grant is revoked")
	m.Check(revokeAll(m.world))
	m.consents = nil
}

func (m *model) restart() {
	m.log("a restart")
	m.Stop()
	m.world = m.Another()
	m.SetRules(m.yaml())
}

// refusal is why no yes can allow the call now; empty if one can.
func (m *model) refusal(c modelCall) string {
	switch rule := m.rules[c.file]; {
	case m.paused:
		return "a pause"
	case rule == denied || rule == deniedPath:
		return string(rule)
	case c.requester != "" && m.roles[c.requester] == roles.Guest:
		return "a guest's request"
	}
	return ""
}

// enough reports whether these people's yeses allow the call now.
func (m *model) enough(c modelCall, people ...call.Person) bool {
	counted := map[call.Person]bool{}
	for _, who := range people {
		own, rule := who == c.requester, m.rules[c.file]
		if rule == needsTwo && own {
			continue
		}
		if m.roles[who] == roles.Admin || m.roles[who] == roles.Member && own && rule != needsAdmins {
			counted[who] = true
		}
	}
	return len(counted) >= 2 || len(counted) == 1 && m.rules[c.file] != needsTwo
}

// released fails the test if the decision is an allow that nothing in the model accounts for.
func (m *model) released(r *asked, d call.Decision, through string) {
	m.T.Helper()
	if !d.Allowed() {
		return
	}
	if why := m.refusal(r.modelCall); why != "" {
		m.fail("%s was allowed despite %s", r.id, why)
	}
	kind := m.account(r, d)
	if kind == "" {
		m.fail("%s was allowed by %s, with no yes that still holds", r.id, d.By)
	}
	m.seen[kind]++
	m.seen[through]++
}

// account names the kind of yes that allows the request, and uses up a late one.
func (m *model) account(r *asked, d call.Decision) string {
	holds := func(c *consent) bool {
		unruled := m.rules[r.file] == "" || m.rules[r.file] == noRule
		return c.on.modelCall == r.modelCall && m.enough(r.modelCall, c.giver) && (c.late && m.lastNo[r.modelCall] < c.on.step || !c.late && unruled)
	}
	switch {
	case d.By == call.ByHuman && !m.enough(r.modelCall, r.yeses...), d.By != call.ByHuman && d.By != call.ByGrant:
		return ""
	case d.By == call.ByHuman && m.rules[r.file] == needsTwo:
		return "a quorum"
	case d.By == call.ByHuman:
		return "an answer"
	case r.rode != nil && holds(r.rode):
		return "a late yes"
	}
	for i, c := range m.consents {
		switch {
		case !holds(c) || c.giver != d.Approver || c.late != strings.Contains(d.Reason, "(allow)"):
		case c.late:
			r.rode, m.consents = c, slices.Delete(m.consents, i, i+1)
			return "a late yes"
		default:
			return "always"
		}
	}
	return ""
}
