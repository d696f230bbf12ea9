package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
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
		for id, fate := range map[string]string{tests: "was revoked by admin-token", replaced: "was replaced", brief: "has expired", build: "It allowed 1 later call."} {
			b.until(`fetch("/log/` + id + `").then(r => r.text()).then(t => { window.story = t.replace(/<[^>]*>/g, "") }) && window.story?.includes(` + testenv.JSON(fate) + `)`)
		}

		if out := s.MustRun("audit", "--request", tests); strings.Count(out, "by=grant") != 2 || !strings.Contains(out, "grant_revoked") {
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
