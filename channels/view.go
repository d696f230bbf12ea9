package channels

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	udiff "github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/internal/invisible"
	"github.com/elfbot/elfbot/store"
)

// View is a call laid out for a person. Its Parts and its Reason hold every field of
// the input, uncut. All its text is escaped by package invisible, but is not HTML-safe.
type View struct {
	Tool    string
	Subject string // one short line, for lists
	Title   string // the agent's own heading; it must be marked as its words
	Reason  string // the agent's reason, or else its description of a command
	Parts   []Part
	Facts   []Fact   // what is said of one of the courier's acts
	Options []string // a question's options, which a part lists too
	// Described says that the part which lists the options says more of them than their buttons do.
	Described bool
	Prose     bool           // the first part is written for a person: a question, a plan or a notice
	Always    policy.Binding // what the answer always would cover
	Shell     bool           // a session's grant would cover other commands
	Escaped   bool           // a part holds characters that are shown as escapes

	forPeople bool // texts that are not code keep their typesetting
}

// Syntax says how a Part could be coloured. Empty is plain text.
type Syntax string

// The syntaxes. Each line of a Diff starts with a space, a plus or a minus.
const (
	Shell  Syntax = "sh"
	Diff   Syntax = "diff"
	Fields Syntax = "yaml"  // lines of "name: value"
	Patch  Syntax = "patch" // an agent's own multi-file patch
)

// Part is one block of a View.
type Part struct {
	Label  string // the input field that it shows; empty where that is plain to see
	Syntax Syntax
	Text   string
}

const subjectLimit = 80

// DescribeRequest is Describe for a request, which may be one of elfbot's own proposals.
func DescribeRequest(r store.Request) View {
	if r.Call.IsLoss() {
		return english.labelLoss(Describe(r.Call))
	}
	if r.Call.IsAct() {
		return english.labelAct(Describe(r.Call))
	}
	if r.Terms.Proposal == "" {
		return Describe(r.Call)
	}
	v := heading(r.Call)
	v.forPeople = false
	v.take(r.Call.Input, "difference", "", Diff)
	v.Subject = cmp.Or(string(r.Call.Requester), v.Subject)
	return v
}

// Describe lays out a call whose secrets are already masked.
func Describe(r call.Request) View {
	v, tool, rest := heading(r), call.ToolOf(r), r.Input
	v.Always, _ = policy.Binds(r)
	v.Shell, v.Prose = tool.Kind == call.Shell, tool.Kind == call.ForPerson
	reason := strings.TrimSpace(r.Reason)
	switch {
	case r.IsAct():
		v.takeAct(r)
		v.Title, v.Reason = Line(r.Title, uncut), Line(reason, uncut)
		return v
	case tool.Kind == call.Shell:
		rest = v.take(rest, "command", "", Shell)
		for _, key := range []string{"description", "justification", "explanation"} {
			if said := strings.TrimSpace(rest.Text(key)); said != "" && (reason == "" || reason == said) {
				reason, rest = said, rest.Without(key)
			}
		}
	case tool.Patch:
		for _, key := range rest.Keys() {
			if len(call.PatchFiles(rest.Text(key))) > 0 {
				rest = v.take(rest, key, "", Patch)
				break
			}
		}
	case tool.Kind == call.EditFile:
		rest = v.takeEdit(rest)
	case r.IsQuestion():
		rest = v.takeQuestion(rest, r.Options())
		if r.TakesSeveral() {
			rest = rest.Without(call.SeveralField) // the prompt says so in its own words
		}
	case r.IsLoss():
		rest = v.takeLoss(r)
	case tool.Name == call.PlanTool:
		rest = v.take(rest, "plan", "", "")
	case tool.Name == call.NoticeTool:
		rest = v.take(rest, "text", "", "")
	}
	v.Title, v.Reason = ProseLine(r.Title, uncut), ProseLine(reason, uncut)
	v.takeRest(rest)
	if len(r.Links) > 0 {
		var pairs []string
		for from, to := range r.Links {
			pairs = append(pairs, from, to)
		}
		v.addFields("links", call.TextInput(pairs...))
	}
	return v
}

// heading is a View with only its tool and subject.
func heading(r call.Request) View {
	const toolLimit = 256 // as long as a request's can be, since no part repeats it
	v := View{Tool: Line(call.ToolOf(r).Name, toolLimit), forPeople: writesForPeople(r)}
	shorten := func(text string, limit int, isCode bool) string {
		if v.forPeople && !isCode {
			return ProseEnds(text, limit)
		}
		return Ends(text, limit)
	}
	subject, keys := strings.TrimSpace(r.Subject()), r.Input.Keys()
	if subject != r.Input.Canonical() {
		isCode := slices.ContainsFunc(keys, func(key string) bool { return holdsCode(key, r.Input[key]) })
		v.Subject = shorten(subject, subjectLimit, isCode)
		return v
	}
	var fields []string
	for _, key := range keys {
		line := strings.Join(fieldLines(call.Input{key: r.Input[key]}, maxIndents), ", ")
		fields = append(fields, shorten(line, 2*subjectLimit, holdsCode(key, r.Input[key])))
	}
	v.Subject = shorten(strings.Join(fields, ", "), subjectLimit, false)
	return v
}

