package hook

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/checkpoint"
	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/agents/session"
	"github.com/elfbot/elfbot/agents/undo"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/files"
)

// What the hook remembers of a session's checkpoints.
const (
	projectsName = "projects" // the roots that its calls have reached, one on a line, with its own first
	skipKind     = "skip"     // a folder that has too many files to try again
)

// recording reports whether calls are recorded. They are not with entries from before checkpoints, which would never report a call's end.
func (r *run) recording(workspace string) bool {
	a := r.Agent
	for _, project := range []string{"", workspace} {
		if a.Hooked(a.Events[0].Name, project) {
			return !r.NoUndo && a.ReportsEnds(project)
		}
	}
	return !r.NoUndo
}

// projects returns the session's projects, with its own first. That one is found only once, since a script could move or plant a .git.
func (r *run) projects() (projects []undo.Session) {
	roots := strings.FieldsFunc(r.session.Read(projectsName), func(c rune) bool { return c == '\n' })
	if len(roots) == 0 || r.NoUndo {
		return nil
	}
	shelf, err := undo.OpenShelf(r.Server.Data)
	for _, root := range roots {
		if err == nil {
			projects = append(projects, undo.Session{Project: undo.Project{Shelf: shelf, Root: root}, ID: r.payload.SessionID()})
		}
	}
	return projects
}

// reach returns the projects that hold the workspace and some other directories, and adds the new ones to the session's.
func (r *run) reach(ctx context.Context, workspace string, others []string) (reached []undo.Session) {
	known := r.projects()
	for _, dir := range append([]string{workspace}, others...) {
		i := slices.IndexFunc(known, func(s undo.Session) bool { return files.Within(realPath(dir), s.Root) })
		if i < 0 {
			s, found := r.discover(ctx, dir)
			if !found {
				continue
			}
			i, known = len(known), append(known, s)
		}
		if s := known[i]; !slices.Contains(reached, s) && r.session.Read(session.Name(skipKind, s.Root)) == "" {
			reached = append(reached, s)
		}
	}
	return reached
}

// discover finds the project that holds a directory. If there can be none, the user is told.
func (r *run) discover(ctx context.Context, dir string) (undo.Session, bool) {
	shelf, err := undo.OpenShelf(r.Server.Data)
	if _, missing := os.Stat(dir); err != nil || missing != nil {
		return undo.Session{}, false
	}
	project, err := undo.Find(shelf, dir)
	if err == nil && strings.Contains(project.Root, "\n") {
		err = errors.New("its path holds a line break")
	}
	if err == nil {
		err = r.session.Append(projectsName, project.Root)
	}
	if err != nil {
		project.Failed(err)
		r.tellProblems(ctx, project)
	}
	return undo.Session{Project: project, ID: r.payload.SessionID()}, err == nil
}

// checkpoint takes one, tells the server what has changed, and reports whether a loss is still to be asked about.
// A failure stops no call: the user is told, and the call is judged as ever.
func (r *run) checkpoint(ctx context.Context, s undo.Session, take func() (undo.News, error)) (unsettled bool) {
	news, err := await(ctx, take)
	if errors.Is(err, checkpoint.ErrTooMany) {
		_ = r.session.Write(session.Name(skipKind, s.Root), "too many files")
	}
	r.tellProblems(ctx, s.Project)
	r.sendChanges(ctx)
	return news.Unsettled
}

func (r *run) tellProblems(ctx context.Context, project undo.Project) {
	project.Tell(func(text string) bool {
		noticed, err := r.notify(ctx, "", text)
		return err == nil && noticed.Sent
	})
}

// startSession begins the first checkpoint, for which the first call then waits.
func (r *run) startSession(ctx context.Context) {
	if workspace := r.sender.Workspace(r.payload); r.recording(workspace) {
		for _, s := range r.reach(ctx, workspace, nil) {
			r.prepare(ctx, s.Project)
		}
	}
}

// prepare takes a checkpoint for which the agent does not wait.
func (r *run) prepare(ctx context.Context, project undo.Project) {
	if r.Detach == nil {
		_ = project.Prepare(ctx) // a failure is kept for the next event to tell
	} else if err := r.Detach(project); err != nil {
		project.Failed(err)
	}
}

// beforeCall takes the checkpoint before a call that has been let go, if it may change a project.
// It reports whether that showed a loss, for whose answer the call has waited.
func (r *run) beforeCall(ctx context.Context, request call.Request, decision call.Decision) (waited bool) {
	c, changes := r.describeCall(request, decision)
	if !changes || !r.recording(request.Workspace) {
		return false
	}
	// A call that would need a person's yes again does not wait. The loss is then asked about after it.
	mayWait := r.event.Kind == agents.BeforeTool && !r.heldUp && !agreed(decision)
	for _, s := range r.reach(ctx, request.Workspace, r.disk.Dirs) {
		if len(c.Only) > 0 && !slices.ContainsFunc(c.Only, func(file string) bool { return files.Within(file, s.Root) }) {
			continue
		}
		begin := s.Begin
		if r.event.Kind == agents.Dialog {
			begin = s.Restart
		}
		if r.checkpoint(ctx, s, func() (undo.News, error) { return begin(ctx, c) }) && mayWait {
			r.cancelCall(ctx)
			r.askAboutLosses(ctx, s)
			return true
		}
	}
	return false
}

// cancelCall forgets a call that is not to run now.
func (r *run) cancelCall(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), connection.NoticeLimit)
	defer cancel()
	for _, s := range r.projects() {
		if s.Has("", r.callKey()) {
			_ = s.Cancel(ctx, r.callKey()) // otherwise the turn's end does it
		}
	}
}

// afterCall takes the checkpoint after a call, if one was taken before it.
func (r *run) afterCall(ctx context.Context) {
	id, key := r.payload.CallID, r.callKey()
	for _, s := range r.projects() {
		if s.Has(id, key) && r.checkpoint(ctx, s, func() (undo.News, error) { return s.End(ctx, id, key, r.payload.Task()) }) {
			r.askAboutLosses(ctx, s)
		}
	}
}

// betweenCalls takes a checkpoint at a turn's end, and at an instruction if a command may have been running until then.
func (r *run) betweenCalls(ctx context.Context) {
	turnEnded := r.event.Kind == agents.TurnEnd
	pause := undo.Pause{TurnEnded: turnEnded, Idle: !turnEnded && r.payload.FromUser(), Yields: r.sender.Yields, TaskOver: r.payload.TaskOver}
	for _, s := range r.projects() {
		due := (turnEnded || s.Busy()) && r.session.Read(session.Name(skipKind, s.Root)) == ""
		if due && r.checkpoint(ctx, s, func() (undo.News, error) { return s.Review(ctx, pause) }) && turnEnded {
			r.askAboutLosses(ctx, s)
		}
	}
}

// endCheckpoints has a last checkpoint taken where a command may still have been running.
func (r *run) endCheckpoints(ctx context.Context) {
	r.sendChanges(ctx)
	for _, s := range r.projects() {
		if s.Busy() {
			r.prepare(ctx, s.Project)
		}
	}
}
