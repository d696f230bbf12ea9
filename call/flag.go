package call

import "strings"

// Flag is why the firewall flagged a call, in parts, so that each language can word it. Form, Action and Kind are fixed
// English phrases, by which channels/locales/flags.yaml finds their translations.
type Flag struct {
	Form   string `json:"form"`             // completes "It ...", and may hold {action}, {name} and {kind}
	Action string `json:"action,omitempty"` // what the call does to a path
	Name   string `json:"name,omitempty"`   // a path or a word from the call
	Kind   string `json:"kind,omitempty"`   // what the path is
}

// Filled is the form with the other parts in their places.
func (f Flag) Filled() string {
	return strings.NewReplacer("{action}", f.Action, "{name}", f.Name, "{kind}", f.Kind).Replace(f.Form)
}

// English is the flag as a sentence, for the log, the API and the agent.
func (f Flag) English() string { return "It " + f.Filled() + "." }
