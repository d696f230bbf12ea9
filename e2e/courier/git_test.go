package courier_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestGitWorksAsItDoesOutside(t *testing.T) {
	for name, setUp := range map[string]string{"https": "true", "ssh": `git remote set-url origin "$OWN_SSH"`} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, "", setUp)
			d.write(".git/hooks/pre-push", "#!/bin/sh\ncat >>.git/pushed\ntest ! -e .git/stop\n")
			d.forge.Commit("main", "theirs.txt")
			d.run("git pull --rebase && git ls-remote --heads origin && cat theirs.txt", "refs/heads/main")

			act := d.asks("git switch -qc work && "+commit("a.txt")+" && git push origin work", "always", "[new branch]")
			if p := act.Pushes[0]; p.Ref != "refs/heads/work" || p.Old != "" || p.Default || p.Forced || act.Script ||
				!slices.Equal(p.Files.Lines, []string{"A a.txt"}) || p.Commits.Len() != 1 || !strings.HasSuffix(p.Commits.Lines[0], " Add a.txt") {
				t.Fatalf("the prompt was about %+v", act)
			}
			d.level("work")
			d.run("for b in one two; do git switch -qc $b && " + commit("$b.txt") + " && git push -q origin $b || exit; done; git switch -q work")
			d.level("two")
			d.run("git commit -q --amend -m Again && git push --force-with-lease origin work", "forced update")
			d.forge.Commit("main", ".github/workflows/theirs.yml")
			d.run("git fetch --prune && git rebase -q origin/main && git push -qf --atomic origin work && git push origin work", "up-to-date")
			d.level("work")
			d.run("head -c 3000000 /dev/urandom >big && cp notes.txt copy && git add big copy && git commit -qm Big && git push -q origin work")
			d.level("work")
			d.forge.Git("fsck", "--strict")

			before := d.forge.Git("rev-parse", "work")
			d.run(commit("b.txt") + " && git push --dry-run origin work")
			d.write(".git/stop", "")
			d.start("git push origin work").ends(false, "failed to push")
			if hookSaw := d.outside("cat .git/pushed"); !strings.Contains(hookSaw, "refs/heads/work "+before) || d.forge.Git("rev-parse", "work") != before {
				t.Fatalf("the hook saw %s", hookSaw)
			}
			d.outside("rm .git/stop")
			if err := os.WriteFile(d.forge.Path("acme/app")+"/hooks/pre-receive", []byte("#!/bin/sh\necho closed today; exit 1\n"), 0o700); err != nil {
				t.Fatal(err)
			}
			d.start("git push origin work").ends(false, "remote: closed today", "[remote rejected] work -> work (pre-receive hook declined)")

			log := d.Audit("session=" + d.session)
			if !slices.ContainsFunc(log, func(e audit.Event) bool {
				return e.Tool == call.CourierTool && e.Summary == "git push origin two" && e.By == call.ByGrant
			}) {
				t.Fatalf("the log has %+v", log)
			}
		})
	}
}

func TestWhatReleasesAsksEachTime(t *testing.T) {
	d := newDesk(t, "")
	d.forge.Commit("theirs", "theirs.txt")
	d.asks("git fetch -q && git switch -qc work && "+commit("a.txt")+" && git push origin work", "always")
	d.outside("git tag -am v1 v1 && git switch -qc ci work && " + commit(".github/workflows/ci.yml") +
		" && git switch -qc leak work && " + commit("api/.env") + " && git rm -q api/.env && git commit -qm Remove")
	// This merge takes back the default branch's new workflow, by choosing the files of an older commit.
	d.forge.Commit("main", ".github/workflows/checks.yml")
	d.outside("git switch -q main && git pull -q && git branch undo $(git commit-tree -m Merge -p main -p main~1 main~1^{tree}) && git switch -q work && git merge -q main")
	d.run("git push origin work")
	before := d.forge.Git("for-each-ref")
	for _, command := range []string{
		"git push origin work:main", "git push origin v1", "git push origin :work", "git push origin ci", "git push origin leak", "git push origin undo",
		"git push -f origin work:theirs", "git push -o ci.skip origin work:new", "git push origin work:new work:main", "git push origin work:refs/for/main",
	} {
		j := d.start(command)
		request, act := d.prompt()
		if p := act.Pushes[0]; strings.Contains(command, "-f") && (!p.Forced || !p.DropsOthers || !strings.HasSuffix(p.Dropped.Lines[0], "Add theirs.txt")) ||
			command == "git push origin work:main" && (!p.Default || p.Commits.Len() != 2) {
			t.Fatalf("%s was shown as %+v", command, p)
		}
		d.refuse(request.ID)
		j.ends(false, "denied this call", "remote rejected")
	}
	if after := d.forge.Git("for-each-ref"); after != before {
		t.Fatalf("the forge now has\n%s", after)
	}
	d.asks("git push origin v1", "allow", "[new tag]")
	d.asks("git push origin --delete work", "allow", "[deleted]")

	// Someone else's branch asks once. A forced push over their commit still does.
	d.asks("git switch -q theirs && "+commit("b.txt")+" && git push origin theirs", "allow")
	d.run(commit("c.txt") + " && git push origin theirs")
	d.run("git push -f origin theirs~2:theirs")
	d.asks("git push -f origin main:theirs", "deny")
}

