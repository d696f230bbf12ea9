// Package bench_test measures the built binary. Each figure is a ratio of two
// things measured in the same run. docs/performance.md has the command.
package bench_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/testkit/testenv"
)

// The test binary is also the bare server, so that it has a process of its own as elfbot does.
func TestMain(m *testing.M) {
	if address := os.Getenv("ELFBOT_BENCH_BARE"); address != "" {
		log.Fatal(http.ListenAndServe(address, http.HandlerFunc(bare)))
	}
	testenv.Main(m)
}

func bare(w http.ResponseWriter, r *http.Request) {
	var req struct {
		Tool, Workspace, Home string
		Input                 map[string]string
	}
	if err := json.NewDecoder(r.Body).Decode(&req); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(struct {
		Decision string `json:"decision"`
	}{"allow"})
}

func startBare(b *testing.B) string {
	address := testenv.FreeAddress()
	cmd := exec.CommandContext(b.Context(), os.Args[0])
	cmd.Env = []string{"ELFBOT_BENCH_BARE=" + address}
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = cmd.Wait() })
	url := "http://" + address
	testenv.Eventually(b, "the bare server", func() bool { return send(url, false) == nil })
	return url
}

var unlimited = testenv.Env{"ELFBOT_RATE_LIMIT": "10000000", "ELFBOT_PROMPT_LIMIT": "10000000", "ELFBOT_MODE": "workspace"}

// eachStore measures on both store pairs, with their default durability.
func eachStore(b *testing.B, measure func(b *testing.B, env testenv.Env)) {
	b.Run("sqlite", func(b *testing.B) { measure(b, unlimited) })
	b.Run("postgres", func(b *testing.B) { measure(b, unlimited.With(ownStores(b))) })
}

func ownStores(b *testing.B) testenv.Env {
	return testenv.Env{"ELFBOT_DATABASE_URL": testenv.OwnPostgres(b).NewDatabase(b), "ELFBOT_REDIS_URL": testenv.OwnRedis(b).URL}
}

const connections = 64

var (
	client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}, Timeout: 2 * time.Minute}
	// A shell call, so that the firewall's parser is part of the cost.
	automatic = testenv.JSON(testenv.Bash(`grep -rn "func New" internal/ | head -20`))
)

type unexpected string

func (u unexpected) Error() string { return "unexpected response: " + string(u) }

// exchange keeps its connection alive, and fails unless the response holds want.
func exchange(method, url, token, key, body, want string) error {
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	if key != "" {
		req.Header.Set("Idempotency-Key", key)
	}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err == nil && !strings.Contains(string(text), want) {
		return unexpected(text)
	}
	return err
}

// send makes one call that needs no person.
func send(url string, keyed bool) error {
	key := ""
	if keyed {
		key = rand.Text()
	}
	return exchange(http.MethodPost, url+"/v1/requests", testenv.AgentToken, key, automatic, `"decision":"allow"`)
}

// wrkScript sends the automatic call. Building each request in Lua slows wrk, so only the keyed runs do.
const wrkScript = `wrk.method = "POST"
wrk.body = [==[%s]==]
wrk.headers["Authorization"] = "Bearer %s"
if %t then
  wrk.headers["Idempotency-Key"] = "KEY"
  local before, after, count
  function init() before, after = wrk.format():match("(.*)KEY(.*)"); count = 0 end
  function request() count = count + 1; return before .. "%s" .. count .. after end
end
`

// throughput is the decisions a second that wrk gets. A load generator in Go would take so much of the machine that it would flatter elfbot.
func throughput(b *testing.B, url string, keyed bool) float64 {
	wrk, err := exec.LookPath("wrk")
	if err != nil {
		testenv.Missing(b, "wrk")
	}
	// wrk sees only the status, which a denial shares.
	if err := send(url, keyed); err != nil {
		b.Fatal(err)
	}
	script := filepath.Join(b.TempDir(), "call.lua")
	if err := os.WriteFile(script, fmt.Appendf(nil, wrkScript, automatic, testenv.AgentToken, keyed, rand.Text()), 0o600); err != nil {
		b.Fatal(err)
	}
	out, err := exec.Command(wrk, "-t1", fmt.Sprint("-c", connections), "-d2s", "-s", script, url+"/v1/requests").CombinedOutput()
	_, text, _ := strings.Cut(string(out), "Requests/sec:")
	var rate float64
	if _, scanErr := fmt.Sscan(text, &rate); err != nil || scanErr != nil || strings.Contains(string(out), "Non-2xx") || strings.Contains(string(out), "errors") {
		b.Fatalf("wrk: %v\n%s", err, out)
	}
	return rate
}

// medians takes turns between the measures, so that the machine's drift touches all alike.
func medians(rounds int, measures ...func() float64) []float64 {
	samples := make([][]float64, len(measures))
	for range rounds {
		for i, measure := range measures {
			samples[i] = append(samples[i], measure())
		}
	}
	middle := make([]float64, len(measures))
	for i := range samples {
		slices.Sort(samples[i])
		middle[i] = samples[i][rounds/2]
	}
	return middle
}

// millis times one call.
func millis(b *testing.B, f func() error) float64 {
	started := time.Now()
	if err := f(); err != nil {
		b.Fatal(err)
	}
	return time.Since(started).Seconds() * 1000
}
