package audit

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

func export(t *testing.T, format Format, reason string) string {
	t.Helper()
	var out strings.Builder
	write, err := Exporter(&out, format)
	if err == nil {
		err = write(Event{Seq: 1, Event: PermissionDenied, Detail: Detail{Reason: reason}})
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestCSVHoldsNoFormula(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", " +cmd|x": "' +cmd|x", "-2": "'-2", "@SUM(A1)": "'@SUM(A1)", "＝1": "'＝1",
		"\t=1": `\t=1`, "ls;=1": "ls;'=1", `ls;"=1`: `ls;'"=1`, "a,\"b\"\nc": `a,"b"\nc`, "x = 1": "x = 1", "はい": "はい",
	} {
		rows, err := csv.NewReader(strings.NewReader(export(t, CSV, text))).ReadAll()
		if err != nil || len(rows) != 2 {
			t.Fatalf("%q: %v, %v", text, rows, err)
		}
		if got := rows[1][slices.Index(rows[0], "reason")]; got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestNoFormatLetsTextActOnATerminal(t *testing.T) {
	const hostile = "a\x1b[2J\u009b\u202e\r\n2 forged"
	for _, format := range []Format{Text, JSONLines} {
		if out := export(t, format, hostile); strings.ContainsAny(strings.TrimSuffix(out, "\n"), "\x1b\u009b\u202e\r\n") {
			t.Errorf("%s: %q", format, out)
		}
	}
	var back Event
	if err := json.Unmarshal([]byte(export(t, JSONLines, hostile)), &back); err != nil || back.Reason != hostile {
		t.Errorf("JSON lost the text: %q, %v", back.Reason, err)
	}
}
