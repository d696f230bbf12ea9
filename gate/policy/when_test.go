package policy_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/roles"
)

func refund(t *testing.T, input string) call.Request {
	t.Helper()
	req, err := call.Parse([]byte(`{"tool": "refund", "session": "s", "input": ` + input + `}`))
	if err != nil {
		t.Fatal(err)
	}
	return req
}

func TestAConditionThatCannotTellNeverAllows(t *testing.T) {
	for _, c := range []struct {
		when                  string
		holds, fails, unknown []string
	}{
		{"input.n <= 100", []string{`{"n": 100}`, `{"n": 99.5}`, `{"n": 1e2}`, `{"n": -5}`, `{"n": 0.30000000000000004}`},
			[]string{`{"n": 100.01}`, `{"n": 18446744073709551617}`, `{"n": 1e30}`},
			[]string{`{}`, `{"n": null}`, `{"n": "5"}`, `{"n": [5]}`, `{"n": true}`, `{"n": 1e999}`, `{"n": 100.000000000000000001}`, `{"n": 5, "N": 500}`}},
		{"input.n * 100 < 5", nil, []string{`{"n": 184467440737095516}`}, nil},
		{"input.id == 9007199254740993", []string{`{"id": 9007199254740993}`}, []string{`{"id": 1}`, `{"id": 9007199254740992}`},
			[]string{`{"id": "9007199254740993"}`, `{"id": 9007199254740993.0}`}},
		{"input.id == 4111111111111111", []string{`{"id": 4111111111111111}`, `{"id": 4111111111111111.0}`, `{"id": 4.111111111111111e15}`},
			[]string{`{"id": 4111111111111112}`}, []string{`{"id": 4111111111111111.0000001}`, `{"id": 1e-99999999999}`}},
		{`input["é"] in [9999999999999999999, -340_282_366_920_938_463_463_374_607_431_768_211_455]`,
			[]string{`{"é": 9999999999999999999}`, `{"é": -340282366920938463463374607431768211455}`}, []string{`{"é": 9999999999999999998}`}, nil},
		{"input.a == input.b", []string{`{"a": 1234567890123456789, "b": 1234567890123456789}`},
			[]string{`{"a": 1234567890123456789, "b": 1234567890123456788}`}, []string{`{"a": 1, "b": "1"}`, `{"a": [], "b": []}`}},
		{"input.a - input.b > 0", []string{`{"a": 1234567890123456789, "b": 1234567890123456788}`}, []string{`{"a": -9223372036854775808, "b": 1}`}, nil},
		{"input.a + input.b == input.c", []string{`{"a": 0.1, "b": 0.2, "c": 0.3}`}, nil, []string{`{"a": "1", "b": "2", "c": "12"}`}},
		{`input.a + "@x" == trim(input.b, "<>")`, []string{`{"a": "u", "b": "<u@x>"}`}, nil, []string{`{"a": 1, "b": "1@x"}`}},
		{"sum(input.n) <= 1000", []string{`{"n": [1, 999]}`, `{"n": []}`}, []string{`{"n": [1, 1000]}`}, []string{`{"n": "9999999"}`, `{"n": ""}`, `{"n": ["1"]}`, `{"n": {}}`, `{"n": 5}`}},
		{`all(input.to, # endsWith "@x")`, []string{`{"to": ["a@x"]}`}, []string{`{"to": ["a@x", "b"]}`}, []string{`{"to": ""}`, `{"to": {}}`, `{"to": [1]}`}},
		{`none(input.to, # == "a") and not any(input.to, # == "b")`, []string{`{"to": ["c"]}`}, []string{`{"to": ["c", "a"]}`, `{"to": ["b"]}`}, []string{`{"to": ""}`}},
		{"count(input.n, # > 1) < 2", []string{`{"n": [1, 2]}`}, []string{`{"n": [2, 0, 2]}`}, []string{`{"n": ""}`}},
		{"input.a / input.b < 5", []string{`{"a": 9, "b": 2}`}, []string{`{"a": 10, "b": 2}`}, []string{`{"a": -1, "b": 0}`, `{"a": 0, "b": -0.0}`}},
		{"len(input.a) == abs(-2)", []string{`{"a": "éé"}`, `{"a": [1, "b"]}`}, []string{`{"a": ""}`}, []string{`{"a": 12}`, `{"a": {}}`}},
		{`input.a in [1, "b"]`, []string{`{"a": 1}`, `{"a": "b"}`}, []string{`{"a": 2}`}, []string{`{"a": true}`}},
		{`"root" not in input.a`, []string{`{"a": ["b"]}`, `{"a": []}`}, []string{`{"a": ["root"]}`}, []string{`{"a": "root"}`, `{"a": ["b", ["root"]]}`}},
		{`input.a matches "^a[.]b$" and input.a matches "a\\.b"`, []string{`{"a": "a.b"}`}, []string{`{"a": "axb"}`}, nil},
		{`input.currency != "usd"`, []string{`{"currency": "eur"}`}, []string{`{"currency": "usd"}`}, []string{`{}`, `{"currency": 1}`, `{"currency": "[masked]"}`}},
		{`input.to.country not in ["a", "b"]`, []string{`{"to": {"country": "c"}}`}, []string{`{"to": {"country": "b"}}`}, []string{`{"to": {}}`, `{"to": "c"}`, `{"to": {"country": 1}}`}},
		{"input.n in [1, 2]", []string{`{"n": 2.0}`}, []string{`{"n": 3}`}, []string{`{"n": "2"}`}},
		{"not input.live", []string{`{"live": false}`}, []string{`{"live": true}`}, []string{`{}`, `{"live": "false"}`, `{"live": 0}`}},
		{"input.live", []string{`{"live": true}`}, nil, []string{`{"live": "yes"}`, `{"live": 1}`}},
		{"input.a < input.b", []string{`{"a": 9, "b": 10}`}, nil, []string{`{"a": "1", "b": "9"}`}},
		{`"n" in input && 0 < input.n < 5`, []string{`{"n": 1}`}, []string{`{}`, `{"n": -1}`}, []string{`{"n": null}`}},
		{`lower(input["to"]) endsWith "@example.com" or input.to matches "^x"`, []string{`{"to": "A@Example.com"}`, `{"to": "xy"}`}, []string{`{"to": "a"}`}, []string{`{"to": 1}`}},
		{"all(input.items, .price < 5) && sum(input.items, .price) < 6 && input.items[0].price > 0", []string{`{"items": [{"price": 1}, {"price": 4}]}`},
			[]string{`{"items": [{"price": 4}, {"price": 4}]}`}, []string{`{"items": [{"price": 1}, {}]}`, `{"items": []}`, `{"items": "a"}`, `{"items": {}}`}},
	} {
		for list, want := range map[string][3]string{"allow": {"allow", "ask", "ask"}, "ask": {"ask!", "ask", "ask!"}, "deny": {"deny", "ask", "ask!"}} {
			p := load(t, "rules: {"+list+": [{rule: refund, when: "+strconv.Quote(c.when)+"}]}")
			for i, inputs := range [][]string{c.holds, c.fails, c.unknown} {
				for _, input := range inputs {
					if got := brief(p.Assess("default", refund(t, input)).Decide(inWorkspace)); got != want[i] {
						t.Errorf("%s when %s, with %s: got %s, want %s", list, c.when, input, got, want[i])
					}
				}
			}
		}
	}
}

