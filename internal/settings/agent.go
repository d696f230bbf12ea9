package settings

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
)

// Agent is one agent's settings, and their only declaration. Each field is a flag of `serve` and
// of `agents`, a variable, a key in elfbot.yaml, and a field over HTTP and in the record, all by its JSON name.
// The tag fallback is its default, and sample is a valid value for error messages.
type Agent struct {
	Mode             call.Mode       `json:"mode" fallback:"default" sample:"workspace" doc:"Which calls go ahead without a person."`
	Timeout          Seconds         `json:"timeout" fallback:"5m" sample:"5m" doc:"How long a request waits for a person."`
	Chats            []call.Chat     `json:"chats" alias:"chat" sample:"telegram:-1001234,discord:1234567890" doc:"The first gets the prompts. An agent with none uses the default agent's."`
	Approvers        roles.Approvers `json:"approvers" fallback:"requester" sample:"admins" doc:"Who may answer: requester, admins, members, or a group in elfbot.yaml."`
	SelfApproval     OnByDefault     `json:"self_approval" fallback:"true" sample:"false" doc:"The requester and the owner may allow their own calls."`
	Quorum           Quorum          `json:"quorum" fallback:"1" sample:"2" doc:"How many people must agree."`
	Owner            call.Person     `json:"owner,omitempty" sample:"telegram:42" doc:"A person who may answer all of the agent's requests."`
	RequireRequester bool            `json:"require_requester" fallback:"false" sample:"true" doc:"Refuse requests that name no requester."`
	EscalateTo       call.Chat       `json:"escalate_to,omitzero" sample:"discord:1234567890" doc:"A second chat for requests that nobody answers."`
	EscalateAfter    Seconds         `json:"escalate_after,omitzero" fallback:"2m" sample:"2m" doc:"When a request goes to the second chat."`
	Keyboard         bool            `json:"keyboard,omitzero" fallback:"false" sample:"true" doc:"A call that needs a person also opens the agent's own dialog."`
	Webhook          Webhook         `json:"webhook,omitempty" sample:"https://shop.example.com/elfbot" doc:"Where the endings of requests that waited are posted."`
}

// Seconds is a length of time: a number in JSON, and with a unit everywhere else.
type Seconds int

// Duration converts the seconds.
func (s Seconds) Duration() time.Duration { return time.Duration(s) * time.Second }

func (s Seconds) String() string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(s.Duration().String())
}

// OnByDefault is a switch whose zero value is on, so that an agent stored without it has it on.
type OnByDefault struct{ off bool }

// On reports whether it is on.
func (s OnByDefault) On() bool { return !s.off }

func (s OnByDefault) String() string { return strconv.FormatBool(s.On()) }

// MarshalJSON writes true or false.
func (s OnByDefault) MarshalJSON() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalJSON reads what MarshalJSON wrote.
func (s *OnByDefault) UnmarshalJSON(data []byte) error {
	s.off = string(data) == "false"
	return nil
}

// Quorum is how many people must agree.
type Quorum int

// Webhook is an https URL, or an http one on this machine.
type Webhook string

// MaxTimeout is the longest that a request may wait for a person.
const MaxTimeout = 7 * 24 * time.Hour

// parseInto reads a setting by its type.
func parseInto(field any, text string) (err error) {
	switch field := field.(type) {
	case *bool:
		*field, err = ParseBool(text)
	case *OnByDefault:
		var on bool
		on, err = ParseBool(text)
		field.off = !on
	case *Seconds:
		var d time.Duration
		d, err = span(time.Second, MaxTimeout)(text)
		*field = Seconds(math.Ceil(d.Seconds()))
	case *Quorum:
		var n int
		n, err = count(roles.MaxQuorum)(text)
		*field = Quorum(n)
	case *Webhook:
		*field, err = webhook(text)
	case *call.Mode:
		*field, err = call.ParseMode(text)
	case *call.Person:
		*field, err = call.ParsePerson(text)
	case *call.Chat:
		*field, err = call.ParseChat(text)
	case *[]call.Chat:
		*field, err = list(call.ParseChat)(text)
	case *roles.Approvers:
		*field, err = roles.ParseApprovers(text)
	default:
		panic(fmt.Sprintf("settings: no parser for %T", field))
	}
	return err
}

// Check refuses settings that do not fit together.
func (a Agent) Check() error {
	if a.EscalateTo.ID != "" && a.EscalateAfter >= a.Timeout {
		return errors.New("escalate_after (ELFBOT_ESCALATE_AFTER) is not shorter than timeout (ELFBOT_TIMEOUT), so nothing would be escalated; such as 2m with 5m")
	}
	return nil
}

// TightenedBy takes from the other settings each one that is stricter, and keeps the rest.
func (a Agent) TightenedBy(other Agent) Agent {
	if a.Mode.AtLeast(other.Mode) {
		a.Mode = other.Mode
	}
	a.Approvers, a.SelfApproval.off = a.Approvers.And(other.Approvers), a.SelfApproval.off || other.SelfApproval.off
	a.Quorum = max(a.Quorum, other.Quorum)
	a.RequireRequester = a.RequireRequester || other.RequireRequester
	a.Keyboard = a.Keyboard && other.Keyboard
	return a
}

// Changes is new values for some of an agent's settings, by name, spelt as variables are. An empty value means the default.
type Changes map[string]string

// Under returns both sets of changes. Where they overlap, the other wins.
func (c Changes) Under(other Changes) Changes {
	all := Changes{}
	maps.Copy(all, c)
	maps.Copy(all, other)
	return all
}

