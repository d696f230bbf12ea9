package agents

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/security/redact"
)

// What one run of the hook learns of a session reaches the next in a file.
const (
	taskNote  = ".task"  // the first line of the user's latest instruction, masked
	addedNote = ".added" // the directories that the user added, one on a line
)

func (r *run) sessionName() string {
	sum := sha256.Sum256([]byte(r.payload.session()))
	return fmt.Sprintf("%x", sum[:12])
}

func (r *run) notes() (settings.Local, error) {
	data, err := settings.DataDir(r.Options.Data)
	return settings.Local(filepath.Join(data, "hook-sessions")), err
}

func (r *run) readNote(kind string) (text string) {
	if notes, err := r.notes(); err == nil {
		text, _ = notes.Read(r.sessionName() + kind)
	}
	return text
}

func (r *run) writeNote(kind, text string) error {
	notes, err := r.notes()
	if err != nil {
		return err
	}
	return notes.Write(r.sessionName()+kind, text)
}

func (r *run) forgetSession() {
	if notes, err := r.notes(); err == nil {
		_ = errors.Join(os.Remove(notes.Path(r.sessionName()+taskNote)), os.Remove(notes.Path(r.sessionName()+addedNote))) // there may be none
	}
	r.dropDialogNotes()
	if support := r.sender.sandbox; r.Sandbox && support != nil && support.tidy != nil {
		support.tidy(r.sender.workspace())
	}
}

// noteTask keeps the earlier task when the user only says "yes" or "go on", or the agent sends itself a tagged message.
func (r *run) noteTask() error {
	line, _, _ := strings.Cut(strings.TrimSpace(redact.Text(cut(r.payload.Prompt, call.MaxText))), "\n")
	if r.NoTask || strings.HasPrefix(line, "<") || len(line) < len("go ahead, ok") && r.readNote(taskNote) != "" {
		return nil
	}
	return r.writeNote(taskNote, cut(line, call.MaxLabel))
}

// cut makes text fit one of the server's limits.
func cut(text string, limit int) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), limit)], "\x00", ""), "")
}

func (r *run) origin(workspace string) call.Origin {
	origin := call.Origin{Program: r.sender.Title, Branch: cut(branch(workspace), call.MaxLabel)}
	if !r.NoTask {
		origin.Task = r.readNote(taskNote)
	}
	return origin
}

// branch reads git's files, since starting git would cost more than the rest of the hook.
func branch(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		gitDir := filepath.Join(dir, ".git")
		if linked, isLink := strings.CutPrefix(firstLine(gitDir), "gitdir: "); isLink {
			gitDir = linked
			if !filepath.IsAbs(linked) {
				gitDir = filepath.Join(dir, linked)
			}
		}
		if head := firstLine(filepath.Join(gitDir, "HEAD")); head != "" {
			name, onBranch := strings.CutPrefix(head, "ref: refs/heads/")
			if !onBranch {
				return ""
			}
			return name
		}
	}
	return ""
}

// firstLine reads only a small regular file, since a script may have put anything there.
func firstLine(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 4<<10 {
		return ""
	}
	text, _ := os.ReadFile(path)
	line, _, _ := strings.Cut(string(text), "\n")
	return strings.TrimSpace(line)
}

// notify tells the session's chat something that needs no answer.
func (r *run) notify(ctx context.Context, kind call.NoticeKind, text string) error {
	server, err := Connect(r.Options)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, noticeLimit)
	defer cancel()
	workspace := r.sender.workspace()
	_, err = server.Client.Notify(ctx, call.Notice{Kind: kind, Text: cut(text, call.MaxText), Context: call.Context{
		Workspace: workspace, Session: r.payload.session(), Requester: call.Person(r.Options.Requester), Chat: r.Options.Chat, Origin: r.origin(workspace),
	}})
	return server.advise(err)
}

func (r *run) noteAdded() error {
	dir := r.payload.Directory
	if !filepath.IsAbs(dir) || strings.Contains(dir, "\n") {
		return fmt.Errorf("%.200q is not a directory's full path", dir)
	}
	return r.writeNote(addedNote, r.readNote(addedNote)+"\n"+dir)
}

// addedDirs lists the directories that belong to a session beside its workspace.
func (r *run) addedDirs(workspace string) []string {
	a := r.sender
	dirs := append(strings.FieldsFunc(r.readNote(addedNote), func(c rune) bool { return c == '\n' }), r.payload.Roots...)
	if a.settings.addedDirs == nil {
		return dirs
	}
	home, _ := os.UserHomeDir()
	user, _ := a.SettingsPath("")
	shared, _ := a.SettingsPath(workspace)
	for _, path := range a.settingsPaths(workspace) {
		// A project's shared file comes with the repository, from whoever wrote that. Few files are worth parsing.
		text, _ := os.ReadFile(path)
		if path == shared && path != user || !strings.Contains(string(text), a.settings.addedDirs[len(a.settings.addedDirs)-1]) {
			continue
		}
		root, _ := parseSettings(string(text), a.settings.comments) // a broken file adds none
		for _, item := range root.At(a.settings.addedDirs...).Items() {
			dir := item.Scalar()
			if rest, inHome := strings.CutPrefix(dir, "~/"); inHome {
				dir = filepath.Join(home, rest)
			} else if !filepath.IsAbs(dir) {
				dir = filepath.Join(workspace, dir)
			}
			dirs = append(dirs, dir)
		}
	}
	return dirs
}
