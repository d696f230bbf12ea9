package insidegit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/internal/files"
)

// pendingFile, in a git directory, holds the changes that wait to be saved, each on a line that git reads as a comment.
const (
	pendingFile = "elfbot-pending"
	changeMark  = "#elfbot "
	mostChanges = 200
)

// SaveSettings writes the changes that git has noted inside into a repository's settings. It runs outside, and any script may have
// noted them. So it saves only a branch's upstream on a remote that is there already, and a submodule's address as the
// checkout at root lists it. Scratch is a folder that the sandbox cannot write.
func SaveSettings(ctx context.Context, gitDir, root, scratch string) error {
	noted := files.Start(gitDir+"/"+pendingFile, 1<<20)
	if len(noted) == 0 {
		return nil
	}
	if err := os.Remove(gitDir + "/" + pendingFile); err != nil {
		return err
	}
	dir, err := os.OpenRoot(gitDir)
	if err != nil {
		return err
	}
	defer dir.Close()
	if info, err := dir.Lstat("config"); err != nil || !info.Mode().IsRegular() {
		return fmt.Errorf("%s has no settings to add to", gitDir)
	}
	old, err := dir.ReadFile("config")
	if err != nil {
		return err
	}
	work, err := os.MkdirTemp(scratch, "git-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	draft := work + "/config"
	if err := os.WriteFile(draft, old, 0o600); err != nil {
		return err
	}
	config := func(args ...string) string {
		if args[0] != "--file" {
			args = append([]string{"--file", draft}, args...)
		}
		out, _ := repo.Git(ctx, work, "", append([]string{"config"}, args...)...) // a section that is missing needs no change
		return out
	}
	changes := 0
	for line := range strings.Lines(string(noted)) {
		if change, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), changeMark); ok && changes < mostChanges {
			changes++
			apply(strings.Split(change, "\t"), root, config)
		}
	}
	now, err := os.ReadFile(draft)
	if err != nil || slices.Equal(now, old) {
		return err
	}
	// It is written in place, since a new file would not be covered for the commands that are running.
	f, err := dir.OpenFile("config", os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if _, err = f.Write(now); err == nil {
		err = f.Truncate(int64(len(now)))
	}
	return errors.Join(err, f.Close())
}

func apply(change []string, root string, config func(args ...string) string) {
	name := regexp.MustCompile(`^[^-\x00-\x20\x7f\\~^:?*\[][^\x00-\x20\x7f\\~^:?*\[]*$`)
	if len(change) < 2 || change[0] != "submodule" && slices.ContainsFunc(change[1:], func(word string) bool { return !name.MatchString(word) }) {
		return
	}
	section := "branch." + change[1]
	switch action := change[0]; {
	case action == "track" && len(change) == 4:
		if remote, merge := change[2], change[3]; strings.HasPrefix(merge, "refs/") && (remote == "." || config("remote."+remote+".url") != "") {
			config("--replace-all", section+".remote", remote)
			config("--replace-all", section+".merge", merge)
		}
	case action == "untrack":
		config("--unset-all", section+".remote")
		config("--unset-all", section+".merge")
	case action == "delete":
		config("--remove-section", section)
	case action == "rename" && len(change) == 3:
		config("--remove-section", "branch."+change[2])
		config("--rename-section", section, "branch."+change[2])
	case action == "submodule" && root != "":
		if info, err := os.Lstat(root + "/.gitmodules"); err != nil || !info.Mode().IsRegular() {
			return
		}
		for _, m := range submodules(root, config) {
			if key := "submodule." + m.name; m.name == change[1] && m.url != "" && m.url[0] != '-' && !strings.Contains(m.url, "::") && config(key+".url") == "" {
				config(key+".active", "true")
				config(key+".url", m.url)
			}
		}
	}
}
