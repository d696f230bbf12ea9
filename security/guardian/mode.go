package guardian

import "github.com/elfbot/elfbot/call"

// Mode says which calls the guardian reviews and what its ratings lead to.
type Mode string

// The modes, as ELFBOT_GUARDIAN spells them. The zero Mode acts as Off.
const (
	Off     Mode = "off"
	Monitor Mode = "monitor"
	Ask     Mode = "ask"
	Guard   Mode = "guard"
	Strict  Mode = "strict"
)

// Rating is the model's rating. The zero Rating means that it gave none.
type Rating struct {
	Risk   call.Risk
	Reason string // one line, masked; still the model's own words
	// Objected means that the model or its provider refused the input. Risk is then high.
	Objected bool
}

// Action is what the gate does about a rating.
type Action int

// The actions.
const (
	Proceed Action = iota
	NeedPerson
	Block
)

func (m Mode) on() bool { return m != Off && m != "" }

// Reviews reports whether calls of that tool go to the model.
func (m Mode) Reviews(tool call.Tool) bool { return m == Strict || m.on() && !tool.Safe() }

// Judge returns the action and the risk in effect. A firewall flag counts as
// at least high, whatever the model said and even if it said nothing.
func (m Mode) Judge(v Rating, flagged bool) (Action, call.Risk) {
	if !m.on() {
		return Proceed, ""
	}
	risk := v.Risk
	if flagged && !risk.AtLeast(call.RiskHigh) {
		risk = call.RiskHigh
	}
	switch {
	case m == Guard && v.Objected && !flagged: // filters also refuse harmless calls
		return NeedPerson, risk
	case m == Ask && risk == call.RiskCritical,
		m == Guard && risk.AtLeast(call.RiskHigh),
		m == Strict && (risk == "" || risk.AtLeast(call.RiskMedium)):
		return Block, risk
	case m == Ask && (risk == "" || risk == call.RiskHigh):
		return NeedPerson, risk
	}
	return Proceed, risk
}

// Cacheable reports whether v is a real rating that lets a call go on.
func (m Mode) Cacheable(v Rating) bool {
	action, risk := m.Judge(v, false)
	return action == Proceed && risk != "" && !risk.AtLeast(call.RiskHigh)
}

// BlocksText reports whether screened text is refused. Text has no person to
// go to, so Ask treats it as Guard does.
func (m Mode) BlocksText(v Rating) bool {
	if m == Ask {
		m = Guard
	}
	action, _ := m.Judge(v, false)
	return action != Proceed
}
