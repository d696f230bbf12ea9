package testenv

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Postgres is a server of the tests' own, on loopback.
type Postgres struct {
	Address string
	bin     string
	dir     string
	durable bool
	output  Buffer
	process *process
}

// postgresBin also looks where Debian and Homebrew keep the server, off the PATH.
func postgresBin(t testing.TB) string {
	t.Helper()
	Slow(t)
	for _, pattern := range []string{"/usr/lib/postgresql/*/bin/initdb", "/opt/homebrew/opt/postgresql*/bin/initdb"} {
		if found, _ := filepath.Glob(pattern); found != nil {
			return filepath.Dir(found[len(found)-1])
		}
	}
	path, err := exec.LookPath("initdb")
	if err != nil {
		Missing(t, "postgres")
	}
	return filepath.Dir(path)
}

var sharedPostgres shared[*Postgres]

// SharedPostgres is one server for all of a package's tests. It does not sync its disk.
func SharedPostgres(t testing.TB) *Postgres {
	t.Helper()
	bin := postgresBin(t)
	return sharedPostgres.get(t, func() (*Postgres, error) { return newPostgres(bin, false) })
}

// OwnPostgres is a server with default durability, for one test to break or measure.
func OwnPostgres(t testing.TB) *Postgres {
	t.Helper()
	p, err := newPostgres(postgresBin(t), true)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Crash)
	return p
}

func newPostgres(bin string, durable bool) (*Postgres, error) {
	dir, err := os.MkdirTemp(scratch, "postgres-")
	if err != nil {
		return nil, err
	}
	p := &Postgres{Address: FreeAddress(), bin: bin, dir: dir, durable: durable}
	initdb, err := p.command("initdb", "-U", "elfbot", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
	if err != nil {
		return nil, err
	}
	if out, err := initdb.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, out)
	}
	return p, p.Start()
}

func (p *Postgres) command(name string, args ...string) (*exec.Cmd, error) {
	cmd := exec.Command(filepath.Join(p.bin, name), append([]string{"-D", filepath.Join(p.dir, "data")}, args...)...)
	cmd.Dir = p.dir
	return cmd, unprivileged(cmd)
}

// Start starts the server, again after a Crash, and waits until it answers.
func (p *Postgres) Start() error {
	_, port, _ := net.SplitHostPort(p.Address)
	cmd, err := p.command("postgres", "-h", "127.0.0.1", "-p", port, "-k", "", "-c", "max_connections=300", "-c", fmt.Sprintf("fsync=%t", p.durable))
	if err != nil {
		return err
	}
	if p.process, err = spawn(cmd, &p.output); err != nil {
		return err
	}
	if !poll(func() bool { return !p.process.running() || p.exec("SELECT 1") == nil }) || !p.process.running() {
		return fmt.Errorf("postgres did not start:\n%s", &p.output)
	}
	return nil
}

// Crash stops the server without a checkpoint, so that the next start recovers from its log.
func (p *Postgres) Crash() { p.process.end(syscall.SIGQUIT) }

func (p *Postgres) url(database string) string {
	return fmt.Sprintf("postgres://elfbot:not-a-real-password@%s/%s?sslmode=disable", p.Address, database)
}

func (p *Postgres) exec(query string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, p.url("postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, query)
	return err
}

// NewDatabase makes an empty database and returns its URL.
func (p *Postgres) NewDatabase(t testing.TB) string {
	t.Helper()
	name := "test_" + strings.ToLower(rand.Text())
	if err := p.exec("CREATE DATABASE " + name); err != nil {
		t.Fatal(err)
	}
	return p.url(name)
}