// With returns the settings after the changes. Any that is still unset takes its default.
func (a Agent) With(changes Changes) (Agent, error) {
	var problems []error
	for _, field := range agentFields() {
		text, changed := changes[jsonName(field)]
		if changed || reflect.ValueOf(a).FieldByIndex(field.Index).IsZero() {
			if err := a.set(field, text); err != nil {
				problems = append(problems, fmt.Errorf("%q: %w", jsonName(field), err))
			}
		}
	}
	if problems != nil {
		return a, errors.Join(problems...)
	}
	if a.EscalateTo.ID == "" {
		a.EscalateAfter = 0
	}
	return a, a.Check()
}

func (a *Agent) set(field reflect.StructField, text string) error {
	value := reflect.ValueOf(a).Elem().FieldByIndex(field.Index)
	value.SetZero()
	text = strings.TrimSpace(text)
	if text == "" {
		text = field.Tag.Get("fallback")
	}
	if text == "" {
		return nil
	}
	return parseInto(value.Addr().Interface(), text)
}

func agentFields() []reflect.StructField { return reflect.VisibleFields(reflect.TypeFor[Agent]()) }

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

// agentDefinitions are the default agent's rows in the table of settings.
func agentDefinitions() (definitions []definition) {
	for _, field := range agentFields() {
		definitions = append(definitions, definition{
			name: jsonName(field), fallback: field.Tag.Get("fallback"), example: field.Tag.Get("sample"), help: field.Tag.Get("doc"),
			alias: field.Tag.Get("alias"), list: field.Type.Kind() == reflect.Slice, forAgent: true,
			set: func(s *Settings, text string) error { return s.set(field, text) },
		})
	}
	return definitions
}

// ChangesFromJSON reads the fields of an HTTP body. A value may be of the setting's own JSON type, or a string spelt as its variable is.
func ChangesFromJSON(fields map[string]jsontext.Value) (Changes, error) {
	changes, known := Changes{}, agentFields()
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		i := slices.IndexFunc(known, func(field reflect.StructField) bool { return jsonName(field) == name })
		if i < 0 {
			return nil, fmt.Errorf("unknown field %.80q", name)
		}
		text, ok := spell(fields[name], known[i].Type)
		if !ok {
			return nil, fmt.Errorf("%q has the wrong type; a valid example is %q", name, known[i].Tag.Get("sample"))
		}
		changes[name] = text
	}
	return changes, nil
}

func spell(value jsontext.Value, target reflect.Type) (text string, ok bool) {
	var texts []string
	var number float64
	switch kind := value.Kind(); {
	case kind == 'n', kind == '"':
		err := json.Unmarshal(value, &text)
		return text, err == nil
	case target.Kind() == reflect.Bool || target == reflect.TypeFor[OnByDefault]():
		return strconv.FormatBool(kind == 't'), kind == 't' || kind == 'f'
	case target.Kind() == reflect.Slice:
		err := json.Unmarshal(value, &texts)
		return strings.Join(texts, ","), err == nil
	case target.Kind() != reflect.Int || json.Unmarshal(value, &number) != nil || number != math.Trunc(number):
		return "", false
	case number == 0:
		return "", true
	case target == reflect.TypeFor[Seconds]():
		return fmt.Sprintf("%.0fs", number), true
	}
	return fmt.Sprintf("%.0f", number), true
}

// Value is one of an agent's settings, for a form or a list.
type Value struct {
	Name, Doc, Sample string
	Text              string   // spelt as its variable is; empty if it has no value
	Shown             string   // Text without what may be a secret
	Choices           []string // nil unless there are only a few
	usual             bool     // it is a switch at its default
}

// Values lists the settings in the order of their declaration.
func (a Agent) Values() (values []Value) {
	for field, value := range reflect.ValueOf(a).Fields() {
		v := Value{Name: jsonName(field), Doc: field.Tag.Get("doc"), Sample: field.Tag.Get("sample")}
		if !value.IsZero() {
			v.Text = fmt.Sprint(value.Interface())
		}
		switch setting := value.Interface().(type) {
		case bool, OnByDefault:
			v.Text, v.Choices = fmt.Sprint(setting), []string{"false", "true"}
			v.usual = value.IsZero()
		case call.Mode:
			v.Choices = spellAll(call.Modes)
		case []call.Chat:
			v.Text = strings.Join(spellAll(setting), ",")
		case Webhook:
			v.Shown = setting.Host()
		}
		v.Shown = cmp.Or(v.Shown, v.Text)
		values = append(values, v)
	}
	return values
}

func spellAll[T any](values []T) (texts []string) {
	for _, value := range values {
		texts = append(texts, fmt.Sprint(value))
	}
	return texts
}

// Describe lists the settings that have a value, for the audit log.
func (a Agent) Describe() string {
	var parts []string
	for _, v := range a.Values() {
		if v.Shown != "" && !v.usual {
			parts = append(parts, v.Name+" "+v.Shown)
		}
	}
	return strings.Join(parts, ", ")
}

// DescribeChange lists the settings that differ from the old ones.
func (a Agent) DescribeChange(old Agent) string {
	var parts []string
	before := old.Values()
	for i, v := range a.Values() {
		if v.Text != before[i].Text {
			parts = append(parts, fmt.Sprintf("%s %s (was %s)", v.Name, cmp.Or(v.Shown, "none"), cmp.Or(before[i].Shown, "none")))
		}
	}
	return strings.Join(parts, ", ")
}

// Host is all of the URL that may be logged, since its path or query may be a secret.
func (w Webhook) Host() string {
	u, _ := url.Parse(string(w)) // it was checked when it was set
	return u.Host
}
