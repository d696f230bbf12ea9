package repo_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestAnIndexsGistChangesOnlyWithWhatIsStaged(t *testing.T) {
	testenv.Slow(t)
	for _, version := range []string{"2", "3", "4"} {
		dir := t.TempDir()
		gist := func(command string) string {
			t.Helper()
			cmd := exec.Command("sh", "-c", command)
			cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_INDEX_VERSION=" + version}
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			index, _ := os.ReadFile(dir + "/.git/index")
			for cut := range index {
				repo.IndexGist(index[:cut]) // a script may leave anything there
			}
			return repo.IndexGist(index)
		}
		first := gist("git init -q && mkdir src && echo 1 | tee src/alpha src/also z later && git add src z && git add -N later")
		if first == "" || gist("touch -t 202001010000 z && git status") != first || gist("echo 2 >z && git add z") == first {
			t.Errorf("version %s", version)
		}
	}
}