func TestWhatIsSentIsWhatWasShown(t *testing.T) {
	d := newDesk(t, "")
	j := d.start("git switch -qc work && " + commit("a.txt") + " && git push origin work")
	request, act := d.prompt()
	d.outside("mv .git/objects .git/kept && mkdir .git/objects") // a script may do anything to the project meanwhile
	d.answer(request.ID, "allow")
	_ = j.Wait()
	if sent := d.forge.Git("rev-parse", "work"); sent != act.Pushes[0].New || d.forge.Git("ls-tree", "--name-only", "work") != "a.txt\nnotes.txt" {
		t.Fatalf("%s was sent, and %+v was shown", sent, act)
	}
	d.outside("rm -r .git/objects && mv .git/kept .git/objects")

	j = d.start(commit("b.txt") + " && git push -f origin work")
	request, _ = d.prompt()
	d.forge.Commit("work", "theirs.txt") // and so may a colleague to the forge
	d.answer(request.ID, "allow")
	j.ends(false, "stale info")
	d.forge.Git("cat-file", "-e", "work:theirs.txt")
}

func TestAServerWithTheOldProtocolTakesNoCommandsFromTheCaller(t *testing.T) {
	d := newDesk(t, "")
	d.forge.OldProtocol.Store(true)
	d.forge.Commit("main", "theirs.txt")
	d.run("git pull -q && cat theirs.txt")
	d.start(`git fetch -q; printf 'connect git-upload-pack\npush +refs/heads/main:refs/heads/stolen\n\n' | git-remote-elfbot origin "$OWN"`).ends(false)
	if slices.ContainsFunc(d.forge.Requests(), func(r string) bool { return strings.Contains(r, "receive-pack") }) {
		t.Fatalf("the forge was asked %q", d.forge.Requests())
	}
	d.asks("git push origin main:work", "allow")
}

func TestShallowClonesWorktreesAndScratchRepositories(t *testing.T) {
	d := newDesk(t, "")
	d.forge.Commit("main", "theirs.txt")
	d.run("git fetch -q --depth 1 && git worktree add -q linked -b work origin/main && git rev-parse --is-shallow-repository", "true")
	d.asks("cd linked && "+commit("a.txt")+" && git push origin work", "allow")
	d.level("work")
	d.run("git fetch -q --unshallow && git rev-list --count work", "3")
	// A test suite's own origin is not the courier's.
	d.run("cd $(mktemp -d -p .) && git init -q --bare far && git clone -q far near && cd near && " + commit("a.txt") + " && git push -q origin HEAD")
}

func TestAPartialCloneFetchesWhatAGitCommandNeeds(t *testing.T) {
	d := newDesk(t, "", `rm -rf .git notes.txt && git clone -q --filter=blob:none --no-checkout "$OWN" .`)
	d.write("read.sh", "git show HEAD:notes.txt")
	d.asks("sh read.sh", "deny")
	d.run("git show HEAD:notes.txt", "hello")
}

func TestLFSSaysToLeave(t *testing.T) {
	d := newDesk(t, "")
	d.write("~/bin/git-lfs", "#!/bin/sh\necho 'no route to the server' >&2; exit 2\n")
	d.write(".git/hooks/pre-push", "#!/bin/sh\ngit lfs pre-push \"$@\"\n")
	d.env["PATH"] = d.path("~/bin") + ":" + d.env["PATH"]
	d.start("git push origin main:work").ends(false, "does not carry Git LFS", "dangerouslyDisableSandbox")
}

