package hook

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/redact"
)

// What the hook remembers of a session's instructions.
const (
	taskName  = "task"  // the first line of the user's latest instruction, masked
	addedName = "added" // the directories that the user added, one on a line
)

// forgetSession clears up after a session that has ended.
func (r *run) forgetSession() {
	r.session.End()
	if r.Sandbox && r.sender.Sandbox != nil {
		agents.RemoveStandIns(r.sender.Workspace(r.payload))
	}
}

// rememberTask stores the first line of an instruction. It keeps the earlier task when the user
// only says "yes" or "go on".
func (r *run) rememberTask(instruction string) error {
	line, _, _ := strings.Cut(strings.TrimSpace(redact.Text(instruction)), "\n")
	if r.NoTask || len(line) < len("go ahead, ok") && r.session.Read(taskName) != "" {
		return nil
	}
	return r.session.Write(taskName, cut(line, call.MaxLabel))
}

// cut makes text fit one of the server's limits.
func cut(text string, limit int) string {
	return strings.ToValidUTF8(strings.ReplaceAll(text[:min(len(text), limit)], "\x00", ""), "")
}

func (r *run) origin(workspace string) call.Origin {
	origin := call.Origin{Program: r.sender.Title, Branch: cut(repo.Find(workspace).Branch(), call.MaxLabel)}
	if !r.NoTask {
		origin.Task = r.session.Read(taskName)
	}
	return origin
}

// notify tells the session's chat something that needs no answer.
func (r *run) notify(ctx context.Context, kind call.NoticeKind, text string) (call.Noticed, error) {
	return r.send(ctx, call.Notice{Kind: kind, Text: text})
}

// send masks a notice, and sends it in the session's name.
func (r *run) send(ctx context.Context, n call.Notice) (call.Noticed, error) {
	server, err := connection.Open(r.Server)
	if err != nil {
		return call.Noticed{}, err
	}
	limit := connection.NoticeLimit
	if n.Wait > 0 {
		limit = waitOpensLimit
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	workspace := r.sender.Workspace(r.payload)
	n.Text, n.Context = cut(redact.Text(n.Text), call.MaxText), call.Context{
		Workspace: workspace, Session: r.payload.SessionID(), Requester: call.Person(r.Server.Requester), Chat: r.Server.Chat, Origin: r.origin(workspace),
	}
	noticed, err := server.Client.Notify(ctx, n)
	return noticed, server.Advise(err)
}

func (r *run) rememberAdded() error {
	dir := r.payload.Directory
	if !filepath.IsAbs(dir) || strings.Contains(dir, "\n") {
		return fmt.Errorf("%.200q is not a directory's full path", dir)
	}
	return r.session.Append(addedName, dir)
}

// addedDirs lists the directories that belong to a session beside its workspace.
func (r *run) addedDirs(workspace string) []string {
	typed := strings.FieldsFunc(r.session.Read(addedName), func(c rune) bool { return c == '\n' })
	return slices.Concat(typed, r.payload.Roots, r.sender.AddedDirs(workspace))
}
