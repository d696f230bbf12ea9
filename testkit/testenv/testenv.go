// Package testenv starts what tests need for real: the built binary, Postgres
// and Redis. A package that uses it must call Main from its TestMain.
package testenv

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// Patience is how long a test waits for something that must happen. It is generous, since no test measures speed.
const Patience = 60 * time.Second

var (
	scratch string
	mu      sync.Mutex
	atExit  []func()
)

// Main runs the tests, and then stops the servers that they shared.
func Main(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "elfbot-test-"); err != nil {
		panic(err)
	}
	_ = os.Chmod(scratch, 0o755) // as root, Postgres runs under another user
	status := m.Run()
	for _, f := range atExit {
		f()
	}
	_ = os.RemoveAll(scratch)
	os.Exit(status)
}

func onExit(f func()) {
	mu.Lock()
	defer mu.Unlock()
	atExit = append(atExit, f)
}

// shared is a server that starts when a test first needs it, and stops after the last test.
type shared[T interface{ Crash() }] struct {
	once   sync.Once
	server T
	err    error
}

func (s *shared[T]) get(t testing.TB, start func() (T, error)) T {
	t.Helper()
	s.once.Do(func() {
		if s.server, s.err = start(); s.err == nil {
			onExit(s.server.Crash)
		}
	})
	if s.err != nil {
		t.Fatal(s.err)
	}
	return s.server
}

// Root is the module's directory.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

var build = sync.OnceValues(func() (string, error) {
	if scratch == "" {
		return "", fmt.Errorf("TestMain must call testenv.Main")
	}
	// go test caches results by the files that a test looks at, and would not know what the build reads.
	_ = filepath.WalkDir(Root(), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	args := []string{"build", "-buildvcs=false", "-ldflags=-w"}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	// Every test package names the same file, which go build leaves alone while it is up to date.
	cache, err := os.UserCacheDir()
	dir := filepath.Join(cache, "elfbot-test", fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, Root(), args))))
	path, lock := filepath.Join(dir, "elfbot"), flock.New(filepath.Join(dir, "lock"))
	if err := errors.Join(err, os.MkdirAll(dir, 0o755), lock.Lock()); err != nil {
		return "", err
	}
	defer lock.Close()
	cmd := exec.Command("go", append(args, "-o", path, "./cmd/elfbot")...)
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building elfbot: %w\n%s", err, out)
	}
	return path, nil
})

// Binary builds elfbot once for all test packages, with the race detector if the tests have it.
func Binary(t testing.TB) string {
	t.Helper()
	Slow(t)
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Env is environment variables for elfbot.
type Env map[string]string

// With returns a copy in which more's variables are added.
func (e Env) With(more Env) Env {
	merged := Env{}
	maps.Copy(merged, e)
	maps.Copy(merged, more)
	return merged
}

// And returns a copy with NAME=VALUE entries added, as the fakes give them.
func (e Env) And(entries ...string) Env {
	merged := e.With(nil)
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		merged[name] = value
	}
	return merged
}

// List spells the variables for exec.Cmd, with nothing of the tester's own but PATH.
func (e Env) List() []string {
	list := []string{"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"}
	for name, value := range e {
		list = append(list, name+"="+value)
	}
	return list
}

// Shared gives the settings for a new, empty database on the shared Postgres, and for the shared Redis.
func Shared(t testing.TB) Env {
	t.Helper()
	return Env{"ELFBOT_DATABASE_URL": SharedPostgres(t).NewDatabase(t), "ELFBOT_REDIS_URL": SharedRedis(t).URL}
}

// EachStore runs a test on both store pairs, in parallel.
func EachStore(t *testing.T, test func(t *testing.T, stores Env)) {
	t.Helper()
	t.Run("sqlite", func(t *testing.T) {
		t.Parallel()
		test(t, Env{})
	})
	t.Run("postgres", func(t *testing.T) {
		t.Parallel()
		test(t, Shared(t))
	})
}

// Eventually waits until happened is true, and fails the test if it never is.
func Eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	if !poll(happened) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func poll(happened func() bool) bool {
	for deadline := time.Now().Add(Patience); !happened(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Buffer collects a process's output while tests read it.
type Buffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// FreeAddress finds a loopback port below the range from which the system
// assigns its own, so that nothing takes it while its server is restarted.
func FreeAddress() string {
	for {
		mu.Lock()
		nextPort++
		address := fmt.Sprintf("127.0.0.1:%d", 10000+nextPort%22000)
		mu.Unlock()
		if l, err := net.Listen("tcp", address); err == nil && l.Close() == nil {
			return address
		}
	}
}

var nextPort = os.Getpid() * 613
