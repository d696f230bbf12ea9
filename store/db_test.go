package store

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestReplicasThatStartTogetherMigrateOnce(t *testing.T) {
	eachDB(t, func(t *testing.T, open opener) {
		installs := make([]string, 4)
		var starting sync.WaitGroup
		for i := range installs {
			starting.Go(func() {
				db, err := open()
				if err != nil {
					t.Error(err)
					return
				}
				installs[i] = db.Install()
				_ = db.Close()
			})
		}
		starting.Wait()
		if installs[0] == "" || strings.Join(installs, "") != strings.Repeat(installs[0], 4) {
			t.Errorf("the replicas disagree: %v", installs)
		}
	})
}

func TestANewerSchemaIsRefused(t *testing.T) {
	eachDB(t, func(t *testing.T, open opener) {
		write(t, open.must(t), func(tx *Tx) { tx.exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, true)`) })
		if _, err := open(); err == nil || !strings.Contains(err.Error(), "upgrade elfbot") {
			t.Errorf("got %v", err)
		}
	})
}

func TestWritesFromAllReplicasHappenOneAfterAnother(t *testing.T) {
	eachDB(t, func(t *testing.T, open opener) {
		replicas := []*DB{open.must(t), open.must(t)}
		var writing sync.WaitGroup
		var claims atomic.Int32
		for i := range 100 {
			writing.Go(func() {
				write(t, replicas[i%2], func(tx *Tx) {
					n, _ := strconv.Atoi(PairingCode.Get(tx))
					PairingCode.Put(tx, strconv.Itoa(n+1), 0)
					tx.Audit(event("x"))
				})
				if won, _ := replicas[i%2].Claim(t.Context(), PairingCode.Lock(), time.Hour); won {
					claims.Add(1)
				}
			})
		}
		writing.Wait()
		counter, _ := PairingCode.Read(t.Context(), replicas[0])
		if report := verify(t, replicas[1], audit.Head{}); counter != "100" || claims.Load() != 1 || !report.Intact || report.Rows != 100 {
			t.Errorf("counter %s, %d claims, %+v", counter, claims.Load(), report)
		}
	})
}

func TestOneFailedWriteCostsItsBatchNothing(t *testing.T) {
	eachDB(t, func(t *testing.T, open opener) {
		db := open.must(t)
		refusal := errors.New("refused")
		faults := []func(*Tx) error{
			func(*Tx) error { return refusal },
			func(tx *Tx) error { tx.Audit(event("bad")); return refusal },
			func(tx *Tx) error { tx.SetPaused(true); return refusal },
			func(tx *Tx) error { tx.Audit(event("bad")); tx.exec("not SQL"); return nil },
			func(tx *Tx) error { tx.Audit(event("bad")); panic("oops") },
		}
		// Holding the writer makes everything below one batch.
		entered, release := make(chan struct{}), make(chan struct{})
		var writing sync.WaitGroup
		var committed atomic.Int32
		writing.Go(func() { write(t, db, func(*Tx) { close(entered); <-release }) })
		<-entered
		for i, fault := range faults {
			writing.Go(func() {
				write(t, db, func(tx *Tx) { tx.Audit(event("good\x00")); tx.AfterCommit(func() { committed.Add(1) }) })
			})
			writing.Go(func() {
				if db.Write(t.Context(), fault) == nil {
					t.Errorf("fault %d was committed", i)
				}
			})
		}
		testenv.Eventually(t, "the queue to fill", func() bool { return len(db.jobs) == 2*len(faults) })
		close(release)
		writing.Wait()
		roster, _ := db.Refresh(t.Context())
		if report := verify(t, db, audit.Head{}); !report.Intact || report.Rows != 5 || committed.Load() != 5 || roster.Paused {
			t.Errorf("%+v, %d committed, paused %v", report, committed.Load(), roster.Paused)
		}
	})
}

func TestAnotherReplicasChangeIsSeenAtOnce(t *testing.T) {
	eachDB(t, func(t *testing.T, open opener) {
		one, two := open.must(t), open.must(t)
		agent := Agent{Name: "a", TokenHash: "h"}
		agent.Mode, agent.Chats = call.ModePlan, []call.Chat{{Platform: call.Telegram, ID: "-1", Thread: "7"}}
		write(t, one, func(tx *Tx) {
			tx.PutAgent(agent)
			tx.PutMember(Member{Person: "telegram:1", Role: roles.Member, Mapped: true})
			tx.SetPaused(true)
		})
		write(t, two, func(tx *Tx) {
			r := tx.Roster()
			if !r.Paused || r.RoleOf("telegram:1") != roles.Member || !r.People[0].Mapped || !reflect.DeepEqual(r.AgentByToken("h"), &agent) {
				t.Errorf("got %+v", r)
			}
		})
	})
}

func TestARequestReadsBackWhole(t *testing.T) {
	eachDB(t, func(t *testing.T, open opener) {
		db := open.must(t)
		chat := call.Chat{Platform: call.Discord, ID: "1", Thread: "2"}
		var r Request
		write(t, db, func(tx *Tx) {
			r = Request{
				ID: "r", Code: "4f2k", Agent: "a", Channel: chat.Channel(), CreatedAt: tx.Now, ExpiresAt: tx.Now.Add(time.Hour),
				Call:  call.Request{Tool: "Write", Input: call.TextInput("content", "a\x00'; DROP TABLE requests; -- 🧝"), Session: "s"},
				Terms: Terms{Panel: roles.Panel{Quorum: 2}, Flag: "x"},
			}
			tx.InsertRequest(r, time.Time{})
			tx.AddDelivery(Delivery{Request: "r", Chat: chat}, tx.Now)
			tx.AddVote(&r, "discord:3")
		})
		prompts, err := db.PromptsIn(t.Context(), chat, time.Now())
		if want := []Prompt{{Request: r, Delivery: Delivery{Request: "r", Chat: chat}}}; err != nil || !reflect.DeepEqual(prompts, want) {
			t.Errorf("got %+v, %v; want %+v", prompts, err, want)
		}
	})
}

func TestADeliveryIsWorkedOnByOneReplicaAtATime(t *testing.T) {
	eachDB(t, func(t *testing.T, open opener) {
		write(t, open.must(t), func(tx *Tx) {
			r, cp := Request{ID: "r"}, Delivery{Request: "r"}
			tx.InsertRequest(r, time.Time{})
			tx.AddDelivery(cp, tx.Now)
			claim := func(worker string) bool { _, ok := tx.ClaimDelivery(cp, worker, tx.Now.Add(time.Second)); return ok }
			got := []bool{claim("one"), claim("two")}
			tx.Now = tx.Now.Add(2 * time.Second)
			got = append(got, claim("two"))
			tx.AddVote(&r, "telegram:1")
			got = append(got, tx.SettleDelivery(cp))
			cp.Shown = r.Rev
			got = append(got, tx.SettleDelivery(cp), claim("one"))
			if want := "[true false true true false false]"; fmt.Sprint(got) != want {
				t.Errorf("claim, second claim, claim after a crash, due after a vote, due once shown, claim when not due: got %v, want %s", got, want)
			}
		})
	})
}

func TestLapsedRecordsAreGone(t *testing.T) {
	eachDB(t, func(t *testing.T, open opener) {
		db, past, future := open.must(t), time.Now().Add(-time.Second), time.Now().Add(time.Hour)
		write(t, db, func(tx *Tx) {
			PairingCode.Put(tx, "x", -time.Second)
			tx.PutKey(Key{Hash: "old", ExpiresAt: past})
			tx.PutKey(Key{Hash: "new", ExpiresAt: future})
			tx.CacheRating(CachedRating{Digest: "old"}, past)
			tx.AddGrant(Grant{ID: "old", Digest: "a", ExpiresAt: past})
			tx.AddGrant(Grant{ID: "new", Digest: "b", ExpiresAt: future})
		})
		note, _ := PairingCode.Read(t.Context(), db)
		_, keyErr := db.Key(t.Context(), "old")
		_, ratingErr := db.CachedRating(t.Context(), "", "", "old")
		grants, _ := db.GrantsFor(t.Context(), Grant{Digest: "a"})
		if note != "" || !errors.Is(keyErr, ErrNotFound) || !errors.Is(ratingErr, ErrNotFound) || len(grants) != 0 {
			t.Errorf("still in force: %q, %v, %v, %v", note, keyErr, ratingErr, grants)
		}
		if err := db.DropLapsed(t.Context(), past); err != nil {
			t.Fatal(err)
		}
		left, err := all(t.Context(), db.reader, single[string],
			`SELECT hash FROM request_keys UNION ALL SELECT id FROM grants UNION ALL SELECT name FROM notes UNION ALL SELECT digest FROM verdicts`)
		if fmt.Sprint(left) != "[new new]" {
			t.Errorf("left: %v, %v", left, err)
		}
	})
}

// Behind a pooler, replicas that waited inside a transaction would leave the one that migrates no connection.
func TestAReplicaWaitsToMigrateWithoutQueueingForTheLock(t *testing.T) {
	t.Parallel()
	url := secret.New(testenv.SharedPostgres(t).NewDatabase(t))
	open := opener(func() (*DB, error) { return OpenPostgres(t.Context(), url) })
	first := open.must(t)
	held, err := first.exclude(t.Context(), first.writes.DB)
	if err != nil {
		t.Fatal(err)
	}
	var second sync.WaitGroup
	second.Go(func() { open.must(t) })
	testenv.Eventually(t, "the second replica to let go between attempts", func() bool {
		idle, _ := all(t.Context(), first.reader, single[int],
			`SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle' AND query ILIKE 'rollback'`)
		return len(idle) > 0
	})
	_ = held.Rollback()
	second.Wait()
}
