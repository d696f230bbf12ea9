package web_test

import (
	"errors"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/store"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestAStoryTellsWhatBecameOfItsGrants(t *testing.T) {
	t.Parallel()
	testenv.EachStore(t, func(t *testing.T, stores testenv.Env) {
		s := testenv.Start(t, stores)
		replaced, tests := s.Open(testenv.Bash("npm test")), s.Open(testenv.Bash("npm test"))
		build, brief := s.Open(testenv.Bash("go build ./...")), s.Open(testenv.Bash("make brief"))
		s.Answer(replaced, call.AnswerPattern)
		s.Answer(tests, call.AnswerPattern)
		s.Answer(build, call.AnswerPattern)
		s.Admin(http.MethodPost, "/v1/requests/"+brief+"/answer", `{"answer":"always","for":"1s"}`)
		alone, both := s.Ask(testenv.Bash("npm test")), s.Ask(testenv.Bash("go build ./... && npm test"))

		b := signedIn(t, s)
		b.visit(s.URL + "/log/" + both.ID)
		b.until(find(`.approval a[href="/log/`+build+`"]`) + "&&" + find(`.approval a[href="/log/`+tests+`"]`))
		b.visit(s.URL + "/log/" + tests)
		b.sees(".fate", "is in force")
		b.sees(".fate", "It allowed 2 later calls")
		b.until(find(`.events a[href="/log/` + alone.ID + `"]`))

		b.visit(s.URL + "/access")
		b.click(`#grants li:has(a[href="/log/` + tests + `"]) button`)
		b.confirm("which may still cover")
		b.sees("#done", "revoked")
		for id, fate := range map[string]string{tests: "was revoked by admin-token", replaced: "a newer grant took its place", brief: "has expired", build: "It allowed 1 later call."} {
			b.until(`fetch("/log/` + id + `").then(r => r.text()).then(t => { window.story = t.replace(/<[^>]*>/g, "") }) && window.story?.includes(` + testenv.JSON(fate) + `)`)
		}

		if out := s.MustRun("audit", "--request", tests); strings.Count(out, "by=grant") != 2 || !strings.Contains(out, "grant_revoked") || !strings.Contains(out, "no longer in force") {
			t.Errorf("the approval's story is\n%s", out)
		}
		if out := s.MustRun("audit", "--request", alone.ID); !strings.Contains(out, "request="+tests) || strings.Contains(out, build) {
			t.Errorf("the use's story is\n%s", out)
		}
		if out := s.MustRun("audit", "--request", tests, "--format", "jsonl"); strings.Count(out, `"decision"`) != 1 {
			t.Errorf("the export is\n%s", out)
		}
	})
}

func TestAUsedLateYesCannotBeTakenBackAndItsStoryOutlastsItsRequest(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	b := signedIn(t, s)
	push, deploy := testenv.Bash("git push --force"), testenv.Bash("make deploy")
	push.Timeout, deploy.Timeout = 1, 1
	used, answering := s.Open(push), s.Await(s.Open(deploy)).ID
	deploy.Timeout = 0
	next := s.Open(deploy)
	b.visit(s.URL + "/log/" + answering)
	b.click("#late .allow")
	b.until(find(`.outcome a[href="/log/` + next + `"]`))
	b.visit(s.URL + "/log/" + used)
	b.click("#late .allow")
	b.sees("#late", "Take the yes back")
	use := s.Ask(push)
	b.click("#late .deny")
	b.sees("[role=alert]", "has been used")

	s.Stop()
	db, err := store.OpenSQLite(t.Context(), filepath.Join(s.Data, "elfbot.db"))
	if err == nil {
		err = errors.Join(db.DropLapsed(t.Context(), time.Now()), db.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	s.Restart()
	b.visit(s.URL + "/log/" + used)
	b.sees(".request .danger", "Firewall flag: It overwrites")
	b.sees(".fate", "was used")
	for from, to := range map[string]string{used: use.ID, use.ID: used, answering: next, next: answering} {
		b.visit(s.URL + "/log/" + from)
		b.until(find(`a[href="/log/` + to + `"]`))
	}
}