func TestALargeRefundNeedsTwoAdminsWhateverWasGranted(t *testing.T) {
	p := load(t, `
rules:
  allow:
    - {rule: refund, when: input.amount > 0 && input.amount <= 100}
  ask:
    - {rule: refund, when: input.amount > 1000, approvers: admins, quorum: 2}
    - {rule: refund, when: input.amount == 7, approvers: members}
`)
	session := []policy.Grant{p.Assess("default", refund(t, `{"amount": 500}`)).Offer(inWorkspace, nil).Session}
	for input, want := range map[string]int{`{"amount": 900}`: 1, `{"amount": 50000}`: 2, `{"amount": "50000"}`: 2} {
		a := p.Assess("default", refund(t, input))
		_, granted := a.Granted(inWorkspace, session)
		if panel := a.Panel(roles.Panel{Approvers: roles.Requester, Quorum: 1}); panel.Quorum != want || granted != (want == 1) || want == 2 && panel.Approvers != roles.Admins {
			t.Errorf("%s: got %+v, granted %v", input, panel, granted)
		}
	}
	got := policy.Checker{Policy: p}.Check(refund(t, `{"amount": 50000}`))
	if got.Rule != "refund when input.amount > 1000" {
		t.Errorf("got %+v", got)
	}
}

func TestAConditionIsCheckedOnLoading(t *testing.T) {
	for when, want := range map[string]string{
		"input.a >": "unexpected token", "amount > 1": `unknown name "amount"`, "input.a == usd": `unknown name "usd"`, "input.a = 1": "unexpected token",
		"input.a + 1": "must test", "true": "must test", "len(input.a)": "must test", "input.a == nil": `"NAME" in input`, "(input.a ?? 0) < 1": "?? cannot",
		"input.a in 1..9": ".. cannot", "len(repeat(input.a, 9)) > 1": "repeat cannot", "any(input.a, .b in input.c)": "only at the item", "input.a.Run()": "cannot be used",
		"input.a matches '('": "regexp", "input.a matches input.b": "in quotes", "": "is empty", "!input.a or input.b": "quotes",
		"not input.a == 5": "in parentheses", "not input.a > 5": "in parentheses", "not input.a in [1, 2]": "in parentheses", "not input.a contains 'x'": "in parentheses",
		"input.a < 'x'": "takes a number", "input.a == [1]": "is a list", "input == 1": "is an object", "input.a in 'abc'": "takes a list", "5 in input": "takes text",
		"lower(input.a) == 1": "cannot be compared", "len(input.a) in ['1']": "takes text", "input.a / (1 - 1) < 5": "by zero", "input.a < 1 / 0": "by zero",
		"input.a[-1] == 1": "no position", "input[0] == 1": "takes a list", "len(input.a).b": "takes an object", "len(input) > 1": "is an object",
		"sum(input.a, .b > 1) > 1": "takes a number", "all(input.a, .b + 1)": "takes true or false", "input.a and 1": "takes true or false",
		"input.a in [[1]]": "is none", "len(input.a) + 'x' == 1": "adds text", "len() > 1": "one value",
	} {
		_, err := tryLoad(t, "rules:\n  allow:\n    - rule: refund\n      when: "+when+"\n")
		if err == nil || !strings.Contains(err.Error(), "line 4: when: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", when, err, want)
		}
	}
}
