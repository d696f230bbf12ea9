package undo

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/elfbot/elfbot/agents/built"
	"github.com/elfbot/elfbot/agents/checkpoint"
	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/agents/session"
	"github.com/elfbot/elfbot/agents/work"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/security/firewall/place"
)

const (
	// gitPatience bounds all the questions to git about one call.
	gitPatience = 20 * time.Second
	// mostCompared is the size of the largest file whose text is compared.
	mostCompared = 4 << 20
)

// An inquiry looks into what one call changed at one checkpoint.
type inquiry struct {
	Project
	store   *checkpoint.Store
	call    *checkpoint.Call
	changes []checkpoint.Change // sorted by path
	session session.Store
	ledger  func() work.Ledger
	objects map[string]bool // those of git's that the call made; nil until needed
}

func newInquiry(p Project, store *checkpoint.Store, c *checkpoint.Call, changes []checkpoint.Change) *inquiry {
	i := &inquiry{Project: p, store: store, call: c, changes: changes, session: session.Open(p.Shelf.Data, c.Session)}
	i.ledger = sync.OnceValue(func() work.Ledger { return work.Read(i.session) })
	return i
}

// before is the checkpoint from which the changes start.
func (i *inquiry) before() int64 { return i.changes[0].Checkpoint - 1 }

// losses lists the user's own work that the call destroyed. What a person had approved is settled already.
func (i *inquiry) losses(ctx context.Context) (losses []checkpoint.Loss) {
	ctx, cancel := context.WithTimeout(ctx, gitPatience)
	defer cancel()
	byCheckout, checkouts := map[repo.Repo][]checkpoint.Change{}, map[string]repo.Repo{}
	for _, c := range i.suspects() {
		dir := path.Dir(c.Path)
		if _, known := checkouts[dir]; !known {
			checkouts[dir] = repo.Repo{}
			if found := repo.Find(dir); files.Within(found.Root, i.Root) {
				checkouts[dir] = found
			}
		}
		byCheckout[checkouts[dir]] = append(byCheckout[checkouts[dir]], c)
	}
	for checkout, suspects := range byCheckout {
		losses = append(losses, i.lostFiles(ctx, checkout, suspects)...)
	}
	slices.SortFunc(losses, func(a, b checkpoint.Loss) int { return strings.Compare(a.Path, b.Path) })
	losses = append(i.lostHistory(ctx), losses...)
	// A file that was written anew may be an ordinary edit, so it counts only beside a sure loss.
	if !slices.ContainsFunc(losses, func(l checkpoint.Loss) bool { return l.How != call.LostOverwritten }) {
		return nil
	}
	sure := false
	for n, loss := range losses {
		losses[n].Settled = slices.ContainsFunc(i.call.Approved, func(pattern string) bool {
			return pattern == loss.Path || files.Within(loss.Path, pattern) || place.MatchAcross(pattern, loss.Path) || place.MatchAcross(pattern+"/*", loss.Path)
		})
		sure = sure || !losses[n].Settled && loss.How != call.LostOverwritten
	}
	if !sure {
		return slices.DeleteFunc(losses, func(l checkpoint.Loss) bool { return !l.Settled })
	}
	return losses
}

// suspects are the changes that replaced or removed a file's content, unless that was the session's own or has only moved.
func (i *inquiry) suspects() (suspects []checkpoint.Change) {
	arrived := map[string]bool{}
	for _, c := range i.changes {
		arrived[c.After.Blob] = true
	}
	made := i.madeEarlier()
	for _, c := range i.changes {
		gitDir, _ := i.store.GitDir(c.Path)
		switch {
		case !c.Before.IsFile() || c.Before.Size == 0 || c.Before.LeftOut() || arrived[c.Before.Blob]:
		case gitDir != "" || path.Base(c.Path) == ".git" || isScratch(c.Path):
		case len(i.call.Only) > 0 && i.gone(c) == "": // an edit tool's ordinary work
		case made[c.Path].After == c.Before && !i.takenFromUser(made[c.Path]):
		case !i.ledger().Owns(c.Path, c.Before.Blob):
			suspects = append(suspects, c)
		}
	}
	return suspects
}

// isScratch knows the files that editors and SQLite keep beside another, and remove by themselves.
func isScratch(file string) bool {
	return slices.ContainsFunc([]string{"~", "-wal", "-shm", "-journal", ".swo", ".swx"}, func(end string) bool { return strings.HasSuffix(file, end) })
}

// gone says whether a file was deleted or emptied; nothing if it was neither.
func (i *inquiry) gone(c checkpoint.Change) string {
	const blank = 2 // a line end
	switch {
	case !c.After.IsFile():
		return call.LostDeleted
	case c.After.Size <= blank && strings.TrimSpace(i.store.Text(c.After, blank)) == "":
		return call.LostEmptied
	}
	return ""
}

