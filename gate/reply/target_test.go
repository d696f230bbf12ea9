package reply

import (
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/store"
)

// at is that many seconds after the word was typed.
func at(seconds float64) time.Time {
	return time.Unix(1_800_000_000, 0).Add(time.Duration(seconds * float64(time.Second)))
}

type prompt store.Prompt

func posted(id string, seconds float64) prompt {
	return prompt{
		Request:  store.Request{ID: id, Code: "4f2k", CreatedAt: at(seconds)},
		Delivery: store.Delivery{Message: "1", PostedAt: at(seconds)},
	}
}

func (p prompt) ended(by call.Cause, seconds float64) prompt {
	p.Request.End = store.End{Decision: call.Deny, By: by, At: at(seconds)}
	return p
}

func (p prompt) in(thread string) prompt {
	p.Delivery.Chat.Thread = thread
	return p
}

func (p prompt) unrecorded() prompt {
	p.Delivery.Message, p.Delivery.PostedAt = "", time.Time{}
	return p
}

func placed(prompts ...prompt) (all []store.Prompt) {
	for _, p := range prompts {
		all = append(all, store.Prompt(p))
	}
	return all
}

func TestBareWordIsJudgedByWhatWasOpenWhenItWasTyped(t *testing.T) {
	a, b := posted("a", -60), posted("b", -10)
	for name, row := range map[string]struct {
		prompts []store.Prompt
		match   Match
		request string
	}{
		"nothing open":                       {nil, Nothing, ""},
		"one open":                           {placed(a), Found, "a"},
		"two open":                           {placed(a, b), Unclear, ""},
		"two copies of one request":          {placed(a, posted("a", -0.5)), Found, "a"},
		"the other is in a thread":           {placed(a, b.in("7")), Found, "a"},
		"the only one is in a thread":        {placed(a.in("7")), Nothing, ""},
		"exactly a second old":               {placed(posted("a", -1)), Found, "a"},
		"under a second old":                 {placed(posted("a", -0.9)), Unclear, ""},
		"posted after the word":              {placed(posted("a", 3)), Nothing, ""},
		"a second one came after the word":   {placed(a, posted("b", 3)), Found, "a"},
		"the other was answered before":      {placed(a.ended(call.ByHuman, -2), b), Found, "b"},
		"the other was answered after":       {placed(a.ended(call.ByHuman, 2), b), Unclear, ""},
		"its own ended and another came":     {placed(a.ended(call.ByHuman, 2), posted("b", 3)), Found, "a"},
		"one lapsed 29 s before":             {placed(a.ended(call.ByTimeout, -29), b), Unclear, ""},
		"one was withdrawn 29 s before":      {placed(a.ended(call.ByCancelled, -29), b), Unclear, ""},
		"one lapsed 31 s before":             {placed(a.ended(call.ByTimeout, -31), b), Found, "b"},
		"one lapsed in another thread":       {placed(a.in("7").ended(call.ByTimeout, -5), b), Found, "b"},
		"one lapsed and nothing is open":     {placed(a.ended(call.ByTimeout, -5)), Nothing, ""},
		"another may be showing already":     {placed(a, b.unrecorded()), Unclear, ""},
		"the only one may not be showing":    {placed(b.unrecorded()), Unclear, ""},
		"the other could never be delivered": {placed(a, b.unrecorded().ended(call.ByUndeliverable, -5)), Found, "a"},
	} {
		got, match := Bare(row.prompts, Typed{At: at(0), Seen: at(100), Glance: time.Second})
		if match != row.match || got.Request.ID != row.request {
			t.Errorf("%s: got %q with match %d", name, got.Request.ID, match)
		}
	}
}

func TestPromptFromTheSameWholeSecondMakesABareWordUnclear(t *testing.T) {
	typed := Typed{At: at(0), Step: time.Second, Seen: at(0.7), Glance: time.Second}
	if _, match := Bare(placed(posted("a", -9), posted("b", 0)), typed); match != Unclear {
		t.Errorf("the match is %d", match)
	}
	if got, _ := Bare(placed(posted("a", -9).ended(call.ByHuman, 0.2), posted("b", -5)), typed); got.Request.ID != "b" {
		t.Errorf("after the other was answered, the word finds %q", got.Request.ID)
	}
}

func TestCodeMeansTheRequestThatHadItThen(t *testing.T) {
	typed := Typed{At: at(0), Seen: at(2000)}
	prompts := placed(posted("older", -900).ended(call.ByHuman, -800), posted("meant", -5).ended(call.ByTimeout, 300), posted("later", 1500))
	if got, match := ByCode(prompts, "4f2k", typed); match != Found || got.Request.ID != "meant" {
		t.Errorf("got %q with match %d", got.Request.ID, match)
	}
	if _, match := ByCode(prompts, "9x9x", typed); match != Unclear {
		t.Errorf("an unknown code has the match %d while a prompt is open", match)
	}
	if _, match := ByCode(prompts[:2], "9x9x", typed); match != Nothing {
		t.Errorf("an unknown code has the match %d with nothing open", match)
	}
}

func TestAWordMeantForAPromptThatAColleagueJustAnsweredDoesNotLandOnTheOther(t *testing.T) {
	const me, colleague = call.Person("telegram:1"), call.Person("telegram:2")
	for name, row := range map[string]struct {
		by               call.Person
		answered, second float64
		match            Match
	}{
		"a colleague, just now":           {colleague, -2, -30, Unclear},
		"a colleague, a while ago":        {colleague, -11, -30, Found},
		"the same person":                 {me, -2, -30, Found},
		"the second came only after that": {colleague, -4, -3, Found},
	} {
		first := posted("a", -60).ended(call.ByHuman, row.answered)
		first.Request.End.Approver = row.by
		if _, got := Bare(placed(first, posted("b", row.second)), Typed{From: me, At: at(0), Seen: at(0), Glance: time.Second}); got != row.match {
			t.Errorf("%s: got %v, want %v", name, got, row.match)
		}
	}
}
