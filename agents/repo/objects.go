package repo

import (
	"bufio"
	"context"
	"crypto/sha1" //nolint:gosec // git names a file's content with it
	"encoding/hex"
	"fmt"
	"hash"
	"strings"
)

// NewBlobHash returns the hash that gives git's name for a content of this size.
func NewBlobHash(size int64) hash.Hash {
	h := sha1.New() //nolint:gosec // as above
	fmt.Fprintf(h, "blob %d\x00", size)
	return h
}

// Blob returns git's name for a content.
func Blob(content []byte) string {
	h := NewBlobHash(int64(len(content)))
	h.Write(content)
	return hex.EncodeToString(h.Sum(nil))
}

// Pathspecs limits a command to the names, unless they are too many for that to help.
func Pathspecs(names []string) []string {
	if len(names) > 200 {
		return nil
	}
	specs := []string{"--"}
	for _, name := range names {
		specs = append(specs, ":(literal)"+name)
	}
	return specs
}

// Blobs maps the full paths of files to their blobs in a revision, or in the index if rev is empty.
// The names are from the root; with none, it lists every file. A revision that does not exist has no files.
func (r Repo) Blobs(ctx context.Context, rev string, names []string) map[string]string {
	args, field := []string{"ls-files", "--stage", "-z"}, 1
	if rev != "" {
		args, field = []string{"ls-tree", "-r", "-z", rev}, 2
	}
	out, _ := Git(ctx, r.Root, "", append(args, Pathspecs(names)...)...)
	blobs := map[string]string{}
	for line := range strings.SplitSeq(out, "\x00") {
		head, name, _ := strings.Cut(line, "\t")
		if fields := strings.Fields(head); len(fields) == 3 {
			blobs[r.Root+"/"+name] = fields[field]
		}
	}
	return blobs
}

// Ignored tells which of the names, given from the root, git's ignore files match.
func (r Repo) Ignored(ctx context.Context, names []string) (map[string]bool, error) {
	out, err := Git(ctx, r.Root, strings.Join(names, "\x00"), "check-ignore", "--no-index", "--stdin", "-z")
	found := map[string]bool{}
	for name := range strings.SplitSeq(out, "\x00") {
		if name != "" {
			found[name] = true
		}
	}
	return found, err
}

// Has tells which of the objects the repository holds, reachable or not.
func (r Repo) Has(ctx context.Context, ids []string) map[string]bool {
	out, _ := Git(ctx, r.Root, strings.Join(ids, "\n")+"\n", "cat-file", "--batch-check=%(objectname)")
	held := map[string]bool{}
	for line := range strings.Lines(out) {
		if id := strings.TrimSpace(line); !strings.Contains(id, " ") {
			held[id] = true
		}
	}
	return held
}

// Reachable tells which of the objects a ref, a reflog or the index leads to.
// If ctx ends before the whole history is searched, every object that the repository holds counts.
func (r Repo) Reachable(ctx context.Context, ids []string) map[string]bool {
	held, found := r.Has(ctx, ids), map[string]bool{}
	if len(held) == 0 {
		return found
	}
	search, stop := context.WithCancel(ctx)
	defer stop()
	cmd := command(search, r.Root, "rev-list", "--objects", "--in-commit-order", "--no-object-names", "--missing=allow-any", "--all", "--reflog", "--indexed-objects")
	out, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		return found
	}
	for lines := bufio.NewScanner(out); len(found) < len(held) && lines.Scan(); {
		if held[string(lines.Bytes())] {
			found[lines.Text()] = true
		}
	}
	stop()
	_ = cmd.Wait() // it was stopped, or has said all that it could
	if ctx.Err() != nil {
		return held
	}
	return found
}
