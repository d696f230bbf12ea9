//go:build unix

package undo_test

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/elfbot/elfbot/agents/checkpoint"
	"github.com/elfbot/elfbot/agents/undo"
	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/testkit/agenttest"
	"github.com/elfbot/elfbot/testkit/testenv"
)

var seeds = flag.Int("seeds", 12, "how many seeds each property test tries")

// world is a project that random calls change, beside a folder that nothing may touch.
type world struct {
	*testing.T
	*rand.Rand
	undo.Project
	outside string
}

func eachSeed(t *testing.T, test func(w *world)) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			base := files.Real(t.TempDir())
			w := &world{t, rand.New(rand.NewPCG(seed, 0)), projectIn(base), base + "/outside"}
			agenttest.Write(t, w.outside+"/a", "not the project's")
			agenttest.Write(t, w.Root+"/a", "the first file")
			t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+rwx", base).Run() })
			w.change(w.Root, 30)
			outside := agenttest.ReadTree(w.outside)
			test(w)
			expectTree(t, outside, w.outside, "a link was followed out of the project")
		})
	}
}

func projectIn(base string) undo.Project {
	return undo.Project{Shelf: checkpoint.Shelf{Data: base + "/data", Keep: time.Hour, Bytes: 1 << 30}, Root: base + "/project"}
}

// place picks a path of up to three names, none of whose folders is a link.
func (w *world) place(dir string) string {
	names := []string{"a", "b", "c d", ".e", "é\n\xff", "-f"}
	for depth := 0; ; depth++ {
		dir += "/" + names[w.IntN(len(names))]
		if info, err := os.Lstat(dir); depth == 2 || w.IntN(3) == 0 || err == nil && !info.IsDir() {
			return dir
		}
	}
}

// change makes random changes below a folder. Some fail, as a script's do.
func (w *world) change(dir string, times int) {
	for range times {
		path := w.place(dir)
		info, _ := os.Lstat(path)
		isFile := info != nil && info.Mode().IsRegular()
		content := make([]byte, []int{1, 40, 40, 3000, 300_000}[w.IntN(5)])
		_, _ = rand.NewChaCha8([32]byte{byte(w.IntN(256)), byte(w.IntN(256))}).Read(content)
		_ = os.MkdirAll(filepath.Dir(path), 0o755)
		switch action := w.IntN(12); {
		case action == 0:
			_ = os.RemoveAll(path)
		case action == 1:
			_ = os.Rename(path, w.place(dir))
		case action == 2:
			_, _ = os.RemoveAll(path), os.Symlink([]string{w.outside, w.outside + "/a", "b", "nowhere"}[w.IntN(4)], path)
		case action == 3:
			_, _ = os.RemoveAll(path), os.Mkdir(path, 0o750)
		case action == 4 && isFile:
			_ = os.Chmod(path, []os.FileMode{0o600, 0o755, 0o400}[w.IntN(3)])
		case action == 4 && info != nil && info.IsDir():
			_ = os.Chmod(path, []os.FileMode{0o700, 0o555}[w.IntN(2)])
		case action == 5 && isFile:
			_ = os.Truncate(path, 0)
		case action == 6 && isFile: // an edit that keeps the size and the time
			_, _ = os.WriteFile(path, slices.Repeat(content[:1], int(info.Size())), 0), os.Chtimes(path, time.Time{}, info.ModTime())
		case action == 7 && isFile:
			_ = os.Link(path, w.place(dir))
		default:
			_, _ = os.RemoveAll(path), os.WriteFile(path, content, 0o644)
		}
	}
	_ = os.WriteFile(dir+"/count", fmt.Append(nil, w.Int64()), 0o644)
}

func (w *world) must(_ undo.News, err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) session() undo.Session { return undo.Session{Project: w.Project, ID: "s"} }

// call makes random changes as one call, and returns the tree from before it.
func (w *world) call(times int) agenttest.Tree {
	w.Helper()
	before := agenttest.ReadTree(w.Root)
	w.must(w.session().Begin(w.Context(), checkpoint.Call{Key: "k"}))
	w.change(w.Root, times)
	w.must(w.session().End(w.Context(), "", "k", ""))
	return before
}

// undoTo takes calls back, expects that to give a tree, and returns the undo's id.
func (w *world) undoTo(want agenttest.Tree, choice undo.Choice) int64 {
	w.Helper()
	reverted, err := w.Undo(w.Context(), choice)
	if err != nil {
		w.Fatal(err)
	}
	expectTree(w.T, want, w.Root, w.Summary(reverted, 100))
	return reverted.ID
}

func TestRandomChangesThenUndoGiveTheSameTree(t *testing.T) {
	eachSeed(t, func(w *world) {
		start := time.Now()
		var trees []agenttest.Tree
		for range 5 {
			trees = append(trees, w.call(15))
		}
		last := agenttest.ReadTree(w.Root)
		w.undoTo(last, undo.Choice{ID: w.undoTo(trees[0], undo.Choice{Since: start})})
		for i, tree := range slices.Backward(trees) {
			w.undoTo(tree, undo.Choice{ID: int64(i + 1)})
		}
	})
}

