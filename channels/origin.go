package channels

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/store"
)

// projectRoot is the repository that a call belongs to, of which its workspace may be a worktree or a folder.
func projectRoot(r call.Request) string {
	if r.Disk != nil && r.Disk.Project != "" {
		return r.Disk.Project
	}
	return cmp.Or(r.Workspace, r.Cwd)
}

func projectName(r call.Request) string {
	if projectRoot(r) == "" {
		return ""
	}
	return path.Base(strings.ReplaceAll(projectRoot(r), `\`, "/"))
}

// agentName is empty where the program's name says more than "default" would.
func agentName(r store.Request) string {
	if r.Agent == store.DefaultAgent && r.Call.Origin.Program != "" {
		return ""
	}
	return r.Agent
}

// SessionName tells a request's session from others, in at most 100 characters. The task
// comes first, since a phone shows only the start and one project often has several sessions.
func SessionName(r store.Request) string {
	origin := r.Call.Origin
	parts := []string{ProseLine(origin.Task, 36), Line(projectName(r.Call), 20), Line(origin.Branch, 20), Line(origin.Program, 15), Line(agentName(r), 20)}
	if origin.Task == "" {
		parts = append(parts, shortSession(r.Call.Session))
	}
	return Clip(strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), " · "), 100)
}

// shortSession keeps the end of a long id, since ids that start with the time differ there.
func shortSession(session string) string {
	if id := []rune(session); len(id) > 16 {
		session = "…" + string(id[len(id)-6:])
	}
	return Line(session, 16)
}

// origin says who asks, from where and to what end.
func (c card) origin() Text {
	if c.Request.IsOwn() {
		return nil
	}
	r, root := c.Request.Call, projectRoot(c.Request.Call)
	from := []Text{c.about("agent", agentName(c.Request))}
	for _, part := range []string{r.Origin.Program, root, r.Origin.Branch} {
		if part != "" {
			from = append(from, code(part, c.detail))
		}
	}
	if r.Requester != "" {
		from = append(from, c.say("for", person(Name, r.Requester)))
	}
	var lines []Text
	if who := join(" · ", from...); who != nil {
		lines = append(lines, c.say("from", who))
	}
	if r.Dir() != root {
		lines = append(lines, c.about("where", r.Dir()))
	}
	if r.Workspace != root && r.Workspace != r.Dir() {
		lines = append(lines, c.about("workspace", r.Workspace))
	}
	return join("\n", append(lines, c.aboutWords("task", r.Origin.Task))...)
}
