package policy

import (
	"cmp"
	"context"
	"slices"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/firewall"
)

// InForce is the rules that a call must pass: the accepted elfbot.yaml, and a changed one while that waits
// to be accepted. So what a change tightens applies at once, and what it loosens does not. It is immutable.
type InForce struct {
	policies    []*Policy
	changes     settings.Changes // what the waiting file would do to the default agent
	fingerprint string
}

// Alone puts an accepted policy in force.
func (p *Policy) Alone() *InForce {
	return &InForce{policies: []*Policy{p}, fingerprint: p.fingerprint()}
}

// With puts an accepted policy in force beside a changed file, which also makes these changes to the default agent.
func (p *Policy) With(waiting *Policy, changes settings.Changes) *InForce {
	rules := p.Alone()
	rules.policies, rules.changes = append(rules.policies, waiting), changes
	if other := waiting.fingerprint(); other != rules.fingerprint {
		rules.fingerprint = other + rules.fingerprint
	}
	return rules
}

// Accepted is the policy without any change that waits.
func (f *InForce) Accepted() *Policy { return f.policies[0] }

// Paths lists the Paths of every policy.
func (f *InForce) Paths() (paths []string) {
	for _, p := range f.policies {
		paths = append(paths, p.Paths()...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Fingerprint changes when the rules may ask something else of a person's yes.
func (f *InForce) Fingerprint() string { return f.fingerprint + "." }

// DefaultAgent applies to the default agent's settings whatever the waiting file tightens.
func (f *InForce) DefaultAgent(agent settings.Agent) settings.Agent {
	if len(f.changes) == 0 {
		return agent
	}
	wanted, _ := agent.With(f.changes) // each value was checked as the file was read
	return agent.TightenedBy(wanted)
}

// Joint is one call's assessments by all the policies in force. It gives the strictest of their answers.
type Joint struct {
	Tool     call.Tool
	Firewall firewall.Result
	Code     firewall.ProjectCode // the same under every policy
	AskRule  string
	all      []*Assessment
}

// Assess is AssessContext for a caller who stays.
func (f *InForce) Assess(agent string, req call.Request) *Joint {
	j, _ := f.AssessContext(context.Background(), agent, req)
	return j
}

// AssessContext has each policy assess a cleaned request. Its only error is the context's.
func (f *InForce) AssessContext(ctx context.Context, agent string, req call.Request) (*Joint, error) {
	j := &Joint{}
	for i, p := range f.policies {
		a, err := p.AssessContext(ctx, agent, req)
		if err != nil {
			return nil, err
		}
		if i == 0 || j.Firewall.Verdict == firewall.Pass && a.Firewall.Verdict == firewall.Flag || a.Firewall.Verdict == firewall.Block {
			j.Firewall = a.Firewall
		}
		j.Tool, j.Code, j.AskRule, j.all = a.Tool, a.Code, cmp.Or(j.AskRule, a.AskRule), append(j.all, a)
	}
	return j, nil
}

// Digest is the SHA-256 of what always binds in the call.
func (j *Joint) Digest() string { return j.all[0].Digest() }

// Mode is the mode in which the call is judged.
func (j *Joint) Mode(given call.Mode) call.Mode {
	for _, a := range j.all {
		given = a.Mode(given)
	}
	return given
}

// Decide gives the strictest ruling.
func (j *Joint) Decide(f Facts) Ruling {
	strictest := j.all[0].Decide(f)
	for _, a := range j.all[1:] {
		if r := a.Decide(f); r.strictness() > strictest.strictness() {
			strictest = r
		}
	}
	return strictest
}

func (r Ruling) strictness() int {
	switch {
	case r.Outcome == call.Allow:
		return 0
	case r.Outcome == call.Pending && r.Grantable:
		return 1
	case r.Outcome == call.Pending:
		return 2
	}
	return 3
}

// Panel is those who may answer under every policy.
func (j *Joint) Panel(base roles.Panel) roles.Panel {
	panel := j.all[0].Panel(base)
	for _, a := range j.all[1:] {
		panel = panel.And(a.Panel(base))
	}
	return panel
}

// asking lists the assessments that do not allow the call by themselves.
func (j *Joint) asking(f Facts) []*Assessment {
	return slices.DeleteFunc(slices.Clone(j.all), func(a *Assessment) bool { return a.Decide(f).Outcome == call.Allow })
}

// Offer lists the grants that would cover the call under every policy.
func (j *Joint) Offer(f Facts, held []Grant) (offer Offer) {
	for i, a := range j.asking(f) {
		own := a.Offer(f, held)
		if i == 0 {
			offer = own
		}
		offer = Offer{Always: ifSame(offer.Always, own.Always), Session: ifSame(offer.Session, own.Session), Pattern: ifSame(offer.Pattern, own.Pattern)}
	}
	return offer
}

func ifSame(a, b Grant) Grant {
	if a != b {
		return Grant{}
	}
	return a
}

// Granted lists the indexes of the held grants that cover the call under every policy. It is nil if they do not.
func (j *Joint) Granted(f Facts, held []Grant) (used []int) {
	for _, a := range j.asking(f) {
		own, covered := a.Granted(f, held)
		if !covered {
			return nil
		}
		for _, i := range own {
			if !slices.Contains(used, i) {
				used = append(used, i)
			}
		}
	}
	return used
}
