package web

import (
	"context"
	"html/template"
	"strconv"
	"strings"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/internal/invisible"
)

// templates holds each page, parsed together with the layout and the shared parts.
type templates map[string]*template.Template

func (s *site) parseTemplates() templates {
	base := template.Must(template.New("").Funcs(template.FuncMap{
		// html/template keeps text from being markup; this keeps it from hiding or reordering other text.
		"text":    invisible.Escape,
		"prose":   invisible.Prose,
		"words":   func(s string) string { return channels.ProseEnds(marked(s), lineLimit) },
		"subject": func(tool, s string) string { return channels.SubjectEnds(tool, marked(s), lineLimit) },
		"line":    line,
		"name":    func(who call.Person) string { return invisible.EscapeLine(s.DB.NameOf(context.Background(), who)) },
		"join":    strings.Join,
		"plural":  plural,
		"next":    func(i int) int { return i + 1 },
		"version": version,
		"runs":    runs,
		"stamp":   func(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) },
		"when":    func(t time.Time) string { return t.UTC().Format("Jan 2 15:04:05 UTC") },

		"minus":       func(a, b int) int { return a - b },
		"told":        told,
		"factLabel":   channels.FactLabel,
		"sessionName": channels.SessionName,
	}).ParseFS(files, "pages/layout.html", "pages/card.html", "pages/facts.html"))
	pages := templates{}
	for _, name := range []string{"requests", "log", "story", "access", "agent", "suggest", "away", "missed", "confirm", "signedout", "message"} {
		pages[name] = template.Must(template.Must(base.Clone()).ParseFS(files, "pages/"+name+".html"))
	}
	return pages
}

// line shows a text's start and end on one line, with its line breaks marked.
func line(s string) string { return channels.Ends(marked(s), lineLimit) }

const lineLimit = 600

func marked(s string) string { return strings.ReplaceAll(strings.TrimSpace(s), "\n", audit.LineBreak) }

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// run is neighbouring lines of one colour.
type run struct{ Class, Text string }

// runs colours a diff. Joining like lines keeps a huge one from becoming a million elements.
func runs(p channels.Part) []run {
	if p.Syntax != channels.Diff && p.Syntax != channels.Patch {
		return []run{{Text: p.Text}}
	}
	var out []run
	start, end := 0, 0
	for line := range strings.Lines(p.Text) {
		class := map[byte]string{'+': "added", '-': "removed", '*': "file"}[line[0]]
		if len(out) == 0 || out[len(out)-1].Class != class {
			out, start = append(out, run{Class: class}), end
		}
		end += len(line)
		out[len(out)-1].Text = p.Text[start:end]
	}
	return out
}
