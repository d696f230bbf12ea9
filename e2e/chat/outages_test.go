package chat_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// recorded waits until the gate has stored the prompt's message id, which a reply to it shows.
func (s *scene) recorded(a asked) {
	s.Helper()
	s.told(s.Reply(s.admin, a.Message, "one moment"), "decided nothing")
}

func TestPromptsOutliveARestart(t *testing.T) {
	play(t, setup{bothStores: true}, func(s *scene) {
		tapped, typed := s.bash("make a"), s.ask(inSession("make b", "s1"))
		s.recorded(typed)
		s.server.Kill()
		s.say(s.admin, typed.Chat, "y "+typed.code())
		s.server.Restart()
		s.allowed(typed)
		s.tap(s.admin, tapped, "Allow")
		s.allowed(tapped)
		s.Closed(s.T, tapped.Message)
	})
}

func TestWordTypedDuringAnOutageMeansThePromptThatWasOpenThen(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		short := testenv.Bash("make a")
		short.Timeout = 8
		a, b := s.ask(short), s.bash("make b")
		s.recorded(b)
		s.server.Kill()
		word := s.Type(stage.Typed{From: s.admin, Chat: s.room, Text: "y", Shift: time.Second})
		time.Sleep(time.Duration(short.Timeout) * time.Second) // a's deadline passes while nothing runs
		s.server.Restart()
		s.told(word, "Which request")
		s.has(s.Closed(s.T, a.Message).Text, "expired")
		s.stillOpen(b)
	})
}

func TestTapsAreAcknowledgedWhileTheStoreIsSlow(t *testing.T) {
	play(t, setup{before: withSharedStores}, func(s *scene) {
		a, b := s.bash("make a"), s.bash("make b")
		s.recorded(b)
		conn, err := pgx.Connect(s.Context(), s.server.Env["ELFBOT_DATABASE_URL"])
		if err != nil {
			s.Fatal(err)
		}
		defer conn.Close(s.Context())
		if _, err := conn.Exec(s.Context(), "BEGIN; LOCK TABLE audit_log"); err != nil {
			s.Fatal(err)
		}
		release := time.After(4 * time.Second)
		first := s.tap(s.admin, a, "Allow")
		s.Until(s.T, "an acknowledgement", func() bool { return s.Acknowledged(first) })
		second, command := s.tap(s.NewPerson(), b, "Allow"), s.Command(s.admin, s.room, "whoami")
		s.Until(s.T, "an acknowledgement of the tap behind it", func() bool { return s.Acknowledged(second) })
		if s.Telegram != nil && s.Telegram.Unconfirmed() != 3 {
			s.Errorf("%d of the 3 unhandled updates are unconfirmed", s.Telegram.Unconfirmed())
		}
		<-release
		if _, err := conn.Exec(s.Context(), "ROLLBACK"); err != nil {
			s.Fatal(err)
		}
		s.allowed(a)
		s.Message(s.T, "the late refusal", func(m stage.Message) bool { return strings.Contains(m.Text, "may not") })
		s.told(command, "admin")
	})
}

func TestNoAllowIsReleasedWhilePostgresIsDown(t *testing.T) {
	play(t, setup{before: func(s *scene) {
		s.postgres = testenv.OwnPostgres(s.T)
		s.server.Env["ELFBOT_DATABASE_URL"], s.server.Env["ELFBOT_REDIS_URL"] = s.postgres.NewDatabase(s.T), testenv.SharedRedis(s.T).URL
	}}, func(s *scene) {
		a := s.bash("npm test")
		s.recorded(a)
		s.postgres.Crash()
		s.tap(s.admin, a, "Allow")
		s.Message(s.T, "word of the failure", func(m stage.Message) bool { return strings.Contains(m.Text, "Try again") })
		if r := s.server.Peek(a.id); r.Allowed() {
			s.Fatalf("got %s", r)
		}
		if err := s.postgres.Start(); err != nil {
			s.Fatal(err)
		}
		testenv.Eventually(s.T, "the server to reconnect", func() bool { return s.server.Peek(a.id).Pending() })
		testenv.Eventually(s.T, "a tap to count", func() bool {
			tap := s.tap(s.admin, a, "Allow")
			s.Until(s.T, "an acknowledgement", func() bool { return s.Acknowledged(tap) })
			return s.server.Peek(a.id).Allowed()
		})
		if events := s.server.Audit("event=permission_granted"); len(events) != 1 {
			s.Errorf("the log has %+v", events)
		}
	})
}

