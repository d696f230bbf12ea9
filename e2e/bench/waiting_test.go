package bench_test

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// withChats gives the settings for n channels on a fake platform, and an admin there.
func withChats(b *testing.B, env testenv.Env, name call.Platform, n int) (testenv.Env, *chat.Driver, []string, call.Person) {
	d := chat.New(b, name, stage.Options{Unlimited: true})
	chats, admin := make([]string, n), d.NewPerson()
	for i := range chats {
		chats[i] = chat.Address(d.NewChannel(stage.Plain))
	}
	return env.And(d.Env()...).With(testenv.Env{"ELFBOT_CHATS": strings.Join(chats, ","), "ELFBOT_ADMINS": string(admin)}), d, chats, admin
}

func in(address string) call.Request {
	req := testenv.Bash("npm test")
	req.Chat, req.Mode = address, call.ModeDefault
	return req
}

// BenchmarkTap times a tap that one replica hears until the agent that waits on another has its answer.
func BenchmarkTap(b *testing.B) {
	const rounds = 101
	for _, name := range chat.Platforms {
		b.Run(string(name), func(b *testing.B) {
			env, d, chats, admin := withChats(b, unlimited.With(ownStores(b)), name, rounds)
			testenv.Start(b, env)
			d.Ready(b)
			other := testenv.Start(b, env)
			tap := func() float64 {
				id := other.Open(in(chats[0]))
				prompt, answered := d.Prompt(b, id), make(chan error)
				chats = chats[1:]
				go func() {
					answered <- exchange(http.MethodGet, other.URL+"/v1/requests/"+id, other.AgentToken, "", "", `"decision":"allow"`)
				}()
				time.Sleep(100 * time.Millisecond) // until the agent waits
				defer d.Closed(b, prompt)
				return millis(b, func() error { d.Tap(admin, prompt, "Allow"); return <-answered })
			}
			automatic := func() float64 {
				time.Sleep(100 * time.Millisecond) // as idle as before a tap
				return millis(b, func() error { return send(other.URL, false) })
			}
			times := medians(rounds, automatic, tap)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(times[1], "tap-ms")
			b.ReportMetric(times[1]/times[0], "x-automatic")
		})
	}
}

func gauge(b *testing.B, s *testenv.Server, name string) float64 {
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)`).FindStringSubmatch(s.Admin(http.MethodGet, "/metrics", "").Body)
	if match == nil {
		b.Fatalf("this system has no %s", name)
	}
	value, _ := strconv.ParseFloat(match[1], 64)
	return value
}

// BenchmarkWaiting holds 10,000 agents in a wait, five in each of 2,000 channels, and divides the growth in resident memory among them.
func BenchmarkWaiting(b *testing.B) {
	const channels, agents = 2000, 10_000
	eachStore(b, func(b *testing.B, env testenv.Env) {
		env, d, chats, _ := withChats(b, env, call.Telegram, channels)
		s := testenv.Start(b, env)
		d.Ready(b)
		throughput(b, s.URL, false) // so that caches and pools are not counted as agents
		before := gauge(b, s, "process_resident_memory_bytes")
		for i := range agents {
			conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
			if err != nil {
				b.Fatal(err)
			}
			b.Cleanup(func() { _ = conn.Close() })
			go keepWaiting(conn, testenv.JSON(in(chats[i%channels])), i)
			if i%200 == 199 {
				testenv.Eventually(b, "the requests to open", func() bool { return int(gauge(b, s, "elfbot_open_requests")) > i })
			}
		}
		time.Sleep(5 * time.Second)
		b.ReportMetric(0, "ns/op")
		b.ReportMetric((gauge(b, s, "process_resident_memory_bytes")-before)/agents/1000, "KB/agent")
		if open := gauge(b, s, "go_goroutines"); open < agents {
			b.Errorf("only %.0f goroutines: the agents are not all waiting", open)
		}
		if url := env["ELFBOT_DATABASE_URL"]; url != "" {
			b.ReportMetric(busyConnections(b, url), "db-connections-busy")
		}
	})
}

// keepWaiting asks again each time that a wait runs out, until the connection closes.
func keepWaiting(conn net.Conn, body string, key int) {
	for responses := bufio.NewReader(conn); ; {
		fmt.Fprintf(conn, "POST /v1/requests?wait=55 HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nIdempotency-Key: %d\r\nContent-Length: %d\r\n\r\n%s",
			testenv.AgentToken, key, len(body), body)
		resp, err := http.ReadResponse(responses, nil)
		if err != nil || resp.Body.Close() != nil {
			return
		}
	}
}

func connect(b *testing.B, url string) *pgx.Conn {
	conn, err := pgx.Connect(b.Context(), url)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func busyConnections(b *testing.B, url string) float64 {
	conn := connect(b, url)
	return medians(11, func() (busy float64) {
		time.Sleep(50 * time.Millisecond)
		if err := conn.QueryRow(b.Context(), `SELECT count(*) FROM pg_stat_activity WHERE state <> 'idle' AND datname IS NOT NULL AND pid <> pg_backend_pid()`).Scan(&busy); err != nil {
			b.Fatal(err)
		}
		return busy
	})[0]
}
