package call

import "strings"

// PatchFile is one file that a multi-file patch touches.
type PatchFile struct {
	Path    string
	Deleted bool // removed, or moved away
	Moved   bool
}

// Patch is the text of a multi-file patch, and empty for any other tool.
func (r Request) Patch() string {
	if !LookupTool(r.Tool).Patch {
		return ""
	}
	// Every field that could hold it counts, so a harmless one cannot front for another.
	var parts []string
	for _, key := range []string{"command", "patchText", "patch", "input"} {
		if s := r.Input.Text(key); s != "" {
			parts = append(parts, s)
		}
	}
	return strings.Join(parts, "\n")
}

// PatchFiles lists the files named by a patch in the apply_patch format.
func PatchFiles(patch string) []PatchFile {
	var files []PatchFile
	for line := range strings.Lines(patch) {
		header, ok := strings.CutPrefix(strings.TrimSpace(line), "*** ")
		if !ok {
			continue
		}
		verb, path, _ := strings.Cut(header, ":")
		path = strings.TrimSpace(path)
		if path == "" {
			continue
		}
		switch strings.ToLower(verb) {
		case "add file", "update file":
			files = append(files, PatchFile{Path: path})
		case "delete file":
			files = append(files, PatchFile{Path: path, Deleted: true})
		case "move to":
			if len(files) > 0 {
				files[len(files)-1].Deleted, files[len(files)-1].Moved = true, true
			}
			files = append(files, PatchFile{Path: path})
		}
	}
	return files
}
