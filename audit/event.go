// Package audit defines the log's events, their hash chain and their export formats.
package audit

import (
	"cmp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
)

// Kind names what happened.
type Kind string

// The kinds of event.
const (
	PermissionRequested Kind = "permission_requested"
	PermissionGranted   Kind = "permission_granted"
	PermissionDenied    Kind = "permission_denied"
	PermissionTimeout   Kind = "permission_timeout"
	RateLimited         Kind = "rate_limited"
	FirewallBlock       Kind = "firewall_block"
	CommandBlocked      Kind = "command_blocked"
	GuardianReview      Kind = "guardian_review"
	InjectionDetected   Kind = "injection_detected"
	PromptReview        Kind = "prompt_review"
	VoteCast            Kind = "vote_cast"
	AnswerRefused       Kind = "answer_refused"
	Escalated           Kind = "request_escalated"
	UserCreated         Kind = "user_created"
	RoleChanged         Kind = "role_changed"
	UserDeleted         Kind = "user_deleted"
	ActionRefused       Kind = "action_refused"
	GrantCreated        Kind = "grant_created"
	GrantRevoked        Kind = "grant_revoked"
	LateYesUsed         Kind = "late_yes_used"
	SessionEnded        Kind = "session_ended"
	AgentCreated        Kind = "agent_created"
	AgentChanged        Kind = "agent_changed"
	AgentRemoved        Kind = "agent_removed"
	TokenRotated        Kind = "token_rotated"
	GatePaused          Kind = "gate_paused"
	GateResumed         Kind = "gate_resumed"
	ChatPaired          Kind = "chat_paired"
	ChatMoved           Kind = "chat_moved"
	PairingOffered      Kind = "pairing_offered"
	SignInOffered       Kind = "sign_in_offered"
	SignedIn            Kind = "signed_in"
	SignedOut           Kind = "signed_out"
	AgentPaused         Kind = "agent_paused"
	AgentResumed        Kind = "agent_resumed"
	AwayStarted         Kind = "away_started"
	AwayEnded           Kind = "away_ended"
	NoticeSent          Kind = "notice_sent"
	InstructionGiven    Kind = "instruction_given"
	WaitEnded           Kind = "wait_ended"
	KeyboardCrossed     Kind = "keyboard_crossed"
	WebhookFailed       Kind = "webhook_failed"
	RulesReloaded       Kind = "rules_reloaded"
	RulesRefused        Kind = "rules_refused"
	ResultReported      Kind = "result_reported"
	ChangesReported     Kind = "changes_reported"
	Restored            Kind = "database_restored"
	Pruned              Kind = "audit_pruned"
)

// Kinds lists them all.
var Kinds = []Kind{
	PermissionRequested, PermissionGranted, PermissionDenied, PermissionTimeout, RateLimited, FirewallBlock, CommandBlocked,
	GuardianReview, InjectionDetected, PromptReview, VoteCast, AnswerRefused, Escalated, UserCreated,
	RoleChanged, UserDeleted, ActionRefused, GrantCreated, GrantRevoked, LateYesUsed, SessionEnded, AgentCreated,
	AgentChanged, AgentRemoved, TokenRotated, GatePaused, GateResumed, ChatPaired, ChatMoved,
	PairingOffered, SignInOffered, SignedIn, SignedOut, AgentPaused, AgentResumed, RulesReloaded, RulesRefused,
	AwayStarted, AwayEnded, NoticeSent, InstructionGiven, WaitEnded, KeyboardCrossed,
	WebhookFailed, ResultReported, ChangesReported, Restored, Pruned,
}

// Severity ranks events for alerting.
type Severity string

// The severities.
const (
	Info     Severity = "info"
	Warn     Severity = "warn"
	Critical Severity = "critical"
)

// Severities lists them all.
var Severities = []Severity{Info, Warn, Critical}

// Event is one row of the log. Its texts have had their secrets masked.
type Event struct {
	Seq      int64     `json:"seq" doc:"Position in the log, from 1."`
	Time     time.Time `json:"time"`
	Event    Kind      `json:"event"`
	Severity Severity  `json:"severity" enum:"info,warn,critical"`
	Request  string    `json:"request,omitempty"`
	Agent    string    `json:"agent,omitempty"`
	Detail
	// Names is no part of the row, or of its hash.
	Names map[call.Person]string `json:"names,omitempty" doc:"What the platforms now call the event's people. Only the ids are in the log."`
	Hash  string                 `json:"hash" doc:"SHA-256 over this row and the hash of the one before."`
}

