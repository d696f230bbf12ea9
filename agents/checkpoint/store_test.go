package checkpoint

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/internal/files"
)

type project struct {
	testing.TB
	Shelf
	root string
}

func newProject(tb testing.TB, bytes int64) project {
	base := files.Real(filepath.ToSlash(tb.TempDir()))
	return project{tb, Shelf{Data: base + "/data", Keep: 7 * 24 * time.Hour, Bytes: bytes}, base + "/project"}
}

func (p project) write(name, text string) {
	p.Helper()
	_ = os.MkdirAll(filepath.Dir(p.root+"/"+name), 0o755)
	if err := os.WriteFile(p.root+"/"+name, []byte(text), 0o644); err != nil {
		p.Fatal(err)
	}
}

func (p project) with(work func(*Store)) {
	p.Helper()
	s, err := p.Open(p.Context(), p.root)
	if err != nil {
		p.Fatal(err)
	}
	defer s.Close()
	if work(s); s.Save() != nil {
		p.Fatal(s.Save())
	}
}

// take records any changes as a call's.
func (p project) take(losses ...Loss) (taken Taken) {
	p.Helper()
	p.with(func(s *Store) {
		var err error
		if taken, err = s.Take(p.Context()); err != nil {
			p.Fatal(err)
		}
		if len(taken.Changes) > 0 {
			s.Credit(&Call{Name: rand.Text(), Began: time.Now()}, taken.Changes, losses)
		}
	})
	return taken
}

// age moves every checkpoint, and the store's last use, into the past.
func (p project) age(days int) {
	by := time.Duration(days) * 24 * time.Hour
	p.with(func(s *Store) { s.exec("UPDATE checkpoints SET at = at - ?1, keep_until = keep_until - ?1", by) })
	_ = os.Chtimes(filepath.Join(p.Dir(p.root), lockFile), time.Time{}, time.Now().Add(-by))
}

func (p project) entries() (entries []Entry) {
	p.with(func(s *Store) { entries = s.Entries() })
	return entries
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return string(data)
}

func TestNoWritingEvictsTheCheckpointBeforeALossOrPassesTheLimit(t *testing.T) {
	p := newProject(t, 4<<20)
	notes, plain := noise(100_000), noise(100_000)
	p.write("notes", notes)
	p.write("plain", plain)
	p.take()
	_ = os.Remove(p.root + "/notes")
	p.take(Loss{Path: p.root + "/notes"})
	other := project{t, p.Shelf, p.root + "2"}
	for i := range 60 {
		for _, p := range []project{p, other} {
			p.write("plain", noise(200_000))
			if left := p.take().LeftOut; len(left) > 0 {
				t.Fatalf("round %d left out %v, though old checkpoints could have gone", i, left)
			}
		}
		if size := p.Size(p.root) + p.Size(other.root); size > p.Bytes+p.Bytes/50 {
			t.Fatalf("round %d: %d bytes", i, size)
		}
	}
	if entries := p.entries(); len(entries) < 3 || len(entries) > 20 || entries[0].ID != 1 || entries[len(entries)-1].ID != 61 {
		t.Fatalf("kept %+v", entries)
	}
	p.age(29)
	p.Expire()
	p.with(func(s *Store) {
		before := s.Changes(1)[0].Checkpoint - 1
		if len(s.Entries()) != 1 || s.Text(s.At(p.root+"/notes", before), 1<<20) != notes || s.Text(s.At(p.root+"/plain", before), 1<<20) != plain {
			t.Errorf("after 29 days, the whole checkpoint must be there: %+v", s.Entries())
		}
	})
	p.age(8)
	if p.Expire(); p.Has(p.root) || !p.Has(other.root) {
		t.Error("only the store that has long been unused must go")
	}
}

func TestCheckpointsGoAfterAWeek(t *testing.T) {
	p := newProject(t, 1<<30)
	for i, days := range []int{0, 2, 6, 0} {
		p.write("a", noise(500_000))
		p.take()
		p.age(days)
		if got, want := len(p.entries()), []int{0, 1, 2, 2}[i]; got != want {
			t.Errorf("step %d: %d entries, want %d", i, got, want)
		}
	}
	if size := p.Size(p.root); size > 4*500_000 {
		t.Errorf("the dropped content still takes room: %d bytes", size)
	}
}

func TestALargeFileCostsOnlyWhatChangedInIt(t *testing.T) {
	p := newProject(t, 1<<30)
	content := noise(16 * chunkSize)
	p.write("shop.db", content)
	p.take()
	before := p.Size(p.root)
	p.write("shop.db", "x"+content[1:])
	if p.take(); p.Size(p.root)-before > 2*chunkSize {
		t.Errorf("it grew from %d to %d bytes", before, p.Size(p.root))
	}
}

func TestWhatCanBeRebuiltAndASandboxsStandInsAreLeftOut(t *testing.T) {
	p := newProject(t, 1<<30)
	p.write("a", "")
	p.take()
	for _, name := range []string{"node_modules/x/i.js", "target/CACHEDIR.TAG", "target/debug/app", "env/pyvenv.cfg", ".bashrc", ".git/index.lock", ".git/refs/heads/node_modules/x", "Cargo.lock", "dist/app.js"} {
		p.write(name, "")
	}
	_ = os.Chmod(p.root+"/.bashrc", 0o444)
	var got []string
	for _, c := range p.take().Changes {
		if c.After.IsFile() {
			got = append(got, c.Path[len(p.root)+1:])
		}
	}
	if want := ".git/refs/heads/node_modules/x Cargo.lock dist/app.js"; strings.Join(got, " ") != want {
		t.Errorf("got %q", got)
	}
}

func TestAStoreInALaterFormatIsLeftAlone(t *testing.T) {
	p := newProject(t, 1<<30)
	p.with(func(s *Store) { s.exec(fmt.Sprint("PRAGMA user_version = ", format+1)) })
	p.trim(time.Now().Add(time.Hour), "")
	if _, err := p.Open(t.Context(), p.root); err == nil || !strings.Contains(err.Error(), "later elfbot") || !p.Has(p.root) {
		t.Errorf("got %v", err)
	}
}

func TestADamagedCopyIsNeverRestored(t *testing.T) {
	p := newProject(t, 1<<30)
	p.write("a", "first")
	p.take()
	p.write("a", "other")
	p.take()
	p.with(func(s *Store) {
		s.exec("UPDATE parts SET chunk = (SELECT max(id) FROM chunks)")
		plan, _ := s.Plan(s.Changes(1), nil, Guard{Covers: func(string) bool { return false }})
		err := plan.Apply()
		if names, _ := os.ReadDir(p.root); err == nil || !strings.Contains(err.Error(), "damaged") || len(names) != 1 {
			t.Errorf("got %v, with %v", err, names)
		}
	})
}

func TestAFloodOfNewFilesLeavesRoomForTheUsersEdits(t *testing.T) {
	p := newProject(t, 4<<20)
	p.write("notes", noise(50_000))
	p.take()
	for i := range 200 {
		p.write(fmt.Sprint("junk/", i), noise(30_000))
	}
	if len(p.take().LeftOut) == 0 {
		t.Fatal("the flood fitted")
	}
	p.write("notes", noise(50_000))
	if why := p.take().LeftOut[p.root+"/notes"]; why != "" {
		t.Error(why)
	}
}
