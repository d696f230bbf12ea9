package undo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/elfbot/elfbot/agents/checkpoint"
	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/internal/invisible"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
	"github.com/elfbot/elfbot/security/redact"
)

const (
	// mostListed is how many files a list of all entries shows of each.
	mostListed = 20
	// mostDiffed is the size of the largest file whose diff is shown.
	mostDiffed = 1 << 20
)

// Listing picks what to print of a project's entries.
type Listing struct {
	ID    int64 // zero is all of them
	Since time.Time
	Diff  bool
}

// PrintChanges lists the calls that changed something, the oldest first, each with its files.
func (p Project) PrintChanges(ctx context.Context, w io.Writer, l Listing) error {
	store, err := p.open(ctx)
	if err != nil { // what was recorded earlier can still be listed
		store, err = p.Shelf.Open(ctx, p.Root)
	}
	if err != nil {
		return err
	}
	// The text is gathered first, so that a pager cannot keep the store locked against the agent.
	var out strings.Builder
	for _, e := range store.Entries() {
		if l.ID != 0 && e.ID != l.ID || e.At.Before(l.Since) {
			continue
		}
		fmt.Fprintln(&out, heading(e))
		lines := p.lines(store, net(store.Changes(e.ID)), e.Losses, l.Diff)
		if len(lines) > mostListed && l.ID == 0 && !l.Diff {
			lines = append(lines[:mostListed], fmt.Sprintf("    and %d more; `elfbot changes %d` lists them\n", len(lines)-mostListed, e.ID))
		}
		fmt.Fprintln(&out, strings.Join(lines, ""))
	}
	err = store.Save()
	store.Close()
	switch {
	case err != nil:
		return err
	case out.Len() == 0 && l.ID != 0:
		return fmt.Errorf("there is no change %d; `elfbot changes` lists them", l.ID)
	case out.Len() == 0:
		fmt.Fprintf(&out, "No call has changed anything in %s.\n", invisible.EscapeLine(p.Root))
	}
	_, err = io.WriteString(w, out.String())
	return err
}

func heading(e checkpoint.Entry) string {
	summary := invisible.EscapeLine(e.Summary)
	if e.Unsure {
		summary = "while this ran on, so perhaps by you: " + summary
	}
	return fmt.Sprintf("%d  %s  %s  %s", e.ID, e.At.Local().Format(time.DateTime), e.Program, summary)
}

// net merges each path's changes into one, and sorts them.
func net(changes []checkpoint.Change) []checkpoint.Change {
	byPath := map[string]checkpoint.Change{}
	for _, c := range changes {
		if earlier, found := byPath[c.Path]; found {
			c.Before = earlier.Before
		}
		byPath[c.Path] = c
	}
	return slices.SortedFunc(maps.Values(byPath), func(a, b checkpoint.Change) int { return strings.Compare(a.Path, b.Path) })
}

// lines describes changes, with the losses first. A repository gets one line, and a folder one only if nothing in it does.
func (p Project) lines(store *checkpoint.Store, changes []checkpoint.Change, losses []checkpoint.Loss, diff bool) []string {
	lost, holders, inGit := map[string]string{}, map[string]bool{}, map[string][]string{}
	for _, loss := range losses {
		lost[loss.Path] = loss.How
	}
	for _, c := range changes {
		holders[path.Dir(c.Path)] = true
	}
	var first, rest []string
	for _, c := range changes {
		gitDir, inside := store.GitDir(c.Path)
		switch {
		case c.Before == c.After || store.Minor(c) || holders[c.Path] && c.Before.Exists != c.After.Exists:
		case gitDir != "":
			inGit[gitDir] = append(inGit[gitDir], gitPart(inside))
		case lost[c.Path] != "":
			first = append(first, p.line(lost[c.Path], c, "  (lost work)")+p.diff(store, c, diff))
		default:
			rest = append(rest, p.line(verb(c), c, "")+p.diff(store, c, diff))
		}
	}
	for _, gitDir := range slices.Sorted(maps.Keys(inGit)) {
		parts := slices.Compact(slices.Sorted(slices.Values(inGit[gitDir])))
		if named := slices.DeleteFunc(slices.Clone(parts), isByProduct); len(named) > 0 {
			parts = named
		}
		about := ": " + strings.Join(parts[:min(len(parts), 8)], ", ")
		if slices.ContainsFunc(losses, func(loss checkpoint.Loss) bool { return files.Within(loss.Path, gitDir) }) {
			about += "  (lost history)"
		}
		first = append(first, p.line("git", checkpoint.Change{Path: gitDir}, about))
	}
	return append(first, rest...)
}

// isByProduct knows the files that git writes along with whatever it was asked to do.
func isByProduct(part string) bool {
	return slices.Contains([]string{"COMMIT_EDITMSG", "ORIG_HEAD", "FETCH_HEAD", "AUTO_MERGE", "objects"}, part)
}

