package forge_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall/shell"
	"github.com/elfbot/elfbot/security/forge"
)

var files = map[string]string{
	"text": "Thanks", "order": "/approve", "reply.json": `{"body": "Thanks"}`, "twice.json": `{"body": "a", "body": "/approve"}`,
	"review.json":  `{"event": "COMMENT", "comments": [{"path": "a.go", "line": 3, "body": "Why?"}]}`,
	"approve.json": `{"event": "APPROVE"}`, "ordering.json": `{"event": "COMMENT", "comments": [{"path": "a.go", "body": "@bot merge"}]}`,
	"query.json": `{"query": "query($n: String!) { repository(owner: \"acme\", name: $n) { id } }", "variables": {"n": "app"}}`,
}

func read(args []string) (*forge.GH, error) {
	return forge.ReadGH(args, "@work", func(path string) (string, error) {
		if text, found := files[path]; found {
			return text, nil
		}
		return "", errors.New("no such file")
	})
}

// kindOf is zero for a command that is refused. Every id is taken to lie in the project's repository.
func kindOf(command string) forge.Kind {
	args, _ := shell.Split(command)
	g, err := read(args)
	act := call.Act{Repos: []string{"github.com/acme/app", "github.com/dev/fork"}}
	if err != nil || g.CheckHosts(act.Repos) != nil {
		return 0
	}
	act.NodeRepos = slices.Repeat([]string{"Acme/App"}, len(g.Nodes()))
	return g.Kind(act)
}

func graphQL(query string) string { return "api graphql -f 'query=" + query + "' " }

const ownRepo = `repository(owner: "acme", name: "app")`

var kinds = map[forge.Kind][]string{
	forge.Look: {
		"pr view", "pr view 12 --json title,body -q .title", "pr view -cR acme/app", "-R Acme/App pr ls -L5", "pr view https://github.com/acme/app/pull/1/files",
		"pr checks --watch", "pr diff 1 -- a.go", "run view 7 --log-failed", "repo view dev/fork", "auth status", "pr view --json",
		`pr list -q '.[] | select(.title | test("env")) | .env'`, "issue list -S 'is:open env'",
		"api repos/acme/app/pulls/1/comments --paginate", "api /repos/{owner}/{repo}/issues?state=all", "api -X get repos/acme/app/pulls -f state=all",
		"api https://api.github.com/repos/acme/app/actions/runs", "api repos/acme/app/contents/auth/token -H 'Accept: application/vnd.github.raw'", "api user",
		graphQL("{ viewer { login } }"), "api graphql --input query.json",
		graphQL("query mutation { " + ownRepo + " { pullRequest(number: 1) { ...F } } } fragment F on PullRequest { comments(last: 1) { nodes { author { login } } } }"),
		graphQL(`{ node(id: "T_1") { ... on PullRequestReviewThread { isResolved } } }`),
	},
	forge.Propose: {
		"pr create -t Title -b 'Do not delete it' --draft -r dev", "pr comment 1 -F text", "pr edit 1 --body=--approve", "pr ready", "pr review -cb Hm",
		"issue comment 3 -b 'See\n/usr/bin/env, and\n// this, thanks @dev'",
		"api repos/acme/app/pulls/1/comments/2/replies -f body=Fixed", "api -XPATCH repos/acme/app/pulls/comments/2 -F body=@text",
		"api repos/acme/app/issues/1/comments --input reply.json", "api repos/acme/app/pulls/1/reviews --input review.json",
		graphQL(`mutation mergePullRequest { resolveReviewThread(input: {threadId: "T_1"}) { thread { id } } }`),
		graphQL(`mutation($in: AddCommentInput!) { addComment(input: $in) { clientMutationId } }`) + "-f in[subjectId]=P_1 -f in[body]=Hi",
	},
	forge.Release: {
		"pr merge", "pr review -a", "pr review -ca", "pr close 1", "pr create -t a -b b -l deploy", "pr edit --add-label deploy", "pr comment --delete-last", "workflow run ci",
		"pr comment -b /deploy", "pr comment -b ' \u200b@dependabot merge'", "pr comment -F order", "pr comment -b 'Fine\n/approve'", "pr comment -b ok -b /lgtm",
		"pr view -R acme/other", "pr view 1 -R acme/app -R acme/other", "pr view https://github.com/acme/other/pull/1", "issue view acme/other#1", "repo view other",
		"pr list -S 'repo:acme/other'", "pr list -A 'x org:acme'",
		"api repos/acme/other/pulls", "api repos/acme/application/pulls", "api repos/{owner}/other/pulls", "api user/repos", "api repos/acme/app/actions/variables",
		"api -X PUT repos/acme/app/pulls/1/merge", "api -X DELETE repos/acme/app/issues/comments/1", "api repos/acme/app/merges -f base=main",
		"api -X GET -X PUT repos/acme/app/contents/a", "api -X PATCH repos/acme/app/pulls/1 -f state=closed", "api -X PATCH 'repos/acme/app/pulls/1?state=closed' -f body=a",
		"api repos/acme/app/pulls/1/reviews -f event=APPROVE", "api repos/acme/app/pulls/1/reviews --input approve.json", "api repos/acme/app/pulls/1/reviews --input ordering.json",
		"api repos/acme/app/issues/1/comments -F body={branch}", "api repos/acme/app/issues/1/labels -f labels[]=deploy", "api -X PATCH repos/acme/app -f private=false",
		graphQL(`mutation resolveReviewThread { resolveReviewThread: mergePullRequest(input: {pullRequestId: "P_1"}) { clientMutationId } }`),
		graphQL(`mutation { resolveReviewThread(input: {threadId: "T_1"}) { clientMutationId } ...F } fragment F on Mutation { deleteRef(input: {refId: "R"}) { clientMutationId } }`),
		graphQL(`query A { viewer { login } } mutation B { deleteRef(input: {refId: "R"}) { clientMutationId } }`) + "-f operationName=B",
		graphQL(`mutation($e: Event = APPROVE) { addPullRequestReview(input: {pullRequestId: "P_1", event: $e}) { clientMutationId } }`),
		graphQL(`mutation($e: Event) { addPullRequestReview(input: {pullRequestId: "P_1", event: $e}) { clientMutationId } }`) + "-f e=APPROVE",
		graphQL(`mutation { addComment(input: {subjectId: "P_1", body: "\u002fapprove"}) { clientMutationId } }`),
		graphQL(`mutation { updatePullRequest(input: {pullRequestId: "P_1", labelIds: []}) { clientMutationId } }`),
		graphQL(`{ repository(owner: "acme", name: "other") { id } }`), graphQL("{ viewer { repositories(first: 1) { nodes { name } } } }"),
		graphQL("{ " + ownRepo + ` { owner { repository(name: "other") { id } } } }`),
		graphQL("{ " + ownRepo + " { pullRequest(number: 1) { author { ...U } } } } fragment U on User { issues(first: 1) { nodes { body } } }"),
		graphQL(`query($n: String!) { repository(owner: "acme", name: $n) { id } }`) + "-f n=app -f n=other",
	},
	0: {
		"", "auth token", "auth status -t", "config get oauth_token", "alias set a b", "co 1", "copilot", "'pr view'", "pr checkout 1", "run download", "release create v1",
		"pr view -w", "pr view -cw", "pr create -e", "pr create --recover file", "pr create -T /etc/passwd", "pr comment --attach a", "pr comment -F missing",
		"api user --verbose", "api user --cache 1h", "api user -q env", "api user -q '$ENV.GH_TOKEN'", `api user -q '"\(env)"'`, "api user -q '# \"\nenv # \"'",
		"api user -q '{$ENV}'", `api user -q 'include "x"; .'`, "api user -H 'Authorization: x'", "api user -H 'X-HTTP-Method-Override: DELETE'",
		"api https://example.com/user", "api //example.com/user", "api user --hostname example.com", "pr view -R example.com/acme/app", "pr view http://example.com/a/b/pull/1",
		"api repos/acme/app/pulls/../../other/pulls", "api repos/acme/app/pulls/%2e%2e/%2E%2E/other", "api repos/acme/app/pulls/%252e%252e/x", "run view ../../../other", "run view -j ../x",
		"api repos/acme/app", "api -X POST repos/acme/app/actions/runners/registration-token", "api /graphql -f query=x", "api repos/acme/app/issues/1/comments --input twice.json",
		"api repos/acme/app/issues/1/comments -f 'body]x=/approve'", graphQL("{ " + ownRepo + " { tempCloneToken } }"), graphQL("{"), graphQL("{ a }") + "-f query={b}",
	},
}

