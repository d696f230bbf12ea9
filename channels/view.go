package channels

import (
	"slices"
	"strings"

	udiff "github.com/aymanbagabas/go-udiff"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/internal/invisible"
)

// View is a call laid out for a person. Its Parts hold every field of the
// input, uncut. All its text is escaped by invisible.Escape, but is not HTML-safe.
type View struct {
	Tool    string
	Subject string // one short line
	Parts   []Part
	Always  policy.Binding // what the answer always would cover
	Shell   bool           // a session's grant would cover other commands
	Escaped bool           // a part holds characters that are shown as escapes
}

// Syntax says how a Part could be coloured. Empty is plain text.
type Syntax string

// The syntaxes. Each line of a Diff starts with a space, a plus or a minus.
const (
	Shell Syntax = "sh"
	Diff  Syntax = "diff"
	JSON  Syntax = "json"
	Patch Syntax = "patch" // an agent's own multi-file patch
)

// Part is one block of a View.
type Part struct {
	Label  string // the input field that it shows; empty for a command, a diff and the remaining fields
	Syntax Syntax
	Text   string
}

const subjectLimit = 80

// Describe lays out a call whose secrets are already masked.
func Describe(r call.Request) View {
	v, tool, rest := heading(r), call.LookupTool(r.Tool), r.Input
	v.Always, v.Shell = policy.AlwaysBinds(tool), tool.Kind == call.Shell
	switch {
	case tool.Kind == call.Shell:
		rest = v.take(rest, "command", "", Shell)
	case tool.Patch:
		for _, key := range rest.Keys() {
			if len(call.PatchFiles(rest.Text(key))) > 0 {
				rest = v.take(rest, key, "", Patch)
				break
			}
		}
	case tool.Kind == call.EditFile:
		rest = v.takeEdit(rest)
	}
	if len(rest) > 0 || len(v.Parts) == 0 {
		v.addJSON("", rest)
	}
	if len(r.Links) > 0 {
		var pairs []string
		for from, to := range r.Links {
			pairs = append(pairs, from, to)
		}
		v.addJSON("links", call.TextInput(pairs...))
	}
	return v
}

// heading is a View with no parts.
func heading(r call.Request) View {
	const toolLimit = 256 // as long as a request's can be, since no part repeats it
	return View{Tool: Line(call.LookupTool(r.Tool).Name, toolLimit), Subject: Line(strings.TrimSpace(r.Subject()), subjectLimit)}
}

func (v *View) add(label string, syntax Syntax, text string) {
	shown := invisible.Escape(text)
	v.Escaped = v.Escaped || shown != text
	v.Parts = append(v.Parts, Part{Label: label, Syntax: syntax, Text: shown})
}

// take shows a text field as a part of its own. Anything else stays with the remaining fields.
func (v *View) take(in call.Input, key, label string, syntax Syntax) call.Input {
	text := in.Text(key)
	if strings.TrimSpace(text) == "" {
		return in
	}
	v.add(label, syntax, text)
	return in.Without(key)
}

// addJSON puts each field on a line. Indenting deeper would multiply the size of nested input.
func (v *View) addJSON(label string, in call.Input) {
	lines := make([]string, 0, len(in))
	for _, key := range in.Keys() {
		name, _ := jsontext.AppendQuote(nil, key)
		value := in[key].Clone()
		_ = value.Format(jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true))
		lines = append(lines, string(name)+": "+string(value))
	}
	if len(lines) == 0 {
		lines = append(lines, "{}")
	}
	v.add(label, JSON, strings.Join(lines, "\n"))
}

func (v *View) takeEdit(in call.Input) call.Input {
	for _, key := range []string{"file_path", "path", "filePath", "notebook_path"} {
		in = v.take(in, key, key, "")
	}
	in = v.takeDiff(in)
	var edits []call.Input
	if json.Unmarshal(in["edits"], &edits) == nil && len(edits) > 0 && !slices.ContainsFunc(edits, func(e call.Input) bool { return len(e) == 0 }) {
		for _, edit := range edits {
			if rest := v.takeDiff(edit); len(rest) > 0 {
				v.addJSON("edits", rest)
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
