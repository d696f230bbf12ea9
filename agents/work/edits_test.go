package work_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/agents/work"
	"github.com/elfbot/elfbot/call"
)

func TestAnEditsResultIsWorkedOutFromItsInput(t *testing.T) {
	const before = "a\nx\nb\nx\n"
	patch := func(hunks string) string {
		return `{"command":"*** Begin Patch\n*** Update File: f\n` + hunks + `\n*** End Patch"}`
	}
	for _, row := range []struct{ tool, input, before, want string }{
		{"Edit", `{"file_path":"f","old_string":"b\nx","new_string":"c"}`, before, "a\nx\nc\n"},
		{"Edit", `{"file_path":"f","old_string":"a\nb","new_string":"c\nd"}`, "a\r\nb\r\n", "c\r\nd\r\n"},
		{"MultiEdit", `{"file_path":"f","edits":[{"old_string":"a","new_string":"b"},{"old_string":"b\nx\nb","new_string":"c"}]}`, before, "c\nx\n"},
		{"write_file", `{"file_path":"f","content":"new"}`, before, "new"},
		{"apply_patch", patch(`@@ b\n-x\n+y`), before, "a\nx\nb\ny\n"},
		{"apply_patch", patch(`@@\n a\n-x\n@@\n-x\n+z\n*** End of File`), before, "a\nb\nz\n"},
		{"apply_patch", patch(`@@\n+last`), before, before + "last\n"},
		{"apply_patch", patch(`@@\n-missing\n+y`), before, before},
	} {
		r := call.Request{Tool: row.tool, Workspace: t.TempDir()}
		if err := errors.Join(json.Unmarshal([]byte(row.input), &r.Input), os.WriteFile(filepath.Join(r.Workspace, "f"), []byte(row.before), 0o600)); err != nil {
			t.Fatal(err)
		}
		if steps := work.Expected(r); len(steps) != 1 || steps[0].To != repo.Blob([]byte(row.want)) {
			t.Errorf("%s %s: got %+v", row.tool, row.input, steps)
		}
	}
}