// gitPart names what a path in a git directory belongs to.
func gitPart(inside string) string {
	inside = strings.TrimPrefix(inside, "logs/")
	for prefix, word := range map[string]string{"refs/heads/": "branch ", "refs/tags/": "tag ", "refs/remotes/": "remote branch ", "refs/stash": "stash"} {
		if name, found := strings.CutPrefix(inside, prefix); found {
			return word + name
		}
	}
	top, _, _ := strings.Cut(inside, "/")
	return top
}

func (p Project) line(word string, c checkpoint.Change, more string) string {
	name := p.Name(c.Path)
	if c.After.Mode.IsDir() || !c.After.Exists && c.Before.Mode.IsDir() {
		name += "/"
	}
	if c.Before.LeftOut() {
		more += "  (no copy was kept)"
	}
	return fmt.Sprintf("    %-9s %s\n", word, invisible.EscapeLine(name+more))
}

func verb(c checkpoint.Change) string {
	switch {
	case !c.Before.Exists:
		return "added"
	case !c.After.Exists:
		return "deleted"
	case c.Before.Blob == c.After.Blob && c.Before.Mode != c.After.Mode:
		return "mode"
	}
	return "changed"
}

// diff shows how a file's text changed, with secrets masked, if that is wanted.
func (p Project) diff(store *checkpoint.Store, c checkpoint.Change, wanted bool) (text string) {
	if !wanted {
		return ""
	}
	if c.Before.Exists && c.After.Exists && c.Before.Mode != c.After.Mode {
		text = fmt.Sprintf("mode %v became %v\n", c.Before.Mode, c.After.Mode)
	}
	before, after := store.Text(c.Before, mostDiffed), store.Text(c.After, mostDiffed)
	m := place.NewMachine(p.Root, "", "", false)
	switch both := before + after; {
	case c.Before.Blob == c.After.Blob:
		return text
	case firewall.Protection(m, effect.Read, m.Clean(c.Path)) != firewall.Pass:
		return text + "(it may hold secrets, so it is not shown)\n"
	case max(c.Before.Size, c.After.Size) > mostDiffed || !utf8.ValidString(both) || strings.Contains(both, "\x00"):
		return text + fmt.Sprintf("(%d bytes became %d)\n", c.Before.Size, c.After.Size)
	}
	name := invisible.EscapeLine(p.Name(c.Path))
	return text + invisible.Escape(udiff.Unified("a/"+name, "b/"+name, redact.Text(before), redact.Text(after)))
}

// Summary lists what an undo did, with at most so many files of each kind.
func (p Project) Summary(r Reverted, most int) string {
	var out strings.Builder
	list := func(lines []string) {
		out.WriteString(strings.Join(lines[:min(len(lines), most)], ""))
		if len(lines) > most {
			fmt.Fprintf(&out, "    and %d more\n", len(lines)-most)
		}
	}
	holders, inGit := map[string]bool{}, map[string]bool{}
	for file := range r.Plan.Steps {
		holders[path.Dir(file)] = true
	}
	var reverted, kept []string
	for _, c := range net(slices.Collect(maps.Values(r.Plan.Steps))) {
		switch gitDir, _ := r.Plan.GitDir(c.Path); {
		case holders[c.Path] && c.Before.Exists != c.After.Exists:
		case gitDir != "" && !inGit[gitDir]:
			inGit[gitDir], reverted = true, append(reverted, p.line("reverted", checkpoint.Change{Path: gitDir, After: checkpoint.State{Mode: fs.ModeDir}}, ""))
		case gitDir == "":
			reverted = append(reverted, p.line(cmp.Or(map[string]string{"added": "restored", "deleted": "removed"}[verb(c)], "reverted"), c, ""))
		}
	}
	for _, file := range slices.Sorted(maps.Keys(r.Plan.Kept)) {
		kept = append(kept, p.line("kept", checkpoint.Change{Path: file}, ": "+r.Plan.Kept[file]))
	}
	list(reverted)
	list(kept)
	return out.String()
}

// PrintUndo says which entries an undo took back, and what became of each file.
func (p Project) PrintUndo(w io.Writer, r Reverted, dryRun bool) {
	title := "Undid"
	if dryRun {
		title = "Would undo"
	}
	for _, e := range r.Entries {
		fmt.Fprintln(w, title, heading(e))
	}
	fmt.Fprint(w, p.Summary(r, len(r.Plan.Steps)+len(r.Plan.Kept)))
	for _, e := range r.Passed {
		fmt.Fprintf(w, "Left alone, unless you name it: %s\n", heading(e))
	}
	switch {
	case r.ID != 0:
		fmt.Fprintf(w, "`elfbot undo %d` takes this back.\n", r.ID)
	case len(r.Plan.Steps) == 0:
		fmt.Fprintln(w, "Nothing was left to take back.")
	}
}
