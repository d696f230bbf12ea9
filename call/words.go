package call

import (
	"fmt"
	"slices"
	"strings"
)

// OneOf finds the choice that s spells, ignoring case and surrounding space.
func OneOf[T ~string](s string, choices ...T) (T, error) {
	names := make([]string, len(choices))
	for i, choice := range choices {
		if strings.EqualFold(strings.TrimSpace(s), string(choice)) {
			return choice, nil
		}
		names[i] = string(choice)
	}
	return "", fmt.Errorf("%.40q is not one of %s", s, strings.Join(names, ", "))
}

// Mode says which calls go ahead without a person.
type Mode string

// The modes.
const (
	ModePlan        Mode = "plan"
	ModeDefault     Mode = "default"
	ModeAcceptEdits Mode = "acceptEdits"
	ModeWorkspace   Mode = "workspace"
	ModeSandboxed   Mode = "sandboxed"
	ModeRiskyOnly   Mode = "riskyOnly"
	ModeBypass      Mode = "bypassPermissions"
)

// Modes runs from strict to loose.
var Modes = []Mode{ModePlan, ModeDefault, ModeAcceptEdits, ModeWorkspace, ModeSandboxed, ModeRiskyOnly, ModeBypass}

// ParseMode reads a mode's name.
func ParseMode(s string) (Mode, error) { return OneOf(s, Modes...) }

// AtLeast reports whether m is as loose as other, or looser.
func (m Mode) AtLeast(other Mode) bool { return slices.Index(Modes, m) >= slices.Index(Modes, other) }

// Sandbox says where a call would run. Empty means that the caller does not say.
type Sandbox string

// The two sides of an agent's sandbox.
const (
	SandboxInside  Sandbox = "inside"
	SandboxLeaving Sandbox = "leaving"
)

// Risk is the guardian's rating. Empty means that there is no rating, which is not RiskNone.
type Risk string

// The ratings.
const (
	RiskNone     Risk = "none"
	RiskLow      Risk = "low"
	RiskMedium   Risk = "medium"
	RiskHigh     Risk = "high"
	RiskCritical Risk = "critical"
)

// Risks runs from harmless to worst.
var Risks = []Risk{RiskNone, RiskLow, RiskMedium, RiskHigh, RiskCritical}

// AtLeast reports whether r is as bad as other, or worse.
func (r Risk) AtLeast(other Risk) bool { return slices.Index(Risks, r) >= slices.Index(Risks, other) }

// Answer is what a person says to a prompt.
type Answer string

// The answers.
const (
	AnswerAllow   Answer = "allow"   // this call, once
	AnswerDeny    Answer = "deny"    // refused
	AnswerAlways  Answer = "always"  // this call again, for a time
	AnswerSession Answer = "session" // this tool, until the session ends
	AnswerPattern Answer = "pattern" // the pattern that the prompt offered, throughout the project, for a time
)

// ParseAnswer reads an answer's name. The words that people type are in gate/reply.
func ParseAnswer(s string) (Answer, error) {
	return OneOf(s, AnswerAllow, AnswerDeny, AnswerAlways, AnswerSession, AnswerPattern)
}
