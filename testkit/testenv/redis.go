package testenv

import (
	"bufio"
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Redis is a server of the tests' own, on loopback, that keeps nothing on disk.
type Redis struct {
	Address string
	URL     string
	program string
	output  Buffer
	process *process
}

// redisProgram is redis-server, or what ELFBOT_TEST_REDIS names, such as valkey-server.
func redisProgram(t testing.TB) string {
	t.Helper()
	Slow(t)
	name := cmp.Or(os.Getenv("ELFBOT_TEST_REDIS"), "redis-server")
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

var sharedRedis shared[*Redis]

// SharedRedis is one server for all of a package's tests. Each database has its own key prefix there.
func SharedRedis(t testing.TB) *Redis {
	t.Helper()
	program := redisProgram(t)
	return sharedRedis.get(t, func() (*Redis, error) { return newRedis(program) })
}

// OwnRedis is a server for one test to break or measure.
func OwnRedis(t testing.TB) *Redis {
	t.Helper()
	r, err := newRedis(redisProgram(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Crash)
	return r
}

func newRedis(program string) (*Redis, error) {
	r := &Redis{Address: FreeAddress(), program: program}
	r.URL = "redis://" + r.Address
	return r, r.Start()
}

// Start starts the server, empty, and waits until it answers.
func (r *Redis) Start() (err error) {
	_, port, _ := net.SplitHostPort(r.Address)
	if r.process, err = spawn(exec.Command(r.program, "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", scratch), &r.output); err != nil {
		return err
	}
	if !poll(func() bool { return !r.process.running() || r.Send("PING") == nil }) || !r.process.running() {
		return fmt.Errorf("redis did not start:\n%s", &r.output)
	}
	return nil
}

// Crash kills the server.
func (r *Redis) Crash() { r.process.end(os.Kill) }

// Flush deletes every key.
func (r *Redis) Flush() error { return r.Send("FLUSHALL") }

// Send runs a command that answers OK.
func (r *Redis) Send(command string) error {
	conn, err := net.Dial("tcp", r.Address)
	if err != nil {
		return err
	}
	defer conn.Close()
	fmt.Fprintf(conn, "%s\r\n", command)
	line, err := bufio.NewReader(conn).ReadString('\n')
	if err == nil && !strings.HasPrefix(line, "+") {
		err = fmt.Errorf("%s: %s", command, line)
	}
	return err
}