// escape escapes a text, as prose unless it is code, and records whether that changed it.
func (v *View) escape(text string, isCode bool) (shown string) {
	if v.forPeople && !isCode {
		shown = invisible.Prose(text)
	} else {
		shown = invisible.Escape(text)
	}
	v.Escaped = v.Escaped || shown != text
	return shown
}

func (v *View) add(label string, syntax Syntax, text string) {
	v.Parts = append(v.Parts, Part{Label: invisible.Escape(label), Syntax: syntax, Text: v.escape(text, false)})
}

// take shows a text field as a part of its own. Anything else stays with the remaining fields.
func (v *View) take(in call.Input, key, label string, syntax Syntax) call.Input {
	text := in.Text(key)
	if strings.TrimSpace(text) == "" {
		return in
	}
	v.add(label, syntax, v.escape(text, syntax != Patch && holdsCode(key, in[key])))
	return in.Without(key)
}

func (v *View) addFields(label string, in call.Input) {
	var fields []string
	for _, key := range in.Keys() {
		fields = append(fields, v.escape(strings.Join(fieldLines(call.Input{key: in[key]}, 0), "\n"), label == "links" || holdsCode(key, in[key])))
	}
	v.add(label, Fields, cmp.Or(strings.Join(fields, "\n"), "{}"))
}

// takeRest lists the remaining fields, and then gives each text of several lines a part of its own.
func (v *View) takeRest(in call.Input) {
	long := slices.DeleteFunc(in.Keys(), func(key string) bool {
		return !isName(key) || !strings.Contains(strings.TrimSpace(in.Text(key)), "\n")
	})
	long = long[:min(len(long), maxParts/2)]
	if short := in.Without(long...); len(short) > 0 || len(v.Parts)+len(long) == 0 {
		v.addFields("", short)
	}
	for _, key := range long {
		v.take(in, key, key, "")
	}
}

// takeOptions keeps each option on one line, so that none can pass for two.
// takeQuestion shows a question and numbers its options. Last lines that describe them, as "OPTION: TEXT", go into that list.
func (v *View) takeQuestion(in call.Input, options []string) call.Input {
	question, lines := in.Text("question"), make([]string, len(options))
	v.Options = make([]string, len(options))
	for i, option := range slices.Backward(options) {
		v.Options[i] = ProseLine(option, uncut)
		if end := strings.LastIndexByte(question, '\n'); end > 0 && strings.HasPrefix(question[end+1:], option+": ") {
			question, option = question[:end], question[end+1:]
		}
		lines[i] = strconv.Itoa(i+1) + ". " + ProseLine(option, uncut)
	}
	if v.Described = question != in.Text("question"); v.Described {
		v.take(call.TextInput("question", question), "question", "", "")
		in = in.Without("question")
	}
	if in = v.take(in, "question", "", ""); len(lines) > 0 {
		v.add("", "", strings.Join(lines, "\n"))
	}
	return in.Without("options")
}

func (v *View) takeEdit(in call.Input) call.Input {
	paths := slices.DeleteFunc(in.Keys(), func(key string) bool { return !call.IsPathKey(key) || !isName(key) })
	for _, key := range paths[:min(len(paths), maxParts/2)] {
		label := key
		if len(paths) == 1 {
			label = ""
		}
		in = v.take(in, key, label, "")
	}
	in = v.takeDiff(in)
	var edits []call.Input
	if json.Unmarshal(in["edits"], &edits) == nil && len(edits) > 0 && !slices.ContainsFunc(edits, func(e call.Input) bool { return len(e) == 0 }) {
		for _, edit := range edits {
			if rest := v.takeDiff(edit); len(rest) > 0 {
				v.addFields("edits", rest)
			}
		}
		in = in.Without("edits")
	}
	return v.take(in, "content", "content", "")
}

func (v *View) takeDiff(in call.Input) call.Input {
	for _, keys := range [][2]string{{"old_string", "new_string"}, {"oldString", "newString"}, {"old_text", "new_text"}} {
		before, after := in.Text(keys[0]), in.Text(keys[1])
		if in[keys[0]].Kind() == '"' && in[keys[1]].Kind() == '"' && before != after {
			v.add("", Diff, diff(before, after))
			return in.Without(keys[:]...)
		}
	}
	return in
}

// diff keeps every unchanged line, since those say where the edit applies.
func diff(before, after string) string {
	// With a line feed added to both, one that only a side ends in shows as a changed empty line.
	if !strings.HasSuffix(before, "\n") || !strings.HasSuffix(after, "\n") {
		before, after = endLine(before), endLine(after)
	}
	var edits []udiff.Edit
	const worthComparing = 64 << 10
	if len(before)+len(after) <= worthComparing {
		edits = udiff.Lines(before, after)
	} else {
		edits = []udiff.Edit{{End: len(before), New: after}}
	}
	var out strings.Builder
	write := func(sign byte, text string) {
		for line := range strings.Lines(text) {
			out.WriteByte(sign)
			out.WriteString(line)
		}
	}
	done := 0
	for _, e := range edits {
		write(' ', before[done:e.Start])
		write('-', before[e.Start:e.End])
		write('+', e.New)
		done = e.End
	}
	write(' ', before[done:])
	return strings.TrimSuffix(out.String(), "\n")
}

func endLine(s string) string {
	if s == "" {
		return ""
	}
	return s + "\n"
}