func TestUndoNeverTouchesWhatTheUserChangedLater(t *testing.T) {
	eachSeed(t, func(w *world) {
		w.call(25)
		afterCall := agenttest.ReadTree(w.Root)
		w.change(w.Root, 10)
		afterUser := agenttest.ReadTree(w.Root)
		reverted, err := w.Undo(w.Context(), undo.Choice{})
		if err != nil {
			w.Fatal(err)
		}
		for name, now := range afterUser {
			if afterCall[name] != now && agenttest.ReadTree(w.Root)[name] != now {
				w.Fatalf("%q was the user's:\n%s", name, w.Summary(reverted, 100))
			}
		}
	})
}

func TestTwoSessionsAtOnceLoseNoChange(t *testing.T) {
	eachSeed(t, func(w *world) {
		before, start := agenttest.ReadTree(w.Root), time.Now()
		var sessions sync.WaitGroup
		for _, id := range []string{"one", "two"} {
			own, s := &world{w.T, rand.New(rand.NewPCG(w.Uint64(), 0)), w.Project, w.outside}, undo.Session{Project: w.Project, ID: id}
			sessions.Go(func() {
				for range 4 {
					_, beginErr := s.Begin(w.Context(), checkpoint.Call{Key: "k"})
					own.change(w.Root+"/"+id, 8)
					if _, err := s.End(w.Context(), "", "k", ""); err != nil || beginErr != nil {
						w.Error(beginErr, err)
					}
				}
			})
		}
		sessions.Wait()
		w.undoTo(before, undo.Choice{Since: start})
	})
}

// TestMain lets the test's binary stand in for a hook or an undo that is killed, or that runs out of disk.
func TestMain(m *testing.M) {
	job, base := os.Getenv("UNDO_TEST_JOB"), os.Getenv("UNDO_TEST_BASE")
	if job == "" {
		os.Exit(m.Run())
	}
	var limit syscall.Rlimit
	if _, err := fmt.Sscan(os.Getenv("UNDO_TEST_DISK"), &limit.Cur); err == nil {
		signal.Ignore(syscall.SIGXFSZ)
		limit.Max = limit.Cur
		_ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)
	}
	fmt.Println("ready")
	var err error
	if job == "undo" {
		_, err = projectIn(base).Undo(context.Background(), undo.Choice{ID: 2})
	} else {
		_, err = undo.Session{Project: projectIn(base), ID: "s"}.End(context.Background(), "", "k", "")
	}
	if err != nil {
		os.Exit(1)
	}
}

// disturbed runs a job in a process that is killed at a random moment, or else can write files only up to a random size.
// It reports whether that kept the job from finishing.
func (w *world) disturbed(job string, kill bool) bool {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "UNDO_TEST_JOB="+job, "UNDO_TEST_BASE="+filepath.Dir(w.Root))
	if !kill {
		cmd.Env = append(cmd.Env, fmt.Sprint("UNDO_TEST_DISK=", []int64{w.Int64N(300_000), w.Shelf.Size(w.Root) + w.Int64N(100_000)}[w.IntN(2)]))
	}
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		w.Fatal(err)
	}
	if bufio.NewScanner(out).Scan(); kill {
		time.Sleep(time.Duration(w.Int64N(int64(time.Millisecond) << w.IntN(7))))
		_ = cmd.Process.Kill()
	}
	return cmd.Wait() != nil
}

func TestAKillOrAFullDiskDamagesNeitherTheProjectNorACheckpoint(t *testing.T) {
	testenv.Slow(t)
	for name, kill := range map[string]bool{"killed": true, "full": false} {
		t.Run(name, func(t *testing.T) {
			stopped := 0
			eachSeed(t, func(w *world) {
				first := w.call(15)
				second := agenttest.ReadTree(w.Root)
				w.must(w.session().Begin(w.Context(), checkpoint.Call{Key: "k"}))
				w.change(w.Root, 40)
				third := agenttest.ReadTree(w.Root)
				for range 3 {
					if w.disturbed("end", kill) {
						stopped++
					}
				}
				expectTree(w.T, third, w.Root, "a checkpoint that was stopped")
				w.must(w.session().End(w.Context(), "", "k", ""))

				for range 3 {
					if w.disturbed("undo", kill) {
						stopped++
					}
					for name, now := range agenttest.ReadTree(w.Root) {
						if now != second[name] && now != third[name] && now[0] != 'd' && !strings.Contains(name, ".elfbot-undo-") {
							w.Fatalf("%q is neither as it was nor as it is to be: %.40q", name, now)
						}
					}
				}
				w.undoTo(second, undo.Choice{ID: 2})
				w.undoTo(first, undo.Choice{ID: 1})
			})
			if stopped == 0 {
				t.Error("no job was stopped, so nothing was shown")
			}
		})
	}
}
