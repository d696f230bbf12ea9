package courier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/forge"
)

// keptForGH are the variables that gh needs to find its login and its host.
var keptForGH = pattern(`^(HOME|PATH|USER|LOGNAME|LANG|TZ|XDG_\w+|DBUS_SESSION_BUS_ADDRESS|SSL_CERT_(FILE|DIR)|(?i:(https?|all|no)_proxy)|` +
	`GH_(HOST|CONFIG_DIR)|(GH|GITHUB)_(ENTERPRISE_)?TOKEN)=`)

// forGH leaves gh only those variables, and has it ask nothing and reach no remote through git.
func (p programs) forGH() programs {
	p.env = slices.DeleteFunc(slices.Clone(p.env), func(v string) bool { return !keptForGH().MatchString(v) })
	return p.configured().with("GH_PROMPT_DISABLED=1", "GH_NO_UPDATE_NOTIFIER=1", "GH_PAGER=cat", "NO_COLOR=1", "GIT_ALLOW_PROTOCOL=none")
}

// gh runs the real gh, in a scratch repository that has the project's remotes and the caller's branch.
func (x *exchange) gh(ctx context.Context) error {
	// A branch becomes part of URLs, where these characters would mean something else.
	if x.Branch != "" && (!isPlainRef("refs/heads/"+x.Branch) || strings.ContainsAny(x.Branch, "%#")) {
		x.Branch = ""
	}
	words := append([]string{"gh"}, x.Args...)
	act := call.Act{Command: forge.Quote(words), Branch: x.Branch, Files: x.Files}
	command, err := forge.ReadGHAct(words, act)
	if err != nil {
		return err
	}
	remotes, err := x.remotesForGH(ctx, command)
	if err != nil {
		return err
	}
	for _, r := range remotes {
		act.Repos = append(act.Repos, r.Repo())
	}
	if err := command.CheckHosts(act.Repos); err != nil {
		return err
	}
	gh, err := x.scratchForGH(ctx, remotes, command.Name == "gh pr create")
	if gh.dir != "" {
		defer os.RemoveAll(gh.dir)
	}
	if err != nil {
		return err
	}
	if len(command.Nodes()) > 0 {
		if _, err := x.ask(ctx, command.Name, call.Act{Step: call.StepPrepare}); err != nil {
			return err
		}
		act.NodeRepos = findNodes(ctx, gh, command)
	}
	if _, err := x.ask(ctx, command.Name, act); err != nil {
		return err
	}
	cmd, done := gh.command(ctx, "gh", command.Args()...)
	defer done()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(command.Stdin), x.Out, x.Err
	return finished(cmd.Run())
}

// remotesForGH lists the project's own remotes. If gh would prefer a new one, it first asks about that.
func (x *exchange) remotesForGH(ctx context.Context, command *forge.GH) ([]remote, error) {
	remotes := slices.Clone(x.settings.remotes)
	rank := func(r remote) int {
		return slices.Index([]string{"origin", "github", "upstream", x.settings.base}, r.name)
	}
	slices.SortStableFunc(remotes, func(a, b remote) int { return rank(b) - rank(a) })
	known, err := x.project.recall()
	if err != nil {
		return nil, err
	}
	if len(remotes) > 0 && !known.owns(remotes[0]) && command.UsesCurrentRepo() {
		if err := x.askAbout(ctx, remotes[0], command.Name, call.Act{Step: call.StepPrepare}); err != nil {
			return nil, err
		}
		known.Remotes = append(known.Remotes, remotes[0].shown)
	}
	return slices.DeleteFunc(remotes, func(r remote) bool { return !known.owns(r) }), nil
}

var followed = pattern(`^refs/(heads/[^%#]+|pull/\d+/head)$`)

// scratchForGH makes the repository that gh runs in. With pushed, the branch is there, and level with the remote's.
func (x *exchange) scratchForGH(ctx context.Context, remotes []remote, pushed bool) (gh programs, err error) {
	gh = x.project.forGH()
	if gh.dir, err = os.MkdirTemp(x.workDir(), "gh"); err != nil {
		return gh, err
	}
	gh = gh.with("XDG_CACHE_HOME="+gh.dir, "TMPDIR="+gh.dir) // where it keeps a run's logs

	config := "[core]\nrepositoryformatversion = 0\n"
	for _, r := range remotes {
		config += fmt.Sprintf("[remote %s]\nurl = %s\nfetch = +refs/heads/*:refs/remotes/%s/*\n", gitQuote(r.name), gitQuote(r.shown), r.name)
		if r.name == x.settings.base {
			config += "gh-resolved = base\n"
		}
	}
	tracked := x.Branch != "" && followed().MatchString(x.Merge) && isPlainRef(x.Merge) &&
		slices.ContainsFunc(remotes, func(r remote) bool { return r.name == x.Remote })
	if tracked {
		config += fmt.Sprintf("[branch %s]\nremote = %s\nmerge = %s\n", gitQuote(x.Branch), gitQuote(x.Remote), gitQuote(x.Merge))
	}
	contents := map[string]string{"config": config, "HEAD": "ref: refs/heads/" + x.Branch + "\n", "objects/info/packs": "", "refs/.keep": ""}
	if x.Branch == "" {
		contents["HEAD"] = strings.Repeat("1", len(noHash)) + "\n" // detached
	}
	for name, text := range contents {
		path := filepath.Join(gh.dir, ".git", name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			return gh, err
		}
	}
	if !pushed || !tracked {
		return gh, nil
	}
	there := "refs/remotes/" + x.Remote + "/" + strings.TrimPrefix(x.Merge, "refs/heads/")
	_, err = gh.output(ctx, fmt.Sprintf("commit refs/heads/%s\nmark :1\ncommitter <> 0 +0000\ndata 0\n\nreset %s\nfrom :1\n", x.Branch, there), "git", "fast-import", "--quiet")
	return gh, err
}

const nodesQuery = `query Nodes($ids: [ID!]!) { nodes(ids: $ids) { ... on Repository { nameWithOwner }
	... on RepositoryNode { repository { nameWithOwner } } ... on PullRequestReviewThread { repository { nameWithOwner } } } }`

// findNodes asks the forge which repository each of a GraphQL call's ids lies in. What it cannot learn counts as another repository.
func findNodes(ctx context.Context, gh programs, command *forge.GH) (repos []string) {
	args := []string{"api", "graphql", "--raw-field=query=" + nodesQuery}
	for _, arg := range command.Args() {
		if strings.HasPrefix(arg, "--hostname=") {
			args = append(args, arg)
		}
	}
	for _, id := range command.Nodes() {
		args = append(args, "--raw-field=ids[]="+id)
	}
	type named struct {
		Name string `json:"nameWithOwner"`
	}
	var answer struct {
		Data struct {
			Nodes []struct {
				Self       named `json:",inline"`
				Repository named `json:"repository"`
			} `json:"nodes"`
		} `json:"data"`
	}
	out, err := gh.output(ctx, "", "gh", args...)
	if err != nil || json.Unmarshal([]byte(out), &answer) != nil {
		return nil
	}
	for _, node := range answer.Data.Nodes {
		repos = append(repos, cmp.Or(node.Self.Name, node.Repository.Name))
	}
	return repos
}
