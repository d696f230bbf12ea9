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
	"github.com/elfbot/elfbot/internal/files"
)

// mostRefText is the size of the largest packed-refs or reflog that is read.
const mostRefText = 32 << 20

// historyPart splits a path in a git directory where the refs or objects start. Before that lies the way to a submodule's repository, if any.
var historyPart = regexp.MustCompile(`^(.*?)/(logs/refs/stash|logs/refs/heads|refs/heads|refs/tags|packed-refs|reftable|objects)(?:/|$)`)

// lostHistory lists the repositories from which the call took commits or stashes that git no longer leads to.
func (i *inquiry) lostHistory(ctx context.Context) (losses []checkpoint.Loss) {
	gitDirs := map[string]bool{}
	for _, c := range i.changes {
		outer := i.outerGitDir(c.Path)
		// A packed branch that moves gets a new file, so a file that is made counts too.
		if part := historyPart.FindStringSubmatch(c.Path[len(outer):]); outer != "" && part != nil && (part[2] != "objects" || !c.After.Exists) {
			gitDirs[outer+part[1]] = true
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(gitDirs)) {
		if !i.store.At(dir+"/HEAD", i.before()).Exists || i.moved(dir) {
			continue
		}
		if i.lostCommits(ctx, dir) || i.lostStash(ctx, dir) {
			losses = append(losses, checkpoint.Loss{Path: dir, How: call.LostHistory})
		}
	}
	return losses
}

// outerGitDir returns the outermost git directory that holds a path.
func (i *inquiry) outerGitDir(file string) string {
	dir, _ := i.store.GitDir(file)
	return dir
}

// moved reports whether a repository that has gone has arrived somewhere else in the project, known by its reflog or its index.
func (i *inquiry) moved(gitDir string) bool {
	if i.store.At(gitDir+"/HEAD", checkpoint.Latest).Exists {
		return false
	}
	log, index := i.store.At(gitDir+"/logs/HEAD", i.before()).Blob, i.store.At(gitDir+"/index", i.before()).Blob
	return slices.ContainsFunc(i.changes, func(c checkpoint.Change) bool {
		return !c.Before.Exists && c.After.Blob != "" && (c.After.Blob == log || c.After.Blob == index)
	})
}

var objectName = regexp.MustCompile(`^[0-9a-f]{40,64}$`)

// tips maps a repository's branches and tags to what they named before the call. It also tells which of them are the session's own.
func (i *inquiry) tips(gitDir string) (tips map[string]string, own map[string]bool) {
	tips, own = map[string]string{}, map[string]bool{}
	packed := i.store.At(gitDir+"/packed-refs", i.before())
	for line := range strings.Lines(i.store.Text(packed, mostRefText)) {
		id, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		tips[ref], own[ref] = id, i.ledger().Owns(gitDir+"/packed-refs", packed.Blob)
	}
	for _, kind := range []string{"/refs/heads", "/refs/tags"} {
		for file, state := range i.store.Below(gitDir+kind, i.before()) {
			// A commit on the user's packed branch makes a new file for it, and the branch is still the user's.
			ref := file[len(gitDir)+1:]
			own[ref] = i.ledger().Owns(file, state.Blob) && (tips[ref] == "" || own[ref])
			tips[ref] = strings.TrimSpace(i.store.Text(state, 256))
		}
	}
	maps.DeleteFunc(tips, func(ref, id string) bool {
		return !objectName.MatchString(id) || !strings.HasPrefix(ref, "refs/heads/") && !strings.HasPrefix(ref, "refs/tags/")
	})
	return tips, own
}

// lostCommits reports whether a tip has gone, is in no ref or reflog any more, or was replaced by a history that shares nothing with it.
func (i *inquiry) lostCommits(ctx context.Context, gitDir string) bool {
	tips, own := i.tips(gitDir)
	gone := !i.store.At(gitDir+"/HEAD", checkpoint.Latest).Exists
	if !gone || i.ledger().Owns(gitDir+"/HEAD", i.store.At(gitDir+"/HEAD", i.before()).Blob) {
		maps.DeleteFunc(tips, func(ref, _ string) bool { return own[ref] })
	}
	if gone {
		return len(tips) > 0 || i.store.At(gitDir+"/reftable", i.before()).Exists
	}
	if len(tips) == 0 {
		return false
	}
	ids := slices.Collect(maps.Values(tips))
	held := repo.Repo{Root: gitDir}.Has(ctx, ids)
	if slices.ContainsFunc(ids, func(id string) bool { return !held[id] }) {
		return ctx.Err() == nil
	}
	stranded := func(from ...string) []string {
		out, _ := repo.Git(ctx, gitDir, strings.Join(ids, "\n")+"\n", append([]string{"rev-list", "--ignore-missing", "--stdin", "--not"}, from...)...)
		return strings.Fields(out)
	}
	offRefs := stranded("--all")
	if len(offRefs) == 0 {
		return false
	}
	if len(stranded("--all", "--reflog")) > 0 {
		return true
	}
	for ref, id := range tips {
		if slices.Contains(offRefs, id) && i.cutOff(ctx, gitDir, ref, id) {
			return true
		}
	}
	return false
}

// cutOff reports whether a branch's history of several commits has been replaced whole, other than by a rebase.
func (i *inquiry) cutOff(ctx context.Context, gitDir, ref, tip string) bool {
	log := func(at int64) string { return i.store.Text(i.store.At(gitDir+"/logs/HEAD", at), mostRefText) }
	if strings.Contains(strings.TrimPrefix(log(checkpoint.Latest), log(i.before())), "\trebase") {
		return false
	}
	commits, _ := repo.Git(ctx, gitDir, "", "rev-list", "--max-count=2", tip)
	base, err := repo.Git(ctx, gitDir, "", "merge-base", tip, ref)
	if err != nil { // the branch has gone
		base, err = repo.Git(ctx, gitDir, "", "merge-base", tip, "HEAD")
	}
	return len(strings.Fields(commits)) == 2 && base == "" && err == nil
}

// lostStash reports whether the call dropped a stash without applying it, while the files do not hold its changes either.
func (i *inquiry) lostStash(ctx context.Context, gitDir string) bool {
	log := gitDir + "/logs/refs/stash"
	was := i.store.At(log, i.before())
	applied := slices.ContainsFunc(i.changes, func(c checkpoint.Change) bool { return i.outerGitDir(c.Path) == "" && c.After.IsFile() })
	if applied || !was.Exists {
		return false
	}
	left := i.store.Text(i.store.At(log, checkpoint.Latest), mostRefText)
	for line := range strings.Lines(i.store.Text(was, mostRefText)) {
		f := strings.Fields(line)
		if len(f) < 2 || !objectName.MatchString(f[1]) || strings.Contains(left, " "+f[1]+" ") {
			continue
		}
		out, err := repo.Git(ctx, gitDir, "", "diff-tree", "-r", "-z", "--no-renames", "--diff-filter=AM", f[1]+"^", f[1])
		if err != nil {
			return ctx.Err() == nil
		}
		// Each file is ":MODE MODE BLOB BLOB STATUS", and then its name.
		for file := range slices.Chunk(strings.Split(out, "\x00"), 2) {
			blobs := strings.Fields(file[0])
			if len(file) == 2 && len(blobs) == 5 && !i.stillHeld(gitDir, file[1], blobs[3]) {
				return true
			}
		}
	}
	return false
}

// stillHeld reports whether a stashed content is the session's own, or is what the checkout's file holds.
func (i *inquiry) stillHeld(gitDir, name, blob string) bool {
	root := i.Root
	if checkout, found := strings.CutSuffix(gitDir, "/.git"); found && files.Within(checkout, i.Root) {
		root = checkout
	}
	file := files.Real(root + "/" + name)
	return i.store.At(file, checkpoint.Latest).Blob == blob || i.ledger().Owns(file, blob)
}
