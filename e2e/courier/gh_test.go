package courier_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/testkit/fake/forge"
)

const resolveThread = `gh api graphql -f query='mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { isResolved } } }' -f id=`

func TestAPullRequestFromStartToMerge(t *testing.T) {
	d := newDesk(t, "")
	d.write("body.md", "Why it is\nneeded\n")
	d.asks("git switch -qc work && "+commit("a.txt")+" && git push -q origin work && gh pr create --fill --body-file body.md", "always", "/acme/app/pull/1")
	d.run("gh pr view --json title,number -q .title", "Add a.txt")
	d.run("gh repo view --json nameWithOwner -q .nameWithOwner && gh --version", forge.Own, "gh version")
	d.run(`for id in $(gh api 'repos/{owner}/{repo}/pulls/1/comments' --paginate --jq '.[].id'); do
		gh api repos/acme/app/pulls/1/comments/$id/replies -f body="It doesn't delete anything"; done`)
	d.run(`echo '{"body": "From a pipe"}' | gh api repos/acme/app/pulls/1/comments/1/replies --input - && gh pr comment 1 -b Done`)
	d.run(`gh api graphql -F o='{owner}' -F r='{repo}' -f query='query($o: String!, $r: String!) {
		repository(owner: $o, name: $r) { pullRequest(number: 1) { reviewThreads(first: 9) { nodes { id } } } } }'`, "THREAD_1")
	d.run(resolveThread + "THREAD_1")
	d.start("gh api repos/acme/app/pulls/7/comments").ends(false, "Not Found")

	for _, command := range []string{
		"gh pr merge --squash", "gh api -X PUT repos/acme/app/pulls/1/merge", "gh pr comment 1 -b '/deploy now'", "gh pr review 1 --approve",
		"gh api repos/acme/other/pulls", resolveThread + "THREAD_other",
		`gh api graphql -f query='mutation resolveReviewThread { resolveReviewThread: mergePullRequest(input: {pullRequestId: "PULL_1"}) { clientMutationId } }'`,
	} {
		d.asks(command, "deny", "denied this call")
	}
	want := forge.Pull{Title: "Add a.txt", Body: "Why it is\nneeded\n", Head: "work", Resolved: true, Comments: []string{forge.Review, "It doesn't delete anything", "From a pipe", "Done"}}
	if got := d.forge.Pulls()[0]; got.Title != want.Title || got.Body != want.Body || got.Head != want.Head || got.Merged || !got.Resolved || !slices.Equal(got.Comments, want.Comments) {
		t.Fatalf("got %+v", got)
	}
	if act := d.asks("gh pr merge --squash", "allow"); act.Branch != "work" || !d.forge.Pulls()[0].Merged {
		t.Fatalf("it was not merged after a yes to %+v", act)
	}
}

// gh sends all its requests to the stand-in, whatever host they name, so a refusal that is missed shows there.
func TestGHPrintsNoTokenRunsNothingAndOpensNoFile(t *testing.T) {
	d := newDesk(t, "")
	d.env["GH_ENTERPRISE_TOKEN"] = forge.Token
	d.run("gh auth status", "Logged in as dev")
	asked := len(d.forge.Requests())
	for _, arguments := range []string{
		"auth token", "auth status -t", "config get -h 127.0.0.1 oauth_token", "api user --jq env", "api user -q '$ENV'", "api user --verbose",
		"alias set x '!touch marker'", "extension exec x", "pr view 1 --web", "pr comment 1 --editor", "run download 1", "pr checkout 1", "repo clone acme/other",
		"api user --hostname forge.invalid", "pr view 1 -R forge.invalid/acme/app", "api https://forge.invalid/user", "api repos/acme/app",
	} {
		d.write("try.sh", "gh "+arguments)
		if said := d.start("sh try.sh").ends(false, "elfbot: "); strings.Contains(said, "waiting") {
			t.Fatalf("gh %s: %s", arguments, said)
		}
	}
	if all := d.forge.Requests(); len(all) != asked {
		t.Fatalf("the forge was asked %q", all[asked:])
	}
	d.start("cd $(mktemp -d -p .) && git init -q && gh pr merge 1").ends(false, "outside the project's own repository")
}
