package audit

import (
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/invisible"
)

// Format is a way to write events out.
type Format string

// The formats.
const (
	Text      Format = "text"
	JSONLines Format = "jsonl"
	CSV       Format = "csv"
)

// Exporter starts an export and returns the function that writes one event.
func Exporter(w io.Writer, format Format) (func(Event) error, error) {
	switch format {
	case JSONLines:
		return func(e Event) error { return writeJSON(w, e) }, nil
	case CSV:
		out := csv.NewWriter(w)
		write := func(cells []string) error { return out.WriteAll([][]string{cells}) }
		return func(e Event) error { return write(e.cells()) }, write(columns)
	default:
		return func(e Event) error {
			_, err := fmt.Fprintln(w, e.line())
			return err
		}, nil
	}
}

// writeJSON escapes what JSON allows raw but a terminal would act on.
func writeJSON(w io.Writer, e Event) error {
	data, err := json.Marshal(e)
	if err != nil {
		return err
	}
	var line strings.Builder
	for _, c := range string(data) {
		if !invisible.Is(c) {
			line.WriteRune(c)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			fmt.Fprintf(&line, `\u%04x`, unit)
		}
	}
	_, err = fmt.Fprintln(w, line.String())
	return err
}

var columns = []string{
	"seq", "time", "event", "severity", "request", "agent", "decision", "by", "approver", "answer", "requester",
	"channel", "tool", "call", "risk", "rule", "reason", "actor", "person", "role", "grant", "count", "hash", "sandbox",
	"session", "code", "why", "approvers", "result", "names",
}

func (e Event) cells() []string {
	cells := []string{
		strconv.FormatInt(e.Seq, 10), e.Time.Format(time.RFC3339Nano), string(e.Event), string(e.Severity), e.Request, e.Agent,
		string(e.Decision), string(e.By), string(e.Approver), string(e.Answer), string(e.Requester),
		e.Channel, e.Tool, e.Subject(), string(e.Risk), e.Rule, e.Reason, string(e.Actor), string(e.Person), string(e.Role), e.Grant,
		strconv.Itoa(max(e.Count, 1)), e.Hash, string(e.Sandbox), e.SessionName(), e.Code, string(e.Why),
		e.approvers(), e.result(), e.names(),
	}
	for i, cell := range cells {
		cells[i] = inert(invisible.EscapeLine(cell))
	}
	return cells
}

func (e Event) approvers() string { return call.JoinPeople(e.Approvers, " ") }

// quorum lists the approvers, if the last does not stand for them all.
func (e Event) quorum() string {
	if len(e.Approvers) < 2 {
		return ""
	}
	return e.approvers()
}

func (e Event) result() string {
	switch {
	case e.Result == nil:
		return ""
	case e.Result.OK:
		return strings.TrimSuffix("ok: "+e.Result.Text, ": ")
	}
	return strings.TrimSuffix("failed: "+e.Result.Text, ": ")
}

// names lists each id with its name, quoted so that no name can pass for another entry.
func (e Event) names() string {
	var all []string
	for _, who := range slices.Sorted(maps.Keys(e.Names)) {
		all = append(all, string(who)+" "+strconv.Quote(e.Names[who]))
	}
	return strings.Join(all, ", ")
}

// inert keeps a spreadsheet from reading a formula, at the start of the cell
// or after a semicolon, where spreadsheets in many locales start a new cell.
func inert(cell string) string {
	parts := strings.Split(cell, ";")
	for i, part := range parts {
		text := strings.TrimLeftFunc(part, func(c rune) bool { return unicode.IsSpace(c) || c == '"' })
		if text != "" && strings.ContainsRune("=+-@＝＋－＠", []rune(text[:min(len(text), 4)])[0]) {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}

func (e Event) line() string {
	var line strings.Builder
	fmt.Fprintf(&line, "%d %s %-8s %s", e.Seq, e.Time.Format(time.RFC3339), e.Severity, e.Event)
	for _, field := range [][2]string{
		{"agent", e.Agent}, {"by", string(e.By)}, {"approver", string(e.Approver)}, {"approvers", e.quorum()}, {"requester", string(e.Requester)},
		{"actor", string(e.Actor)}, {"person", string(e.Person)}, {"role", string(e.Role)}, {"grant", e.Grant},
		{"tool", e.Tool}, {"call", e.Subject()}, {"sandbox", string(e.Sandbox)}, {"risk", string(e.Risk)}, {"why", string(e.Why)}, {"reason", e.Reason},
		{"flag", e.Warnings.Flag}, {"given_on", strings.Join(e.GivenOn, ",")}, {"used_by", e.UsedBy}, {"result", e.result()}, {"names", e.names()},
		{"session", e.SessionName()}, {"code", e.Code}, {"request", e.Request},
	} {
		if value := clip(field[1]); strings.ContainsAny(value, " \"=\n") {
			fmt.Fprintf(&line, " %s=%q", field[0], value)
		} else if value != "" {
			fmt.Fprintf(&line, " %s=%s", field[0], value)
		}
	}
	if e.Count > 0 {
		fmt.Fprintf(&line, " count=%d", e.Count)
	}
	return invisible.EscapeLine(line.String())
}

// clip keeps a file's content or a long plan from filling the terminal. The exports hold all of it.
func clip(s string) string {
	const most = 2000
	if utf8.RuneCountInString(s) <= most {
		return s
	}
	return fmt.Sprintf("%.*s…", most, s)
}