func (s *scene) awaitHealth(text string) {
	s.Helper()
	testenv.Eventually(s.T, "health to say "+text, func() bool { return strings.Contains(s.server.Do(http.MethodGet, "/healthz", "", "").Body, text) })
}

func TestPollingBacksOffFromAConflictAndHealthSaysSo(t *testing.T) {
	play(t, setup{only: call.Telegram}, func(s *scene) {
		a := s.bash("npm test")
		s.Driver.Fail(stage.Listen, stage.Conflict, stage.Conflict, stage.Conflict)
		s.say(s.admin, s.room, "this ends the poll that is waiting")
		s.awaitHealth("another program")
		s.tap(s.admin, a, "Allow")
		s.allowed(a)
		s.awaitHealth(`"telegram":"ok"`)
		calls := s.Calls(stage.Listen)
		for i, c := range calls[:len(calls)-1] {
			if gap := calls[i+1].At.Sub(c.At); c.Failure == stage.Conflict && gap < 400*time.Millisecond {
				s.Errorf("it polled again %s after a conflict", gap)
			}
		}
	})
}

func TestAnswerTypedAcrossADroppedConnectionCounts(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		breaks := []func(){s.Drop}
		if s.Discord != nil {
			breaks = append(breaks, s.Discord.AskToReconnect, func() { s.Discord.Expire(4009) })
		}
		for _, interrupt := range breaks {
			a := s.bash("npm test")
			s.recorded(a)
			interrupt()
			s.say(s.admin, s.room, "y "+a.code())
			s.allowed(a)
		}
		s.awaitHealth(`"status":"ok"`)
		if s.Discord != nil && s.Discord.Identifies() > 3 {
			s.Errorf("the bot identified %d times", s.Discord.Identifies())
		}
	})
}

func TestSilentGatewayIsLeftAfterOneHeartbeatAndResumed(t *testing.T) {
	const beat = 700 * time.Millisecond
	play(t, setup{only: call.Discord, Options: stage.Options{Heartbeat: beat}}, func(s *scene) {
		a := s.bash("npm test")
		s.Discord.Silence()
		// The tap is replayed, and the fake takes its acknowledgement only within 3 s.
		tap := s.tap(s.admin, a, "Allow")
		s.allowed(a)
		s.Until(s.T, "the tap's acknowledgement", func() bool { return s.Acknowledged(tap) })
		if s.Discord.Identifies() != 1 || s.Discord.Resumes() == 0 {
			s.Errorf("%d identifies and %d resumes", s.Discord.Identifies(), s.Discord.Resumes())
		}
	})
}

func TestPlatformThatHangsOrPutsOffShowsInHealthUntilItIsBack(t *testing.T) {
	for name, failure := range map[string]stage.Failure{"hang": stage.Hang, "429": stage.Busy} {
		t.Run(name, func(t *testing.T) {
			play(t, setup{}, func(s *scene) {
				s.bash("make first")
				s.SetOutage(failure)
				s.server.Open(testenv.Bash("make second"))
				s.awaitHealth("degraded")
				s.SetOutage(0)
				s.Drop()
				s.bash("make third")
				s.awaitHealth(`"status":"ok"`)
			})
		})
	}
}

func TestPauseGetsPastAStuckEventAndAFloodBehindIt(t *testing.T) {
	play(t, setup{only: call.Telegram, before: withSharedStores}, func(s *scene) {
		conn, err := pgx.Connect(s.Context(), s.server.Env["ELFBOT_DATABASE_URL"])
		if err != nil {
			s.Fatal(err)
		}
		defer conn.Close(s.Context())
		// Another replica seems to be handling the first message, for as long as the test lasts.
		const claim = `INSERT INTO notes SELECT 'claim:seen:' || $1 || ':' || n, 'claimed', $3 FROM generate_series($2::int + 1, $2::int + 3) n`
		last, _ := strconv.Atoi(s.say(s.admin, s.room, "hello"))
		if _, err := conn.Exec(s.Context(), claim, s.room.String(), last, int64(1)<<62); err != nil {
			s.Fatal(err)
		}
		stuck := s.Command(s.admin, s.room, "whoami")
		for range 120 {
			s.say(s.admin, s.room, "hello")
		}
		s.told(s.Command(s.admin, s.room, "pause"), "Paused")
		if slices.ContainsFunc(s.Messages(), func(m stage.Message) bool { return m.Answers == stuck }) {
			s.Error("the first message was not stuck, or the pause waited for it")
		}
	})
}

