package store

import (
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
)

// Request is a call that was put to a person. Calls decided without one are
// recorded in the audit log alone.
type Request struct {
	ID        string
	Code      string // short, for typing; unique among open requests
	Agent     string
	Channel   call.Chat    // where it counts toward the cap; no thread
	Call      call.Request // with its secrets masked
	Terms     Terms
	Votes     []call.Person // who has agreed, under a quorum
	CreatedAt time.Time
	ExpiresAt time.Time
	End       End // zero while the request is open
	Rev       int // rises whenever its prompts need redrawing
}

// Open reports whether nothing has decided the request yet.
func (r Request) Open() bool { return r.End.Decision == "" }

// Decision is what the agent is told.
func (r Request) Decision() call.Decision {
	d := call.Decision{
		ID: r.ID, Decision: r.End.Decision, By: r.End.By, Approver: r.End.Approver, Approvers: r.Approvers(),
		Reason: r.End.Reason, Risk: r.Terms.Risk, ExpiresAt: r.ExpiresAt,
	}
	if r.Open() {
		d.Decision, d.Keyboard = call.Pending, r.Terms.Keyboard
	}
	return d
}

// Told is the ending of a notice, which is stored as a request that needs no answer.
const Told call.Outcome = "told"

// IsNotice reports whether the request only tells people something.
func (r Request) IsNotice() bool { return r.End.Decision == Told }

// Lapsed reports whether the request ended only because the wait for it did.
func (e End) Lapsed() bool { return e.By == call.ByTimeout || e.GaveUp }

// OffersLateYes reports whether the request has lapsed, and a yes would still let the same call through once.
func (r Request) OffersLateYes() bool {
	return r.End.Lapsed() && r.Terms.Exact != "" && r.End.Late == "" && r.End.LateNoBy == "" && !r.End.RanAnyway
}

// HoldsLateYes reports whether a late yes to the request is waiting to be used.
func (r Request) HoldsLateYes(now time.Time) bool {
	return r.End.Late == call.AnswerAllow && r.HoldsGrant(now)
}

// HoldsGrant reports whether the grant that was given on the request is still in force.
func (r Request) HoldsGrant(now time.Time) bool {
	return r.End.GrantEnd.At.IsZero() && r.End.GrantUntil.After(now)
}

// IsOwn reports whether elfbot itself asks or tells, and no agent.
func (r Request) IsOwn() bool { return r.Agent == "" }

// Approvers lists everyone whose yes allowed the request.
func (r Request) Approvers() []call.Person {
	switch {
	case r.End.Decision != call.Allow || r.End.Approver == "":
		return nil
	case len(r.Votes) > 0:
		return r.Votes
	}
	return []call.Person{r.End.Approver}
}

// End is how a request was decided.
type End struct {
	Decision   call.Outcome `json:"decision"`
	By         call.Cause   `json:"by"`
	Approver   call.Person  `json:"approver,omitempty"`
	Answer     call.Answer  `json:"answer,omitempty"`
	Reason     string       `json:"reason,omitempty"` // or a question's answer, with its secrets masked
	Sealed     []byte       `json:"sealed,omitempty"` // the reason as typed, if it differs; only the agent's token opens it
	Grant      string       `json:"grant,omitempty"`  // the id of the lasting grant that the answer gave
	GrantUntil time.Time    `json:"grant_until,omitzero"`
	Rule       string       `json:"rule,omitempty"`     // that refused it, if one was added while it waited
	GivenOn    string       `json:"given_on,omitempty"` // the lapsed request whose late yes answered this one
	GaveUp     bool         `json:"gave_up,omitzero"`   // the courier withdrew it because the command stopped waiting
	At         time.Time    `json:"at"`

	Chosen []Chosen `json:"chosen,omitempty"` // of a question that takes several options; Reason joins them

	// Words that came beside a question's option, masked and sealed as Reason is.
	Remark       string `json:"remark,omitempty"`
	SealedRemark []byte `json:"sealed_remark,omitempty"`

	// What happened after the end.
	Late      call.Answer  `json:"late,omitempty"` // allow after a late yes, and deny once a no has voided it
	LateBy    call.Person  `json:"late_by,omitempty"`
	RanAnyway bool         `json:"ran_anyway,omitzero"`  // a yes at the keyboard crossed the denial
	LateNoBy  call.Person  `json:"late_no_by,omitempty"` // refused it after the deadline, before any late yes
	Result    *call.Result `json:"result,omitempty"`     // the agent's word, cut to one line
	GrantEnd  GrantEnd     `json:"grant_end,omitzero"`
}