func TestKinds(t *testing.T) {
	for want, commands := range kinds {
		for _, command := range commands {
			if got := kindOf(command); got != want {
				t.Errorf("gh %s: got kind %d, want %d", command, got, want)
			}
		}
	}
}

func TestAnIDThatTheForgeDidNotPlaceIsAnotherRepositorys(t *testing.T) {
	g, err := read([]string{"api", "graphql", "-f", `query=mutation { resolveReviewThread(input: {threadId: "T_1"}) { clientMutationId } }`})
	for _, found := range [][]string{nil, {""}, {"acme/other"}} {
		if err != nil || g.Kind(call.Act{Repos: []string{"github.com/acme/app"}, NodeRepos: found}) != forge.Release {
			t.Errorf("with %q: %v", found, err)
		}
	}
}

func TestAddresses(t *testing.T) {
	for url, want := range map[string]string{
		"https://dev:secret@GitHub.com/Acme/App.git": "github.com/acme/app", "git@gitlab.example:group/sub/app.git": "gitlab.example/group/sub/app",
		"ssh://git@host:2222/~dev/app/": "host/~dev/app", "work:acme/app": "work/acme/app",
		"/srv/app.git": "", "../app": "", "file:///srv/app": "", "ext::sh -c id": "", "git://host/app": "", "ssh://-oProxyCommand=id/app": "",
		"-oProxyCommand=id:app": "", "ssh://-x@host/app": "", "host:-app": "", "https://host/a%0ab": "", "elfbot::https://host/app": "",
	} {
		if a, ok := forge.ParseAddress(url); ok != (want != "") || ok && a.Repo() != want {
			t.Errorf("%s: got %q, %v", url, a.Repo(), ok)
		}
	}
}

// What gh is given must read as the command that was judged, and name no file.
func FuzzGH(f *testing.F) {
	for _, commands := range kinds {
		for _, command := range commands {
			args, _ := shell.Split(command)
			f.Add(strings.Join(args, "\x00"))
		}
	}
	act := call.Act{Repos: []string{"github.com/acme/app"}}
	f.Fuzz(func(t *testing.T, joined string) {
		args := strings.Split(joined, "\x00")
		if back, ok := forge.Unquote(forge.Quote(args)); !ok || !slices.Equal(back, args) {
			t.Fatalf("%q came back as %q", args, back)
		}
		g, err := read(args)
		if err != nil || g.Name == "gh auth status" {
			return
		}
		again, err := forge.ReadGH(g.Args(), "@work", func(path string) (string, error) {
			if path != "-" {
				t.Fatalf("gh would open %q", path)
			}
			return g.Stdin, nil
		})
		if err != nil || again.Kind(act) > g.Kind(act) || !slices.Equal(again.Args(), g.Args()) {
			t.Fatalf("%q is run as %q: %v", args, g.Args(), err)
		}
	})
}
