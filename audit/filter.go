package audit

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/call"
)

// Filter selects events. Zero fields select everything.
type Filter struct {
	Text     string // literal, in any letter case: anywhere in the call or in the reason for a no or a person's yes, or a whole prompt code, request id or person
	Session  string
	Person   call.Person // in any part: requester, approver, actor, or whom a change concerns
	By       call.Cause
	Request  string
	Story    bool // with Request: also the uses and the revocation of the grants given on it, and the creation of those that allowed it
	Event    Kind
	Severity Severity
	Agent    string
	Since    time.Time
	Until    time.Time
	Before   int64 // only rows with a lower Seq
	After    int64 // only rows with a higher Seq
	Forward  bool  // oldest first; the default is newest first
	Limit    int   // zero means 100
}

// Query is a Filter as people type it, on the page, in a command, in chat or over HTTP.
type Query struct {
	Text, Session, Person, Day, Request, Event, Severity, Agent string
}

// maxSearch is the most bytes in one field of a Query.
const maxSearch = 1 << 10

// ParseQuery reads one line. It may start with words such as session:ID, person:telegram:42,
// day:2027-01-31, agent:ci and event:firewall_block, and the rest is the text.
func ParseQuery(line string) (q Query) {
	fields := map[string]*string{"session": &q.Session, "person": &q.Person, "day": &q.Day, "agent": &q.Agent, "event": &q.Event}
	q.Text = strings.TrimSpace(line)
	for word := range strings.FieldsSeq(line) {
		name, value, _ := strings.Cut(word, ":")
		field := fields[strings.ToLower(name)]
		if field == nil || value == "" {
			break
		}
		*field, q.Text = value, strings.TrimSpace(q.Text[len(word):])
	}
	return q
}

// Filter checks the query. Its day is a day in zone.
func (q Query) Filter(zone *time.Location) (f Filter, err error) {
	for _, field := range []*string{&q.Text, &q.Session, &q.Person, &q.Day, &q.Request, &q.Event, &q.Severity, &q.Agent} {
		*field = strings.TrimSpace(*field)
		if !utf8.ValidString(*field) || strings.ContainsRune(*field, 0) {
			return f, errors.New("a filter holds a NUL byte or is not UTF-8")
		}
		if len(*field) > maxSearch {
			return f, fmt.Errorf("a filter is over the limit of %d bytes; search for a part of it", maxSearch)
		}
	}
	f = Filter{Text: q.Text, Session: q.Session, Request: strings.ToLower(q.Request), Agent: strings.ToLower(q.Agent)}
	err = errors.Join(
		parseField(&f.Person, "person", q.Person, parsePerson),
		parseField(&f.Event, "event", q.Event, func(s string) (Kind, error) { return call.OneOf(s, Kinds...) }),
		parseField(&f.Severity, "severity", q.Severity, func(s string) (Severity, error) { return call.OneOf(s, Severities...) }),
		parseField(&f.Since, "day", q.Day, func(s string) (time.Time, error) { return parseDay(s, zone) }),
	)
	if !f.Since.IsZero() {
		f.Until = startOfDay(f.Since.Add(36 * time.Hour))
	}
	return f, err
}

// FieldError says which field of a Query is wrong.
type FieldError struct {
	Field, Text string
	Err         error
}

func (e *FieldError) Error() string { return fmt.Sprintf("%q: %v", e.Field, e.Err) }

func parseField[T any](field *T, name, text string, parse func(string) (T, error)) (err error) {
	if text == "" {
		return nil
	}
	if *field, err = parse(text); err != nil {
		return &FieldError{Field: name, Text: text, Err: err}
	}
	return nil
}

func parsePerson(s string) (call.Person, error) {
	if who := call.Person(strings.ToLower(s)); who.Operator() {
		return who, nil
	}
	return call.ParsePerson(s)
}

func parseDay(s string, zone *time.Location) (time.Time, error) {
	if ago := slices.Index([]string{"today", "yesterday"}, strings.ToLower(s)); ago >= 0 {
		s = time.Now().In(zone).AddDate(0, 0, -ago).Format(time.DateOnly)
	}
	day, err := time.ParseInLocation(time.DateOnly+" 15", s+" 12", zone)
	if err != nil {
		return day, fmt.Errorf("%.40q is not a day; write today, yesterday or 2027-01-31", s)
	}
	return startOfDay(day), nil
}

// startOfDay is the first moment of t's day, also where the clocks skip its midnight.
func startOfDay(t time.Time) time.Time {
	start := time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, t.Location())
	if start.Day() != t.Day() {
		_, start = start.ZoneBounds()
	}
	return start
}

// Within narrows the filter to a stretch of time. A zero end is open.
func (f Filter) Within(since, until time.Time) Filter {
	if since.After(f.Since) {
		f.Since = since
	}
	if f.Until.IsZero() || !until.IsZero() && until.Before(f.Until) {
		f.Until = until
	}
	return f
}

// Searches reports whether the filter looks inside rows, where no index helps.
func (f Filter) Searches() bool {
	return f.Text != "" || f.Session != "" || f.Person != "" || f.By != ""
}

// Finds reports whether an event has the filter's text, session and person.
func (f Filter) Finds(e Event) bool {
	people := e.People()
	if f.Person != "" && !slices.Contains(people, f.Person) || f.Session != "" && Fold(f.Session) != Fold(e.SessionName()) {
		return false
	}
	text := Fold(f.Text)
	has := func(s string) bool { return strings.Contains(Fold(s), text) }
	switch {
	case text == "", has(e.Tool), has(e.SessionName()), text == e.Code, text == e.Grant, slices.Contains(people, call.Person(text)):
		return true
	case (e.Decision == call.Deny || e.HasOwnReason()) && has(e.Reason), e.Result != nil && has(e.Result.Text):
		return true
	case e.Call == nil:
		return has(e.Summary)
	}
	rest := *e.Call
	rest.Input = nil
	return hasText(e.Call.Input, true, has) || hasText(rest, false, has)
}

// HasOwnReason reports whether the event's reason is words that a person typed.
func (e Event) HasOwnReason() bool { return e.By == call.ByHuman && e.Reason != "" }

// hasText tries each string and number in a value's JSON, and its members' names if those are the agent's own.
func hasText[T call.Input | call.Request](value T, names bool, has func(string) bool) bool {
	data, _ := json.Marshal(value) // it was read from JSON
	for dec := jsontext.NewDecoder(bytes.NewBuffer(data)); ; {
		token, err := dec.ReadToken()
		if err != nil {
			return false
		}
		within, place := dec.StackIndex(dec.StackDepth())
		isName := within == '{' && place%2 == 1
		if !strings.Contains("{}[]", token.Kind().String()) && (names || !isName) && has(token.String()) {
			return true
		}
	}
}

// Fold gives each letter one case. No other letter becomes an ASCII one, so a database that folds only ASCII misses nothing.
func Fold(s string) string {
	return strings.Map(func(c rune) rune {
		if folded := unicode.ToLower(unicode.ToUpper(c)); c < utf8.RuneSelf || folded >= utf8.RuneSelf {
			return folded
		}
		return c
	}, s)
}
