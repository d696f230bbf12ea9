// Package session keeps what one run of a hook learns of a session for the next run.
// Each session has a directory in elfbot's data, with a small file for each thing.
// Losing a file only ever means that a person is asked again.
package session

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/elfbot/elfbot/internal/settings"
)

// life is how long an unused session is kept. It outlasts the longest wait for a person.
const life = settings.MaxTimeout + 24*time.Hour

// Store holds one session's files. The zero Store holds none, and refuses every write.
type Store struct{ dir settings.Local }

// Open names a session's store, in the data directory that the flag or else the environment gives. It touches no file.
func Open(dataFlag, id string) Store {
	data, err := settings.DataDir(dataFlag)
	if err != nil {
		return Store{}
	}
	return Store{settings.Local(filepath.Join(data, "hook-sessions", Name("session", id)))}
}

// Name makes a file's name from its kind and from the texts that tell it from others of that kind.
func Name(kind string, texts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", texts))
	return fmt.Sprintf("%s-%x", kind, sum[:16])
}

// Read returns a file's text, trimmed; empty if there is none.
func (s Store) Read(name string) (text string) {
	if s.dir != "" {
		text, _ = s.dir.Read(name)
	}
	return text
}

// Write replaces a file in one step.
func (s Store) Write(name, text string) error {
	if err := s.use(); err != nil {
		return err
	}
	return s.dir.Write(name, text)
}

// Append adds a line to a file.
func (s Store) Append(name, line string) error {
	if err := s.use(); err != nil {
		return err
	}
	f, err := os.OpenFile(s.dir.Path(name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(line + "\n")
	return errors.Join(err, f.Close())
}

// Take removes a file, and returns when it was written. Of several runs that race, one finds it.
func (s Store) Take(name string) (written time.Time, found bool) {
	info, err := os.Stat(s.dir.Path(name))
	if s.dir == "" || err != nil || os.Remove(s.dir.Path(name)) != nil {
		return written, false
	}
	return info.ModTime(), true
}

// Rename gives a file another name, and reports whether it did. Of several runs that race, one does.
func (s Store) Rename(from, to string) bool {
	return s.dir != "" && os.Rename(s.dir.Path(from), s.dir.Path(to)) == nil
}

// Lock waits until no other run of the hook holds the session's lock of this name.
func (s Store) Lock(ctx context.Context, name string) (unlock func(), err error) {
	lock := flock.New(s.dir.Path(name+".lock"), flock.SetPermissions(0o600))
	if err = s.use(); err == nil {
		_, err = lock.TryLockContext(ctx, 50*time.Millisecond)
	}
	return func() { _ = lock.Close() }, err
}

// List names the files of one kind.
func (s Store) List(kind string) (names []string) {
	entries, _ := os.ReadDir(string(s.dir))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), kind+"-") {
			names = append(names, entry.Name())
		}
	}
	return names
}

// RemoveAll removes the files of one kind.
func (s Store) RemoveAll(kind string) {
	for _, name := range s.List(kind) {
		s.Take(name)
	}
}

// End removes the session's files, and those of the sessions that were killed.
func (s Store) End() {
	if s.dir != "" {
		_ = os.RemoveAll(string(s.dir))
		s.prune()
	}
}

// use marks the session as alive. A session's first write also clears the killed ones away.
func (s Store) use() error {
	if s.dir == "" {
		return errors.New("there is no data directory; set ELFBOT_DATA")
	}
	if os.Chtimes(string(s.dir), time.Time{}, time.Now()) == nil {
		return nil
	}
	s.prune()
	return s.dir.Make()
}

func (s Store) prune() {
	all := filepath.Dir(string(s.dir))
	entries, _ := os.ReadDir(all)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > life {
			_ = os.RemoveAll(filepath.Join(all, entry.Name()))
		}
	}
}
