package call

import (
	"errors"
	"time"
)

// Outcome is where a request stands.
type Outcome string

// The outcomes.
const (
	Allow   Outcome = "allow"
	Deny    Outcome = "deny"
	Pending Outcome = "pending"
)

// Cause names the step that decided a request.
type Cause string

// The causes, in the pipeline's order.
const (
	ByRateLimit     Cause = "rate_limit"
	ByRole          Cause = "role"
	ByFirewall      Cause = "firewall"
	ByPause         Cause = "paused"
	ByRule          Cause = "rule"
	ByMode          Cause = "mode"
	ByGuardian      Cause = "guardian"
	ByGrant         Cause = "grant"
	ByCapacity      Cause = "capacity"
	ByHuman         Cause = "human"
	ByKeyboard      Cause = "keyboard"
	ByTimeout       Cause = "timeout"
	ByUndeliverable Cause = "undeliverable"
	ByCancelled     Cause = "cancelled"
)

// Decision is the gate's answer to an agent.
type Decision struct {
	ID        string    `json:"id"`
	Decision  Outcome   `json:"decision" enum:"allow,deny,pending"`
	By        Cause     `json:"by,omitempty" doc:"The step that decided; absent while pending."`
	Approver  Person    `json:"approver,omitempty" doc:"Who answered, or gave the grant."`
	Approvers []Person  `json:"approvers,omitempty" doc:"On an allow, everyone whose yes it rests on."`
	Reason    string    `json:"reason"`
	Answer    string    `json:"answer,omitempty" doc:"What a person answered to a question."`
	Options   []string  `json:"options,omitempty" doc:"The options that were chosen, if the question takes several. The answer joins them with commas."`
	Keyboard  bool      `json:"keyboard,omitzero" required:"false" doc:"While pending: the agent's own dialog may answer too."`
	Risk      Risk      `json:"risk,omitempty" doc:"The guardian's rating, if it gave one."`
	ExpiresAt time.Time `json:"expires_at,omitzero" required:"false" doc:"The deadline of a request that was put to a person."`

	// RetryAfter travels as the Retry-After header of a 429, and is otherwise zero.
	RetryAfter time.Duration `json:"-"`
}

// Allowed reports whether the agent may go ahead.
func (d Decision) Allowed() bool { return d.Decision == Allow }

// Result is an agent's word on how an allowed call went.
type Result struct {
	OK   bool   `json:"ok"`
	Text string `json:"text,omitempty" doc:"A few words for the approver. Secrets in it are masked."`
}

// ParseResult reads a Result from JSON.
func ParseResult(data []byte) (Result, error) {
	var given struct {
		OK   *bool  `json:"ok"`
		Text string `json:"text"`
	}
	if err := Decode(data, &given); err != nil {
		return Result{}, err
	}
	if given.OK == nil {
		return Result{}, errors.New(`"ok" is required: true or false`)
	}
	return Result{OK: *given.OK, Text: given.Text}, checkText("text", given.Text, MaxText)
}

// Screening is text bound for an agent.
type Screening struct {
	Text      string `json:"text"`
	Requester Person `json:"requester,omitempty" doc:"Who wrote the text."`
}

// Screened is the gate's answer to a Screening.
type Screened struct {
	Decision Outcome `json:"decision" enum:"allow,deny"`
	Text     string  `json:"text" doc:"The cleaned text to pass on; empty when denied."`
	Reason   string  `json:"reason"`

	// RetryAfter travels as the Retry-After header of a 429, and is otherwise zero.
	RetryAfter time.Duration `json:"-"`
}

// Profile is what an agent may know about itself.
type Profile struct {
	Name    string `json:"name"`
	Mode    Mode   `json:"mode"`
	Timeout int    `json:"timeout" doc:"Seconds that a request waits for a person."`
}