// Chosen is one of the options that answer a question.
type Chosen struct {
	Shown  string `json:"shown"`
	Sealed []byte `json:"sealed,omitempty"` // as the agent wrote it, if that differs
}

// Ticks is the options that one person has tapped and not sent. Each person has their own, so that two cannot make an answer that neither meant.
type Ticks struct {
	By      call.Person `json:"by"`
	Options []int       `json:"options"` // from 1, in order
	LastTap string      `json:"last_tap"`
}

// GrantEnd is how the grant or late yes given on a request ended before its time. It is zero until then.
type GrantEnd struct {
	At     time.Time   `json:"at"`
	UsedBy string      `json:"used_by,omitempty"` // the request that used a late yes up
	By     call.Person `json:"by,omitempty"`      // who revoked it, if a person did
	Why    string      `json:"why,omitempty"`     // in English; empty for a plain revocation
}

// Terms is why a person is needed and what they may answer. Once the request is made, they can only tighten.
type Terms struct {
	Basis string `json:"basis,omitempty"` // names the rules and settings that they follow from

	Mode  call.Mode   `json:"mode"`
	Role  roles.Role  `json:"role,omitempty"` // the requester's; empty if there is none
	Panel roles.Panel `json:"panel"`

	AskRule    string    `json:"ask_rule,omitempty"`  // the ask rule that matched, as written
	FlagRule   string    `json:"flag_rule,omitempty"` // the firewall's rule, if it flagged the call
	Flag       string    `json:"flag,omitempty"`      // the flag, in plain English words
	FlagParts  call.Flag `json:"flag_parts,omitzero"` // the same, for other languages to word
	Risk       call.Risk `json:"risk,omitempty"`
	RiskReason string    `json:"risk_reason,omitempty"`
	Unreviewed bool      `json:"unreviewed,omitzero"` // the guardian is on and gave no rating
	Masked     bool      `json:"masked,omitzero"`     // the call held a secret

	// For a call that leaves the sandbox: the code that it may run and that the sandbox can write, and whether nobody looked for more.
	Runs          string `json:"runs,omitempty"`
	RunsUnchecked bool   `json:"runs_unchecked,omitzero"`

	Digest  string `json:"digest,omitempty"`  // what "always" would bind; empty if it is not offered
	Session bool   `json:"session,omitzero"`  // "session" is offered
	File    string `json:"file,omitempty"`    // the one CI workflow that "session" would cover; empty for the whole tool
	Pattern string `json:"pattern,omitempty"` // the pattern offered, such as "pytest *"
	Project string `json:"project,omitempty"` // where the pattern would hold; empty if only in the session

	Exact    string          `json:"exact,omitempty"`   // what a late yes would bind; empty if none is taken
	Keyboard bool            `json:"keyboard,omitzero"` // the agent's own dialog may answer too
	Question bool            `json:"question,omitzero"` // a yes carries the answer as its reason
	Notice   call.NoticeKind `json:"notice,omitempty"`
	Proposal Proposal        `json:"proposal,omitempty"` // empty for an agent's request

	AgentKey []byte   `json:"agent_key,omitempty"` // the public key to which an approver's reason is sealed
	Options  [][]byte `json:"options,omitempty"`   // a question's options, each sealed to that key if people see it otherwise
	Ticks    []Ticks  `json:"ticks,omitempty"`     // the one part that changes as people answer
}

// TickedBy lists the options that a person has tapped and not sent.
func (t Terms) TickedBy(who call.Person) []int {
	for _, ticks := range t.Ticks {
		if ticks.By == who {
			return ticks.Options
		}
	}
	return nil
}

// Proposal names a kind of request that elfbot itself puts to the admins.
type Proposal string

