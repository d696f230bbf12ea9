package undo

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/elfbot/elfbot/agents/checkpoint"
	"github.com/elfbot/elfbot/agents/session"
	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/internal/invisible"
)

// Each thing that keeps a project from being undone has a file beside its store, which holds the words for it.
// Its name gains an ending once the chat has been told.
const (
	problemsDir = "problems"
	told        = ".told"
	failure     = "failure"
	// mostNamed is how many left-out files one checkpoint reports by name.
	mostNamed = 10
	// problemLife is how long a problem is remembered after it was last met.
	problemLife = 30 * 24 * time.Hour
)

func (p Project) problem(name string) string {
	return filepath.Join(p.Shelf.Dir(p.Root), problemsDir, name)
}

// report keeps a problem, unless it is known already.
func (p Project) report(name, text string) {
	file := p.problem(name)
	if os.Chtimes(file+told, time.Time{}, time.Now()) != nil && os.MkdirAll(filepath.Dir(file), 0o700) == nil {
		_ = os.WriteFile(file, []byte(text), 0o600) // on a full disk it stays empty, which says that
	}
}

// Failed keeps the reason why a checkpoint could not be taken.
func (p Project) Failed(err error) {
	if errors.Is(err, ErrNoProject) {
		err = fmt.Errorf("%w; start the agent in the project's own folder", err)
	}
	p.report(failure, fmt.Sprintf("What agents do in %s cannot be undone, since no checkpoint can be taken: %v", invisible.EscapeLine(p.Root), err))
}

// succeeded forgets an earlier failure, and keeps what a checkpoint left out.
func (p Project) succeeded(leftOut map[string]string) {
	_, _ = os.Remove(p.problem(failure)), os.Remove(p.problem(failure+told))
	for name, text := range p.describe(leftOut) {
		p.report(name, text)
	}
}

// describe words what was left out, by the problem's name. A lack of room is one problem, however many files meet it.
func (p Project) describe(leftOut map[string]string) map[string]string {
	texts := map[string]string{}
	for _, file := range slices.Sorted(maps.Keys(leftOut)) {
		switch why, name := leftOut[file], invisible.EscapeLine(file); {
		case why == checkpoint.NoRoom:
			texts["room"] = fmt.Sprintf("Checkpoints have no room for some files, such as %s, so changes to those cannot be undone; raise undo_limit from %s",
				name, humanize.Bytes(uint64(p.Shelf.Bytes)))
		case len(texts) >= mostNamed:
		case why == checkpoint.TooLarge:
			texts[session.Name("file", file)] = fmt.Sprintf("Checkpoints leave out %s, which is over %s, so changes to it cannot be undone; that is a sixteenth of undo_limit",
				name, humanize.Bytes(uint64(p.Shelf.Largest())))
		default:
			texts[session.Name("file", file)] = fmt.Sprintf("Checkpoints leave out %s, which cannot be read, so changes to it cannot be undone", name)
		}
	}
	return texts
}

// forgetSolved drops the problems that a checkpoint which tried every file did not meet, and all that are long past.
func (p Project) forgetSolved(leftOut map[string]string) {
	met := p.describe(leftOut)
	for _, file := range allProblems(p.Shelf) {
		info, err := os.Stat(file)
		solved := filepath.Dir(file) == p.problem("") && met[strings.TrimSuffix(filepath.Base(file), told)] == ""
		if solved || err == nil && time.Since(info.ModTime()) > problemLife {
			_ = os.Remove(file)
		}
	}
}

func allProblems(shelf checkpoint.Shelf) []string {
	return files.Matching(filepath.Dir(shelf.Dir("")), "*/"+problemsDir+"/*")
}

func readProblem(file string) string {
	if text, _ := os.ReadFile(file); len(text) > 0 {
		return string(text)
	}
	return "A checkpoint could not be taken, so calls cannot be undone; the disk that holds elfbot's data seems to be full"
}

// Tell hands over the problems of which the user has not heard yet. If send reports false, they are kept for the next time.
func (p Project) Tell(send func(text string) bool) {
	var claimed, texts []string
	for _, file := range files.Matching(p.problem(""), "*") {
		if !strings.HasSuffix(file, told) && os.Rename(file, file+told) == nil {
			claimed, texts = append(claimed, file), append(texts, readProblem(file+told)+".")
		}
	}
	if len(texts) > 0 && !send(strings.Join(texts, "\n")) {
		for _, file := range claimed {
			_ = os.Rename(file+told, file)
		}
	}
}

// Doctor says what the checkpoints take up, and what they lack.
func Doctor(dataFlag string) (findings []doctor.Finding) {
	shelf, err := OpenShelf(dataFlag)
	if err != nil {
		return nil // the check of the settings says why
	}
	var size int64
	roots := shelf.Roots()
	for _, root := range roots {
		size += shelf.Size(root)
	}
	if len(roots) > 0 {
		findings = append(findings, doctor.Finding{Level: doctor.OK, What: fmt.Sprintf("checkpoints of %s take %s of %s",
			count(len(roots), "project"), humanize.Bytes(uint64(size)), humanize.Bytes(uint64(shelf.Bytes)))})
	}
	for _, file := range allProblems(shelf) {
		what, fix, _ := strings.Cut(readProblem(file), "; ")
		findings = append(findings, doctor.Finding{Level: doctor.Warn, What: what, Fix: fix})
	}
	return findings
}

// count writes a number with its noun.
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
