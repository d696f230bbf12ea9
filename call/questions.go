package call

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
)

// The tools that address a person, and do nothing themselves.
const (
	QuestionTool = "Question" // "question", and perhaps "options" and "multiple"
	PlanTool     = "Plan"     // "plan"
	NoticeTool   = "Notice"   // "text"; made by the gate, never asked
)

// SeveralField is true in the input of a question that takes several options.
const SeveralField = "multiple"

const (
	maxOptions = 10
	maxOption  = 1 << 10
	// MaxText is the limit on a question or a notice.
	MaxText = 64 << 10
)

// Context says whose question or notice it is, as the same fields of a Request do.
type Context struct {
	Workspace string `json:"workspace,omitempty"`
	Session   string `json:"session,omitempty"`
	Requester Person `json:"requester,omitempty"`
	Chat      string `json:"chat,omitempty"`
	Origin    Origin `json:"origin,omitzero" required:"false"`
}

func (c Context) request(tool string, input Input) Request {
	return Request{Tool: tool, Input: input, Workspace: c.Workspace, Session: c.Session, Requester: c.Requester, Chat: c.Chat, Origin: c.Origin}
}

// Question is something that an agent wants a person to answer, by an option or in their own words.
type Question struct {
	Question string   `json:"question"`
	Options  []string `json:"options,omitempty" doc:"At most 10."`
	Multiple bool     `json:"multiple,omitzero" required:"false" doc:"Several options may be chosen."`
	Timeout  int      `json:"timeout,omitzero" required:"false" doc:"Seconds to wait. It can only shorten the agent's timeout."`
	Context
}

// Request is the question as the gate takes it.
func (q Question) Request() Request {
	r := q.request(QuestionTool, TextInput("question", q.Question))
	if len(q.Options) > 0 {
		r.Input["options"], _ = json.Marshal(q.Options) // if this fails, Clean says that the options are no list
	}
	if q.Multiple {
		r.Input[SeveralField] = []byte("true")
	}
	r.Timeout = q.Timeout
	return r
}

// IsQuestion reports whether the request is answered with text, and not with a yes.
func (r Request) IsQuestion() bool { return ToolOf(r).Name == QuestionTool }

// Options lists the answers that a question offers.
func (r Request) Options() (options []string) {
	if r.IsQuestion() {
		_ = json.Unmarshal(r.Input["options"], &options)
	}
	return options
}

// TakesSeveral reports whether a question may be answered by more than one of its options.
func (r Request) TakesSeveral() bool { return r.Input[SeveralField].Kind() == 't' && r.IsQuestion() }

// OptionsSpelt lists the options, from 1, that the text spells out: one, or where the
// question takes several, any number with commas or line ends between them. It is nil for any other text.
func (r Request) OptionsSpelt(text string) (chosen []int) {
	options := r.Options()
	if n := optionSpelt(options, text); n > 0 {
		return []int{n}
	} else if !r.TakesSeveral() {
		return nil
	}
	for part := range strings.FieldsFuncSeq(text, func(c rune) bool { return strings.ContainsRune(",，、\n", c) }) {
		n := optionSpelt(options, part)
		if n == 0 {
			return nil
		}
		chosen = append(chosen, n)
	}
	return chosen
}

// optionSpelt is the one option, from 1, that the text spells out. It is zero if none does, or several do.
func optionSpelt(options []string, text string) (n int) {
	for i, option := range options {
		if strings.TrimSpace(option) != strings.TrimSpace(text) {
			continue
		}
		if n != 0 {
			return 0
		}
		n = i + 1
	}
	return n
}

func (r Request) checkQuestion() error {
	question, options := r.Input.Text("question"), r.Options()
	_, hasOptions := r.Input["options"]
	switch {
	case strings.TrimSpace(question) == "":
		return errors.New(`"question" is required`)
	case hasOptions && options == nil:
		return errors.New(`"options" must be a list of strings`)
	case r.Input[SeveralField] != nil && !r.TakesSeveral() && r.Input[SeveralField].Kind() != 'f':
		return errors.New(`"multiple" must be true or false`)
	case r.TakesSeveral() && len(options) == 0:
		return errors.New(`"multiple" needs "options"`)
	case len(options) > maxOptions:
		return &LimitError{What: `"options"`, Limit: fmt.Sprint(maxOptions)}
	}
	problems := []error{checkText("question", question, MaxText)}
	for _, option := range options {
		if strings.TrimSpace(option) == "" {
			return errors.New(`"options" holds an empty one`)
		}
		problems = append(problems, checkText("options", option, maxOption))
	}
	return errors.Join(problems...)
}

// KeyboardReport is a hook's word on how the agent's own dialog was answered.
type KeyboardReport struct {
	Ran bool `json:"ran" doc:"True if the call has run; false if it was refused at the keyboard."`
}

// OwnRequest is one of an agent's own requests that waits for a person.
type OwnRequest struct {
	Decision
	Call Request `json:"call" doc:"With its secrets masked."`
}

// OwnRequests lists them, the most urgent first.
type OwnRequests struct {
	Requests []OwnRequest `json:"requests"`
}