// The kinds of proposal.
const (
	ProposeRules  Proposal = "rules"  // accept a changed elfbot.yaml; its call's input has the "difference"
	ProposeMember Proposal = "member" // make its call's requester a member; the input has the "agent" and "tool" that were refused
)

// TakesInstruction reports whether the request is a closing message whose agent waits for a reply.
func (t Terms) TakesInstruction() bool { return t.Question && t.Notice != "" }

// ByButtonOnly reports whether no typed word answers the request. A stray yes must not give a stranger a role.
func (t Terms) ByButtonOnly() bool { return t.Proposal == ProposeMember }

// Offers reports whether the prompt has this answer.
func (t Terms) Offers(answer call.Answer) bool {
	switch answer {
	case call.AnswerAllow, call.AnswerDeny:
		return true
	case call.AnswerAlways:
		return t.Digest != ""
	case call.AnswerSession:
		return t.Session
	case call.AnswerPattern:
		return t.Pattern != ""
	}
	return false
}

// Purpose says which of a request's messages a Delivery is. The numbers are stored.
type Purpose int

// The first two are prompts. The others are short messages that point at the first.
const (
	First Purpose = iota
	Escalation
	CallAdmins // the request's own people have not answered
	Reminder   // a long wait is about to end
	RanAnyway  // the call ran, though it was denied
	Arrival    // whether an instruction has reached its agent
)

// IsPrompt reports whether the message shows the whole request.
func (p Purpose) IsPrompt() bool { return p <= Escalation }

// FollowsEnd reports whether the message is posted after its request has ended.
func (p Purpose) FollowsEnd() bool { return p >= RanAnyway }

// Delivery is where one of a request's messages goes, and what it shows.
type Delivery struct {
	Request  string
	Purpose  Purpose
	Chat     call.Chat // where it should go; once posted, where it is
	Message  string    // the platform's id; empty until posted
	PostedAt time.Time // by the platform's clock
	Shown    int       // the request's Rev that the message shows
}

// Grant lets later calls through without a person.
type Grant struct {
	ID        string      `json:"id"`
	Kind      call.Answer `json:"kind" enum:"always,session,pattern,allow" doc:"allow is a late yes, for one use."`
	Agent     string      `json:"agent"`
	Channel   string      `json:"channel"`
	Requester call.Person `json:"requester,omitempty"`
	Tool      string      `json:"tool"`
	Session   string      `json:"session,omitempty" doc:"Empty for a grant that outlasts its session."`
	Digest    string      `json:"-"` // empty unless Kind is always
	Covers    string      `json:"covers,omitempty" doc:"The call cut to one line, or the pattern. Empty for a whole tool."`
	Giver     call.Person `json:"giver"`
	ExpiresAt time.Time   `json:"expires_at"`
	Leaving   bool        `json:"leaving,omitzero" required:"false" doc:"It was given for leaving the agent's sandbox."`
	Project   string      `json:"project,omitempty" doc:"Where a pattern holds."`
	Request   string      `json:"request,omitempty" doc:"The request that it was given on."`
}

// Chat is the channel in which the grant holds.
func (g Grant) Chat() (chat call.Chat) {
	_ = chat.UnmarshalText([]byte(g.Channel)) // which never fails
	return chat
}

// OneUse reports whether the grant is a late yes, which the call that it covers uses up.
func (g Grant) OneUse() bool { return g.Kind == call.AnswerAllow }

// Member is someone with a role.
type Member struct {
	Person call.Person `json:"person"`
	Role   roles.Role  `json:"role"`
	Mapped bool        `json:"mapped,omitzero" required:"false" doc:"The role follows a Discord server role."`
}

// DefaultAgent is the agent that the settings describe.
const DefaultAgent = "default"

// AgentSettings gives the embedded settings their field name.
type AgentSettings = settings.Agent

// Agent is the holder of an agent token.
type Agent struct {
	Name string `json:"name"`
	AgentSettings
	Paused        bool   `json:"paused" doc:"Its calls are denied until it is resumed."`
	TokenHash     string `json:"-"`
	WebhookSecret string `json:"-"` // kept as it is, since signing needs it
}

// Limit is a token bucket: Rate tokens in each Per, and at most Burst saved up.
type Limit struct {
	Rate  int
	Per   time.Duration
	Burst int
}
