package undo

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/agents/checkpoint"
	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/call"
)

// refPart splits a path in a git directory where a ref starts. Before that lies the way to a submodule's repository, if any.
var refPart = regexp.MustCompile(`^((?:/modules/.*?)?)/(?:HEAD$|packed-refs$|refs/(?:heads|remotes)/)`)

// shortID is how much of a commit's name is reported.
const shortID = 12

// movedRepositories lists the git directories in which a branch or HEAD has changed.
func (i *inquiry) movedRepositories() []string {
	gitDirs := map[string]bool{}
	for _, c := range i.changes {
		outer := i.outerGitDir(c.Path)
		if part := refPart.FindStringSubmatch(c.Path[len(outer):]); outer != "" && part != nil && i.store.At(outer+part[1]+"/HEAD", checkpoint.Latest).Exists {
			gitDirs[outer+part[1]] = true
		}
	}
	return slices.Sorted(maps.Keys(gitDirs))
}

// refs maps a repository's refs at a checkpoint, and a detached HEAD, to what they name.
func (i *inquiry) refs(gitDir string, at int64) map[string]string {
	text := func(name string) string { return i.store.Text(i.store.At(gitDir+"/"+name, at), mostRefText) }
	refs := map[string]string{"HEAD": strings.TrimSpace(text("HEAD"))}
	for line := range strings.Lines(text("packed-refs")) {
		id, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		refs[ref] = id
	}
	for file, state := range i.store.Below(gitDir+"/refs", at) {
		refs[file[len(gitDir)+1:]] = strings.TrimSpace(i.store.Text(state, 256))
	}
	maps.DeleteFunc(refs, func(_, id string) bool { return !objectName.MatchString(id) })
	return refs
}

// describeRefs adds a repository's pushes, and the commits that its branches have gained and lost. What came from a remote is no gain.
func (i *inquiry) describeRefs(ctx context.Context, gitDir string, report *call.Changes) {
	before, after := i.refs(gitDir, i.before()), i.refs(gitDir, checkpoint.Latest)
	known, pushed := slices.Collect(maps.Values(before)), map[string]bool{}
	var gained, left []string
	for _, ref := range slices.Sorted(maps.Keys(after)) {
		name, remote := strings.CutPrefix(ref, "refs/remotes/")
		if !remote || after[ref] == before[ref] {
			continue
		}
		for _, move := range i.newMoves(gitDir + "/logs/" + ref) {
			if !move.byPush {
				known = append(known, move.to)
				continue
			}
			pushed[ref], gained = true, append(gained, move.to)
			report.Pushes = append(report.Pushes, call.Pushed{Ref: name, Forced: len(commitsOf(ctx, gitDir, []string{move.from}, []string{move.to})) > 0})
		}
		if !pushed[ref] {
			known = append(known, after[ref])
		}
	}
	for line := range strings.Lines(i.store.Text(i.store.At(gitDir+"/FETCH_HEAD", checkpoint.Latest), mostRefText)) {
		if id, _, _ := strings.Cut(line, "\t"); objectName.MatchString(id) {
			known = append(known, id)
		}
	}
	isWork := func(ref string) bool { return ref == "HEAD" || strings.HasPrefix(ref, "refs/heads/") }
	for ref, id := range after {
		if isWork(ref) && id != before[ref] {
			gained = append(gained, id)
		}
	}
	for ref, id := range before {
		if (isWork(ref) || pushed[ref]) && id != after[ref] {
			left = append(left, id)
		}
	}
	report.Commits = append(report.Commits, commitsOf(ctx, gitDir, gained, known)...)
	delete(after, "refs/stash") // it leads to the commit on which it was made
	for _, commit := range commitsOf(ctx, gitDir, left, slices.Collect(maps.Values(after))) {
		report.Dropped = append(report.Dropped, commit.ID)
	}
}

// A move is one line of a ref's log.
type move struct {
	from, to string
	byPush   bool
}

// newMoves reads the lines that the call added to a ref's log. git writes a push there only once the remote has taken it.
func (i *inquiry) newMoves(log string) (moves []move) {
	text := func(at int64) string { return i.store.Text(i.store.At(log, at), mostRefText) }
	earlier := slices.Collect(strings.Lines(text(i.before())))
	slices.Sort(earlier)
	for line := range strings.Lines(text(checkpoint.Latest)) {
		_, old := slices.BinarySearch(earlier, line)
		if f := strings.Fields(line); !old && len(f) > 2 && objectName.MatchString(f[0]) && objectName.MatchString(f[1]) {
			moves = append(moves, move{from: f[0], to: f[1], byPush: strings.HasSuffix(line, "\tupdate by push\n")})
		}
	}
	return moves
}

// commitsOf lists the commits that some tips lead to and others do not, the oldest first.
func commitsOf(ctx context.Context, gitDir string, tips, not []string) (commits []call.Commit) {
	if len(tips) == 0 {
		return nil
	}
	revisions := strings.Join(append([]string{strings.Join(tips, "\n")}, not...), "\n^") + "\n"
	out, _ := repo.Git(ctx, gitDir, revisions, "rev-list", "--ignore-missing", "--topo-order", "--reverse", "--pretty=oneline", "--stdin")
	for line := range strings.Lines(out) {
		if id, subject, _ := strings.Cut(strings.TrimSpace(line), " "); objectName.MatchString(id) {
			commits = append(commits, call.Commit{ID: id[:shortID], Subject: subject})
		}
	}
	return commits
}