// lostFiles asks one checkout's git which of the suspects it cannot restore. The checkout may be none.
func (i *inquiry) lostFiles(ctx context.Context, checkout repo.Repo, suspects []checkpoint.Change) (losses []checkpoint.Loss) {
	blobs := func(rev string) map[string]string {
		if checkout.Root == "" {
			return nil
		}
		names := make([]string, len(suspects))
		for n, c := range suspects {
			names[n] = c.Path[len(checkout.Root)+1:]
		}
		return checkout.Blobs(ctx, rev, names)
	}
	head, index, fetched := blobs("HEAD"), blobs(""), sync.OnceValue(func() map[string]string { return blobs("FETCH_HEAD") })
	output := i.outputTest(ctx, checkout, suspects)
	how := map[checkpoint.Change]string{}
	for _, c := range suspects {
		kept := []string{head[c.Path], index[c.Path]}
		tracked := head[c.Path] != "" || index[c.Path] != ""
		if slices.Contains(kept, c.Before.Blob) || i.ledger().Owns(c.Path, c.Before.Blob, kept...) || !tracked && output(c) {
			continue
		}
		way := i.gone(c)
		// It was reverted if it now holds what git had before the call, or has fetched. An edit that was then committed is new to git.
		if way == "" && tracked && slices.ContainsFunc(i.gitNames(c.After), func(id string) bool {
			return slices.Contains(kept, id) && (!i.madeObject(id) || fetched()[c.Path] == id)
		}) {
			way = call.LostReverted
		}
		if way != call.LostDeleted {
			way = i.compare(c, way)
		}
		if way != "" {
			how[c] = way
		}
	}
	var reachable map[string]bool
	ids := map[string][]string{}
	if checkout.Root == "" { // a worktree that was removed still has its repository
		checkout.Root = i.store.Shared()
	}
	if checkout.Root != "" && len(how) > 0 {
		for c := range how {
			ids[c.Path] = i.gitNames(c.Before)
		}
		reachable = checkout.Reachable(ctx, slices.Concat(slices.Collect(maps.Values(ids))...))
	}
	for c, way := range how {
		if !slices.ContainsFunc(ids[c.Path], func(id string) bool { return reachable[id] }) {
			losses = append(losses, checkpoint.Loss{Path: c.Path, How: way})
		}
	}
	return losses
}

// compare corrects the way in which a file was lost by its text. A change of layout is no loss, and one that leaves no line is one.
func (i *inquiry) compare(c checkpoint.Change, way string) string {
	before, after := i.store.Text(c.Before, mostCompared), i.store.Text(c.After, mostCompared)
	switch {
	case before == "": // it is too large
	case slices.Equal(strings.Fields(before), strings.Fields(after)):
		return ""
	case way == "" && !shareALine(before, after):
		return call.LostOverwritten
	}
	return way
}

// shareALine reports whether two texts have a line in common that is more than punctuation.
func shareALine(a, b string) bool {
	lines := map[string]bool{}
	for line := range strings.Lines(a) {
		lines[strings.TrimSpace(line)] = true
	}
	for line := range strings.Lines(b) {
		if line = strings.TrimSpace(line); len(line) > len("});") && lines[line] {
			return true
		}
	}
	return false
}

// outputTest returns a test of whether an untracked file is build output or a log.
func (i *inquiry) outputTest(ctx context.Context, checkout repo.Repo, suspects []checkpoint.Change) func(checkpoint.Change) bool {
	ignored := sync.OnceValue(func() map[string]bool {
		names := map[string]bool{}
		for _, c := range suspects {
			for dir := path.Dir(c.Path); checkout.Root != "" && len(dir) > len(checkout.Root); dir = path.Dir(dir) {
				if built.Folder(path.Base(dir)) != built.No {
					names["."+dir[len(checkout.Root):]+"/"] = true
				}
			}
		}
		found, _ := checkout.Ignored(ctx, slices.Collect(maps.Keys(names))) // without an answer, none is
		return found
	})
	return func(c checkpoint.Change) bool {
		for dir := path.Dir(c.Path); len(dir) > len(i.Root); dir = path.Dir(dir) {
			odds := built.Folder(path.Base(dir))
			if odds == built.Certain || odds == built.Likely && path.Dir(dir) == i.Root ||
				odds != built.No && checkout.Root != "" && len(dir) > len(checkout.Root) && ignored()["."+dir[len(checkout.Root):]+"/"] {
				return true
			}
		}
		return built.File(c.Path, c.Before.Mode, func() []byte { return i.store.Start(c.Before) })
	}
}

// gitNames lists the names under which git may hold a content: as it is, with Unix line ends, as a pointer of LFS, and by SHA-256.
func (i *inquiry) gitNames(state checkpoint.State) []string {
	plain, object := sha256.New(), sha256.New()
	fmt.Fprintf(object, "blob %d\x00", state.Size)
	if i.store.Copy(io.MultiWriter(plain, object), state) != nil {
		return nil
	}
	pointer := fmt.Appendf(nil, "version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n", plain.Sum(nil), state.Size)
	names := []string{state.Blob, repo.Blob(pointer), fmt.Sprintf("%x", object.Sum(nil))}
	if text := i.store.Text(state, mostCompared); strings.Contains(text, "\r\n") {
		names = append(names, repo.Blob([]byte(strings.ReplaceAll(text, "\r\n", "\n"))))
	}
	return names
}

// madeObject reports whether the call added an object to a repository.
func (i *inquiry) madeObject(id string) bool {
	if i.objects == nil {
		i.objects = map[string]bool{}
		for _, c := range i.changes {
			if !c.Before.Exists && path.Base(path.Dir(path.Dir(c.Path))) == "objects" {
				i.objects[path.Base(path.Dir(c.Path))+path.Base(c.Path)] = true
			}
		}
	}
	return i.objects[id]
}