func TestAnotherReplicaListensAfterAKill(t *testing.T) {
	play(t, setup{before: withSharedStores}, func(s *scene) {
		other, a := s.replica(), s.bash("npm test")
		s.recorded(a)
		s.server.Kill()
		s.Reply(s.admin, a.Message, "y")
		if r := other.Await(a.id); !r.Is(call.Allow, call.ByHuman) {
			s.Errorf("got %s", r)
		}
		s.Closed(s.T, a.Message)
	})
}

func TestEveryRequestIsDecidedOnceThroughFaultsAndRepeats(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		s.bash("make first") // so that the chat has been looked up
		s.SetChaos(stage.Chaos{Seed: 1, Busy: 0.03, Broken: 0.05, Cut: 0.03, Lost: 0.03, Duplicate: 0.5})
		const rounds = 12
		for i := range rounds {
			a := s.ask(inSession(fmt.Sprint("make t", i), fmt.Sprint("s", i%3)))
			if i%2 == 0 {
				s.tap(s.admin, a, "Allow")
			} else {
				s.say(s.admin, a.Chat, "y "+a.code())
			}
			s.allowed(a)
		}
		if events := s.server.Audit("event=permission_granted"); len(events) != rounds {
			s.Errorf("the log has %d allows", len(events))
		}
	})
}

func TestANoTypedWhileTheServerIsStoppedOutranksALateYes(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		second, req := s.person("admin"), inSession("make a", "")
		req.Timeout = 2
		earlier := s.ask(req)
		s.ends(earlier, call.Deny, call.ByTimeout)
		s.told(s.Reply(s.admin, earlier.Message, "y"), "allows it once")
		other := testenv.Bash("make b")
		other.Timeout = 2
		inTime := s.ask(other)
		s.recorded(inTime)

		s.server.Kill()
		s.Reply(second, earlier.Message, "no")
		s.Reply(second, inTime.Message, "no")
		s.Reply(s.admin, inTime.Message, "y")
		time.Sleep(2 * time.Second)
		s.server.Restart()
		s.server.Open(req)
		s.server.Open(other)
	})
}

func TestAPauseTypedDuringALostSessionIsHeardWithNoPromptOpen(t *testing.T) {
	play(t, setup{only: call.Discord}, func(s *scene) {
		s.Settle(s.T, s.room)
		s.Discord.Expire(4009)
		s.told(s.Type(stage.Typed{From: s.admin, Chat: s.room, Text: "/pause", Mention: true}), "Paused")
		s.decidedAtOnce(testenv.Bash("make"), call.Deny, call.ByPause)
	})
}

func TestARestoreByTheDocsReplaysNoYes(t *testing.T) {
	play(t, setup{only: call.Discord, env: testenv.Env{"ELFBOT_APPROVERS": "members"}}, func(s *scene) {
		member, a := s.person("member"), s.bash("make")
		s.recorded(a)
		s.server.Stop()
		backup := filepath.Join(s.TempDir(), "backup")
		must := func(err error) {
			if err != nil {
				s.Fatal(err)
			}
		}
		must(os.CopyFS(backup, os.DirFS(s.server.Data)))
		s.server.Restart()
		s.server.Answer(a.id, call.AnswerDeny)
		s.told(s.Reply(member, a.Message, "y"), "already ended")

		s.server.Stop()
		must(os.RemoveAll(s.server.Data))
		must(os.CopyFS(s.server.Data, os.DirFS(backup)))
		s.has(s.server.MustRun("restored"), "Open requests ended: 1")
		s.server.Restart()
		s.Settle(s.T, s.room)
		s.ends(a, call.Deny, call.ByCancelled)
	})
}
