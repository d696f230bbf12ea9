package inside

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/agents/courier/wire"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/forge"
)

// gh stands in for gh. It reads the files that the arguments name here, so that the real one reads none outside.
func gh(ctx context.Context, program, advice string, args []string) (int, error) {
	if len(args) == 0 || slices.Contains([]string{"help", "version", "--version"}, args[0]) || asksForHelp(args) {
		_ = os.Setenv("GH_CONFIG_DIR", os.Getenv(wire.DoorVariable)) // an empty one, since the user's cannot be read here
		return runHere(ctx, os.Stdin, program, args...)
	}
	request := wire.Request{Op: wire.GH}
	inProject := git(ctx, "config", "elfbot.courier") == "true"
	if inProject {
		request.Branch = git(ctx, "symbolic-ref", "--quiet", "--short", "HEAD")
		request.Remote, request.Merge = whereBranchIs(ctx, request.Branch)
	}
	args, err := fill(ctx, args)
	if err != nil {
		return 0, err
	}
	command, err := forge.ReadGH(args, request.Branch, func(path string) (string, error) {
		text, err := readFile(path)
		request.Files = append(request.Files, call.File{Path: path, Text: text})
		return text, err
	})
	switch {
	case errors.Is(err, forge.ErrNotCarried) && len(args) > 1 && args[0] == "pr" && args[1] == "checkout":
		return 0, fmt.Errorf("%w. Use `git fetch origin` and `git switch BRANCH`, or for a fork `git fetch origin pull/NUMBER/head:NAME`", err)
	case errors.Is(err, forge.ErrNotCarried):
		return 0, fmt.Errorf("%w. %s", err, advice)
	case err != nil:
		return 0, err
	case command.UsesCurrentRepo() && (!inProject || os.Getenv("GH_REPO") != ""):
		return 0, errors.New("outside the project's own repository, or with GH_REPO set, name the repository in the command, as with --repo")
	}
	request.Args = args
	return send(ctx, request, nil, os.Stdout)
}

// asksForHelp counts --help only where it cannot be another flag's value.
func asksForHelp(args []string) bool {
	at := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") })
	return at >= 0 && (args[at] == "--help" || args[at] == "-h" && at == len(args)-1)
}

func readFile(path string) (string, error) {
	const most = 256 << 10
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return "", err
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, most+1))
	if len(data) > most {
		return "", fmt.Errorf("%s is over the courier's limit of %d KiB", path, most>>10)
	}
	return string(data), err
}

// whereBranchIs finds the remote that a branch was pushed to, and its ref there. Both are empty if there is none.
func whereBranchIs(ctx context.Context, branch string) (remote, merge string) {
	remote, merge = git(ctx, "config", "branch."+branch+".remote"), git(ctx, "config", "branch."+branch+".merge")
	if merge == "refs/heads/"+branch || strings.HasPrefix(merge, "refs/pull/") {
		return remote, merge
	}
	for _, name := range slices.Concat([]string{"origin"}, strings.Fields(git(ctx, "remote"))) {
		if git(ctx, "rev-parse", "--quiet", "--verify", "refs/remotes/"+name+"/"+branch) != "" {
			return name, "refs/heads/" + branch
		}
	}
	// A branch that follows another is that one only if nothing has been added to it, as after `git push -u origin HEAD:other`.
	if git(ctx, "rev-parse", "@{upstream}") != git(ctx, "rev-parse", "HEAD") || !strings.HasPrefix(merge, "refs/heads/") {
		return "", ""
	}
	return remote, merge
}

// fill replaces the --fill flags of `gh pr create` by the title and body that they stand for, since the real gh sees no commits.
func fill(ctx context.Context, args []string) ([]string, error) {
	at := slices.IndexFunc(args, func(arg string) bool {
		return slices.Contains([]string{"-f", "--fill", "--fill-first", "--fill-verbose"}, arg)
	})
	if at < 2 || args[0] != "pr" || args[1] != "create" {
		return args, nil
	}
	named := func(flags ...string) string {
		for i, arg := range args[:len(args)-1] {
			if slices.Contains(flags, arg) {
				return args[i+1]
			}
		}
		return ""
	}
	var hashes []string
	for _, base := range []string{named("-B", "--base"), "HEAD", "main", "master"} {
		for _, remote := range []string{"upstream", "origin"} {
			if len(hashes) == 0 && base != "" {
				hashes = strings.Fields(git(ctx, "rev-list", "--reverse", "--no-merges", "refs/remotes/"+remote+"/"+base+".."+cmp.Or(named("-H", "--head"), "HEAD")))
			}
		}
	}
	if len(hashes) == 0 {
		return nil, errors.New("no commits were found to fill the pull request from; give --title and --body")
	}
	show := func(format string, hashes ...string) string {
		return git(ctx, append([]string{"log", "--no-walk=unsorted", "--no-show-signature", "--format=" + format}, hashes...)...)
	}
	title, body := show("%s", hashes[0]), show("%b", hashes[0])
	if len(hashes) > 1 && args[at] != "--fill-first" {
		title = strings.NewReplacer("-", " ", "_", " ").Replace(cmp.Or(named("-H", "--head"), git(ctx, "symbolic-ref", "--short", "HEAD")))
		body = show(map[bool]string{false: "- **%s**", true: "- **%s**%n%b"}[args[at] == "--fill-verbose"], hashes...)
	}
	// These come first, so that a title or a body that was given wins.
	return slices.Concat(args[:2], []string{"--title", title, "--body", body}, args[2:at], args[at+1:]), nil
}
