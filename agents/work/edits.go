package work

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/files"
)

// mostEdited is the size of the largest file whose edits are followed.
const mostEdited = 4 << 20

// Expected works out what an edit tool will leave in each file, from its input and the disk before it runs.
// Where it works that out wrongly, the content never appears, and the file is nobody's own.
func Expected(r call.Request) []Step {
	tool, paths := call.LookupTool(r.Tool), r.Paths()
	switch {
	case tool.Patch:
		return patched(r.Dir(), r.Patch())
	case tool.Kind != call.EditFile || len(paths) != 1:
		return nil
	}
	path := Place(r.Dir(), paths[0])
	if r.Input["content"] != nil {
		return []Step{{Path: path, To: repo.Blob([]byte(r.Input.Text("content")))}}
	}
	edits := []call.Input{r.Input}
	_ = json.Unmarshal(r.Input["edits"], &edits) // only MultiEdit has a list
	before := string(files.Start(path, mostEdited))
	text := before
	for _, edit := range edits {
		old, replacement := edit.Text("old_string"), edit.Text("new_string")
		if !strings.Contains(text, old) { // the tools match across Windows line ends
			old, replacement = strings.ReplaceAll(old, "\n", "\r\n"), strings.ReplaceAll(replacement, "\n", "\r\n")
		}
		text = strings.ReplaceAll(text, old, replacement)
	}
	return []Step{edited(path, before, text)}
}

// Place returns the real path of a file that a call names from a directory.
func Place(dir, name string) string {
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	return files.Real(filepath.ToSlash(name))
}

func edited(path, before, after string) Step {
	step := Step{Path: path, To: repo.Blob([]byte(after))}
	if before != "" {
		step.From = repo.Blob([]byte(before))
	}
	return step
}

// patched follows a patch in the apply_patch format. A file that it moves is left out.
func patched(dir, patch string) (steps []Step) {
	patch = strings.ReplaceAll(patch, "\n*** End of File", "")
	for section := range strings.SplitSeq(patch, "\n*** ") {
		header, body, _ := strings.Cut(section, "\n")
		named := call.PatchFiles("*** " + header)
		if len(named) != 1 || named[0].Deleted || body == "" || strings.HasPrefix(call.Fold(header), "move") {
			continue
		}
		path, before := Place(dir, named[0].Path), ""
		if strings.HasPrefix(call.Fold(header), "update") {
			before = string(files.Start(path, mostEdited))
		}
		steps = append(steps, edited(path, before, applyHunks(before, body)))
	}
	return steps
}

// applyHunks puts each hunk at the first place where it fits, after the hunk before it.
func applyHunks(text, hunks string) string {
	var done, rest []string
	if text != "" {
		rest = strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	}
	for hunk := range strings.SplitSeq("\n"+hunks, "\n@@") {
		lines := strings.Split(hunk, "\n")
		var old, replacement []string
		for _, line := range lines[1:] {
			if !strings.HasPrefix(line, "+") {
				old = append(old, line[min(1, len(line)):])
			}
			if !strings.HasPrefix(line, "-") {
				replacement = append(replacement, line[min(1, len(line)):])
			}
		}
		at, heading := 0, strings.TrimSpace(lines[0])
		if heading != "" {
			at = 1 + slices.IndexFunc(rest, func(line string) bool { return strings.TrimSpace(line) == heading })
		}
		if old == nil && replacement != nil {
			at = len(rest)
		}
		for at+len(old) <= len(rest) && !slices.Equal(rest[at:at+len(old)], old) {
			at++
		}
		if at+len(old) > len(rest) {
			return text
		}
		done, rest = slices.Concat(done, rest[:at], replacement), rest[at+len(old):]
	}
	return strings.Join(append(done, rest...), "\n") + "\n"
}