// Detail is the part of an event that differs by kind.
type Detail struct {
	// Decision is set on exactly one event of each request: the one that ended it.
	Decision  call.Outcome    `json:"decision,omitempty"`
	By        call.Cause      `json:"by,omitempty"`
	Approver  call.Person     `json:"approver,omitempty"`
	Approvers []call.Person   `json:"approvers,omitempty" doc:"On an allow, everyone whose yes it rests on."`
	Result    *call.Result    `json:"result,omitempty" doc:"On result_reported, the agent's word on how the call went."`
	Answer    call.Answer     `json:"answer,omitempty"`
	Reason    string          `json:"reason,omitempty"`
	Risk      call.Risk       `json:"risk,omitempty"`
	Rule      string          `json:"rule,omitempty" doc:"The firewall rule or configured rule that applied."`
	Tool      string          `json:"tool,omitempty"`
	Summary   string          `json:"summary,omitempty" doc:"The call, cut to one line."`
	Requester call.Person     `json:"requester,omitempty"`
	Channel   string          `json:"channel,omitempty"`
	Session   string          `json:"session,omitempty"`
	Code      string          `json:"code,omitempty" doc:"The short code on the request's prompt."`
	Why       call.Cause      `json:"why,omitempty" doc:"On permission_requested, the step that needed a person: rule, firewall, guardian, role or mode."`
	Notice    call.NoticeKind `json:"notice,omitempty" doc:"On notice_sent, the kind of notice."`
	Sandbox   call.Sandbox    `json:"sandbox,omitempty" doc:"Whether the call runs inside the agent's sandbox, or leaves it."`

	// On changes_reported, what a checkpoint saw, and in which project.
	Changes   *call.Changes `json:"changes,omitempty" doc:"On changes_reported, the hook's word on what a call or an undo changed."`
	Workspace string        `json:"workspace,omitempty" doc:"On changes_reported, the project's root."`

	// On the event that ends a request, what its approvers were warned of, and the approvals that it rests on.
	Warnings Warnings `json:"warnings,omitzero" required:"false"`
	GivenOn  []string `json:"given_on,omitempty" doc:"The requests on which the grants or the late yes that allowed this one were given."`

	// On the event that ends a request, what a replay needs.
	Call *call.Request `json:"call,omitempty" doc:"The whole call, with its secrets masked."`
	Mode call.Mode     `json:"mode,omitempty" doc:"The mode in force."`

	Actor  call.Person `json:"actor,omitempty" doc:"Who made a change."`
	Person call.Person `json:"person,omitempty" doc:"Whom a change concerns."`
	Role   roles.Role  `json:"role,omitempty" doc:"The new role, or the requester's."`
	Grant  string      `json:"grant,omitempty"`
	UsedBy string      `json:"used_by,omitempty" doc:"On late_yes_used, the open request that the yes answered."`
	Count  int         `json:"count,omitzero" required:"false" doc:"How many like events this row stands for."`
	Anchor string      `json:"anchor,omitempty" doc:"On audit_pruned, SEQ:HASH of the last row dropped."`
}

// Warnings is what a prompt said against a call.
type Warnings struct {
	FlagRule   string `json:"flag_rule,omitempty"`
	Flag       string `json:"flag,omitempty" doc:"The firewall's flag, in words."`
	AskRule    string `json:"ask_rule,omitempty"`
	RiskReason string `json:"risk_reason,omitempty" doc:"The guardian's words."`
	Unreviewed bool   `json:"unreviewed,omitzero" required:"false" doc:"The guardian was on, and gave no rating."`
	Masked     bool   `json:"masked,omitzero" required:"false" doc:"The call held a secret."`
}

// LineBreak stands for one in a text that is cut to one line. A space would make a second command read as part of a comment.
const LineBreak = " ⏎ "

// Summarize folds white space, and cuts the text to one short line.
func Summarize(s string) string {
	const most = 200
	var line strings.Builder
	count, gap := 0, ""
	for _, c := range strings.TrimSpace(s) {
		switch {
		case c == '\n' || c == '\r':
			gap = LineBreak
			continue
		case unicode.IsSpace(c):
			gap = cmp.Or(gap, " ")
			continue
		case c == 0:
			c = '\uFFFD' // Postgres holds no NUL in text
		}
		count += 1 + utf8.RuneCountInString(gap)
		if count > most {
			return line.String() + "…"
		}
		line.WriteString(gap)
		line.WriteRune(c)
		gap = ""
	}
	return line.String()
}

// Subject is what the event's call does: whole if the event holds the call, and otherwise its summary. For a grant, it is what that covers.
func (e Event) Subject() string {
	if e.Call != nil {
		return e.Call.Subject()
	}
	if e.Summary == "" && (e.Event == GrantCreated || e.Event == GrantRevoked) {
		return WholeTool(e.Tool)
	}
	return e.Summary
}

// People lists everyone whom the event names. Some may be empty, or come twice.
func (e Event) People() []call.Person {
	return append([]call.Person{e.Requester, e.Approver, e.Actor, e.Person}, e.Approvers...)
}

// SessionName is the event's session. Older rows hold it only in their call.
func (e Event) SessionName() string {
	if e.Call != nil {
		return e.Call.Session
	}
	return e.Session
}

// Change is the event for something that an admin did.
func Change(kind Kind, severity Severity, actor call.Person, detail Detail) Event {
	detail.Actor = actor
	return Event{Event: kind, Severity: severity, Detail: detail}
}

// AsDecision is what the agent is told of an event that ends its request.
func (e Event) AsDecision() call.Decision {
	return call.Decision{ID: e.Request, Decision: e.Decision, By: e.By, Approver: e.Approver, Approvers: e.Approvers, Reason: e.Reason, Risk: e.Risk}
}
