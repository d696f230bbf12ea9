package courier

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
)

// How much one act lists. A push of more files than these is never covered by a grant.
const (
	maxCommitsListed = 200
	maxFilesListed   = 3000
	maxSubject       = 200
)

// describe fills in what a push would do, from the mirror alone. It returns the commits that the remote has on no branch yet.
// The push is one of that many, which share the room for listing.
func (m mirror) describe(ctx context.Context, p *call.Push, held listing, pushedBefore []string, of int) (fresh []string, err error) {
	_, isBranch := p.Branch()
	p.Default = isBranch && (held.defaultHead == "" || strings.EqualFold(p.Ref, held.defaultHead))
	if p.Old != "" {
		// A branch that is deleted loses what the default branch does not hold.
		kept := p.New
		if kept == "" && !p.Default {
			kept = held.refs[held.defaultHead]
		}
		dropped, err := m.commits(ctx, p.Old, kept)
		if err != nil {
			return nil, err
		}
		own := map[string]bool{}
		for _, hash := range pushedBefore {
			own[hash] = true
		}
		p.Forced = p.New != "" && (len(dropped) > 0 || !isBranch && strings.HasPrefix(p.Ref, "refs/tags/"))
		p.DropsOthers = slices.ContainsFunc(dropped, func(c commit) bool { return !own[c.hash] })
		p.Dropped = listCommits(dropped, of)
	}
	if p.New == "" {
		return nil, nil
	}
	var branches []string
	for ref, hash := range held.refs {
		if strings.HasPrefix(ref, "refs/heads/") {
			branches = append(branches, hash)
		}
	}
	unseen, err := m.commits(ctx, p.New, branches...)
	shown := unseen
	if err == nil && p.Old != "" {
		// What a rebase brings along from the default branch is not the agent's to answer for.
		shown, err = m.commits(ctx, p.New, p.Old, held.refs[held.defaultHead])
	}
	if err != nil {
		return nil, err
	}
	p.Commits = listCommits(shown, of)
	changes, err := m.changes(ctx, strings.Join(append(hashes(shown), ""), "\n"), "--stdin", "-c", "--root", "--no-commit-id")
	if err == nil && slices.ContainsFunc(shown, func(c commit) bool { return c.merge }) {
		err = m.addMerged(ctx, changes, *p, held.refs[held.defaultHead])
	}
	paths := slices.Sorted(maps.Keys(changes))
	for _, path := range paths[:min(len(paths), maxFilesListed/of)] {
		p.Files.Lines = append(p.Files.Lines, changes[path]+" "+path)
	}
	p.Files.More = len(paths) - len(p.Files.Lines)
	return hashes(unseen), err
}

// addMerged adds the files that a merge changes by taking them from an old commit, which shows as no commit's own change.
// They differ both from what the branch held, and from the default branch where the two part.
func (m mirror) addMerged(ctx context.Context, changes map[string]string, p call.Push, defaultTip string) error {
	const emptyTree = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
	base, _ := m.git(ctx, "", "merge-base", defaultTip, p.New) // with none, every file counts
	sinceBase, err := m.changes(ctx, "", cmp.Or(strings.TrimSpace(base), emptyTree), p.New)
	if err != nil {
		return err
	}
	sinceOld, err := m.changes(ctx, "", cmp.Or(p.Old, strings.TrimSpace(base), emptyTree), p.New)
	for path, change := range sinceOld {
		if sinceBase[path] != "" && changes[path] == "" {
			changes[path] = change
		}
	}
	return err
}

type commit struct {
	hash, subject string
	merge         bool
}

// commits lists those that lead to a tip and to none of the others, the newest first. An empty hash is skipped.
func (m mirror) commits(ctx context.Context, tip string, others ...string) (all []commit, err error) {
	revisions := tip + "\n"
	for _, other := range others {
		if other != "" {
			revisions += "^" + other + "\n"
		}
	}
	out, err := m.git(ctx, revisions, "log", "--stdin", "--topo-order", "--format=%H %P%n%s", "-z")
	for record := range strings.SplitSeq(out, "\x00") {
		if line, subject, found := strings.Cut(record, "\n"); found {
			names := strings.Fields(line)
			all = append(all, commit{names[0], subject, len(names) > 2})
		}
	}
	return all, err
}

func hashes(commits []commit) (all []string) {
	for _, c := range commits {
		all = append(all, c.hash)
	}
	return all
}

func listCommits(commits []commit, of int) call.Listing {
	var l call.Listing
	for _, c := range commits[:min(len(commits), max(1, maxCommitsListed/of))] {
		l.Lines = append(l.Lines, c.hash[:8]+" "+shorten(c.subject))
	}
	l.More = len(commits) - len(l.Lines)
	return l
}

// shorten cuts a long subject between words, so that no half of a secret is left where masking would miss it.
func shorten(subject string) string {
	if len(subject) > maxSubject {
		subject = subject[:strings.LastIndexByte(subject[:maxSubject], ' ')+1] + "…"
	}
	return strings.ToValidUTF8(subject, "\uFFFD")
}

// changes runs diff-tree, and gives A, M or D for each file. A secret that one commit adds and the next deletes is sent all the same, so it stays an A.
func (m mirror) changes(ctx context.Context, stdin string, args ...string) (map[string]string, error) {
	out, err := m.git(ctx, stdin, append(strings.Fields("diff-tree -r --no-renames --name-status -z"), args...)...)
	changes := map[string]string{}
	for pair := range slices.Chunk(strings.Split(out, "\x00"), 2) {
		if len(pair) < 2 {
			break
		}
		change, path := "M", strings.ToValidUTF8(pair[1], "\uFFFD")
		switch { // a merge has a letter for each parent
		case strings.Contains(pair[0], "A") || changes[path] == "A":
			change = "A"
		case strings.Trim(pair[0], "D") == "" && changes[path] != "M":
			change = "D"
		}
		changes[path] = change
	}
	return changes, err
}