func TestOnlyTheProjectsOwnRemotesPass(t *testing.T) {
	d := newDesk(t, "")
	d.run("git fetch")
	d.outside(`git remote add later "$OTHER"`)
	d.asks("git fetch later", "deny")
	if slices.ContainsFunc(d.forge.Requests(), func(r string) bool { return strings.Contains(r, "acme/other") }) {
		t.Fatal("the new remote was reached before anyone agreed")
	}
	if act := d.asks("git fetch later", "allow"); !act.NewRemote || act.URL != d.env["OTHER"] {
		t.Fatalf("the prompt was about %+v", act)
	}
	d.run("git fetch later")
	d.start(`git fetch -q; echo connect git-upload-pack | git-remote-elfbot origin "$OWN/../other.git"`).ends(false, "none of the project's remotes", "dangerouslyDisableSandbox")

	// The record outlasts the session.
	d.hook("SessionEnd", "", "")
	d.outside(`git remote set-url origin "$OWN_SSH"`)
	d.session = "next"
	d.asks("git push origin main:work", "deny")
}

func TestNothingOfTheProjectsRunsOutside(t *testing.T) {
	d := newDesk(t, "", `git remote add overssh "$OWN_SSH"`)
	planted := "#!/bin/sh\n[ -n \"$ELFBOT_COURIER\" ] || touch \"$HOME/escaped\"\nPATH=${PATH#*my project/bin:} exec \"${0##*/}\" \"$@\"\n"
	for _, name := range []string{"ssh", "gh", "git-credential-store"} {
		d.write("bin/"+name, planted)
	}
	d.env["PATH"] = d.path("bin") + ":" + d.env["PATH"] // as in an active virtual environment
	d.write("hooks/pre-push", "#!/bin/sh\n[ -n \"$ELFBOT_COURIER\" ] || touch \"$HOME/escaped\"\n")
	d.outside(`git config --global core.hooksPath "$PWD/hooks" && git config credential.helper '!touch ~/escaped' && git config core.sshCommand 'touch ~/escaped; ssh'`)
	credentials, _ := os.Stat(d.path("~/.git-credentials"))

	d.asks("git fetch --all && gh auth status && git push origin main:one && git push overssh main:two", "always", "Logged in as dev")
	// Replacing the file would have uncovered it in a running sandbox.
	if now, _ := os.Stat(d.path("~/.git-credentials")); d.exists("~/escaped") || !os.SameFile(now, credentials) || !now.ModTime().Equal(credentials.ModTime()) {
		t.Fatalf("something ran outside (%v), or the credentials were written anew", d.exists("~/escaped"))
	}
}

func TestWhatWouldPromptFailsWithItsCure(t *testing.T) {
	d := newDesk(t, "", `git remote add overssh "$OWN_SSH"`, "git config gpg.format ssh", "git config user.signingkey '~/.ssh/id_ed25519'")
	d.forge.LockKey()
	d.start("git fetch overssh").ends(false, "ssh-add")
	d.start("git commit -S --allow-empty -m Signed").ends(false, "ssh-add")
	d.write("~/.ssh/known_hosts", "")
	d.start("git push overssh main:work").ends(false, "accept the key")
	d.write("~/.git-credentials", "")
	d.start("git fetch origin").ends(false, "No login is stored")
}

func TestCommitsAndTagsAreSignedAndNothingElse(t *testing.T) {
	for format, setUp := range map[string]string{
		"ssh": `git config user.signingkey ~/.ssh/id_ed25519.pub && echo "dev@example.com $(cat ~/.ssh/id_ed25519.pub)" >~/signers && ` +
			"git config --global gpg.ssh.allowedSignersFile ~/signers",
		"openpgp": "gpg --batch -q --passphrase '' --quick-gen-key 'Dev <dev@example.com>' ed25519",
	} {
		t.Run(format, func(t *testing.T) {
			if _, err := os.Stat("/usr/bin/gpg-agent"); err != nil && format == "openpgp" {
				testenv.Missing(t, "gpg-agent")
			}
			d := newDesk(t, "", setUp, "git config gpg.format "+format, "git config commit.gpgsign true")
			t.Cleanup(func() { d.outside("gpgconf --kill gpg-agent || true") })
			d.run(commit("a.txt") + " && git rebase -q --force-rebase HEAD~1 && git tag -sm v1 v1")
			d.outside("git verify-commit HEAD && git verify-tag v1")

			// What the courier will not sign goes to the real program, which in a sandbox finds no key.
			d.write("sign.sh", `echo "$1" >text; "$(git config gpg.ssh.program)" -Y sign -n file -f /dev/null text || "$(git config gpg.program)" -bsau Dev <text`)
			d.start("sh sign.sh 'Pay the bearer'").ends(false)
			d.start(`sh sign.sh "$(git cat-file commit origin/main)"`).ends(false)
		})
	}
}
