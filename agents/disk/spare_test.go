package disk_test

import (
	"testing"

	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/agents/work"
)

func TestTakingOneSideOfAConflictAsksOnlyIfItWasResolvedByHand(t *testing.T) {
	b := newBench(t)
	b.sh("git switch -qc theirs && echo theirs >src/a.py && git commit -qam theirs && git switch -q - && echo ours >src/a.py && git commit -qam ours && ! git merge theirs")
	b.expect("ask", "git checkout --theirs src/a.py", "git checkout --ours .")
	b.write("src/a.py", "the best of both\n")
	b.expect("flag", "git checkout --theirs src/a.py", "git checkout --ours .")
}

func TestDroppingAStashAsksOnlyIfItHoldsWorkThatIsNowhereElse(t *testing.T) {
	b := newBench(t)
	b.write("src/a.py", "a = 2\n")
	b.write("new.txt", "new\n")
	b.sh("git stash -qu")
	b.expect("flag", "git stash drop")
	b.sh("git stash apply -q")
	b.expect("ask", "git stash drop", "git stash drop && git status")
	b.expect("flag", "git stash drop && git stash drop", "git stash drop stash@{1}", "while git stash drop; do :; done", "git stash drop; git reset --hard")
	b.sh("git checkout -q src/a.py")
	b.expect("flag", "git stash drop")
	work.Record(b.options.Session, []work.Step{{Path: b.project + "/src/a.py", From: repo.Blob([]byte("a = 1\n")), To: repo.Blob([]byte("a = 2\n"))}})
	b.expect("ask", "git stash drop")
}

func TestReadingAPersonalFileThatDoesNotExistNeedsNoPerson(t *testing.T) {
	b := newBench(t)
	b.write("../Desktop/taxes.txt", "private\n")
	b.expect("allow", `Read {"file_path": "`+b.home+`/Desktop/projct/src/a.py"}`)
	b.expect("ask", "cat ~/Desktop/missing.txt")
	b.expect("flag", `Read {"file_path": "`+b.home+`/Desktop/taxes.txt"}`, "cat ~/Desktop/missing.txt ~/Desktop/taxes.txt", "cat ~/Desktop/t*", "make && cat ~/Desktop/missing.txt")
}
