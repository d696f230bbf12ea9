package checkpoint

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/internal/files"
)

// Why a path stays as it is.
const (
	changedLater = "it was changed later"
	noCopy       = "it was left out of the checkpoint"
	noCopyNow    = "there is no copy of what it holds now; move it away, and undo again"
	gitMovedOn   = "git's branches and index have moved on since"
	gitNoCopy    = "some of git's objects were left out of the checkpoint"
	inUse        = "it is hidden from a command that may still be running; undo again once that has ended"
	notEmpty     = "it holds other files"
	blocked      = "a link or a file now stands where its folder was"
)

// Guard says which files a sandbox covers with a mount. Replacing, removing or making one would uncover it for a running command.
type Guard struct {
	Covers func(path string) bool
	// Running says that a sandboxed command may be running.
	Running bool
}

// Plan is how to take some changes back.
type Plan struct {
	// Steps go from each path's present state to its earlier one.
	Steps map[string]Change
	// Kept gives the reason for each path that stays as it is.
	Kept map[string]string

	store   *Store
	guard   Guard
	gitDirs []string
}

// Plan works out how to take changes back from the latest checkpoint. A path that has been changed since stays,
// unless that was by one of the unfinished changes, which an undo left when it was stopped.
func (s *Store) Plan(changes, unfinished []Change, guard Guard) (*Plan, error) {
	p := &Plan{Steps: map[string]Change{}, Kept: map[string]string{}, store: s, guard: guard}
	changes = slices.Clone(changes)
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.Checkpoint, b.Checkpoint) })
	byPath, gitDirs := map[string][]Change{}, map[string]int64{}
	for _, c := range changes {
		byPath[c.Path] = append(byPath[c.Path], c)
		if gitDir, _ := s.GitDir(c.Path); gitDir != "" && gitDirs[gitDir] == 0 {
			gitDirs[gitDir] = c.Checkpoint
		}
	}
	halfway := map[string][]Change{}
	for _, c := range unfinished {
		halfway[c.Path] = append(halfway[c.Path], c)
	}
	for dir, history := range halfway {
		// A read-only folder was opened up for the files in it, and not closed again.
		if c := history[0]; byPath[dir] == nil && c.Before.Mode.IsDir() && c.After.Mode == c.Before.Mode|0o700 && s.At(dir, Latest) == c.After {
			p.Steps[dir] = Change{Path: dir, Before: c.After, After: c.Before}
		}
	}
	for file, history := range byPath {
		p.addStep(file, history, halfway[file])
	}
	p.keepDatabasesWhole(byPath)
	for gitDir, first := range gitDirs {
		p.keepRepositorySound(gitDir, first-1)
		p.gitDirs = append(p.gitDirs, gitDir)
	}
	for file := range maps.Clone(p.Kept) {
		// The folders above a file that stays cannot go, and need not be named.
		for dir := path.Dir(file); p.Steps[dir].Before.Mode.IsDir() && !p.Steps[dir].After.Exists; dir = path.Dir(dir) {
			delete(p.Steps, dir)
		}
	}
	return p, s.err
}

// rewind goes back from a state through each change that left it.
func rewind(state State, history []Change) State {
	for _, c := range slices.Backward(history) {
		if state.Same(c.After) || !state.Exists && c.After.LeftOut() {
			state = c.Before
		}
	}
	return state
}

// addStep plans one path's way back, or says why it stays.
func (p *Plan) addStep(file string, history, unfinished []Change) {
	now, origin := p.store.At(file, Latest), history[0].Before
	target := rewind(now, history)
	if !target.Same(origin) && rewind(now, slices.Concat(history, unfinished)).Same(origin) {
		target = origin
	}
	step := Change{Path: file, Before: now, After: target}
	if !target.Same(origin) && !p.store.Minor(history[0]) {
		p.Kept[file] = changedLater
	}
	reshapes := !now.IsFile() || !target.IsFile()
	switch {
	case target == now || p.store.topOf(file) == "":
	case target.LeftOut():
		p.Kept[file] = noCopy
	case now.LeftOut():
		p.Kept[file] = noCopyNow
	case p.guard.Running && reshapes && p.store.Minor(step) && !target.Exists: // it may be a place for a mount
	case p.guard.Running && reshapes && p.guard.Covers(file):
		p.Kept[file] = inUse
	default:
		p.Steps[file] = step
	}
}

// final is the state in which the plan leaves a path.
func (p *Plan) final(file string) State {
	if step, planned := p.Steps[file]; planned {
		return step.After
	}
	return p.store.At(file, Latest)
}

// keepDatabasesWhole takes a SQLite file and its logs back together or not at all.
func (p *Plan) keepDatabasesWhole(byPath map[string][]Change) {
	for file := range byPath {
		main := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(file, "-wal"), "-journal"), "-shm")
		logs, before := []string{main + "-wal", main + "-journal"}, byPath[file][0].Checkpoint-1
		if _, planned := p.Steps[file]; !planned {
			continue
		}
		differs := func(other string) bool { return !p.final(other).Same(p.store.At(other, before)) }
		if file != main && differs(main) || file == main && slices.ContainsFunc(logs, differs) {
			for _, member := range append(logs, main, main+"-shm") {
				if _, planned := p.Steps[member]; planned {
					delete(p.Steps, member)
					p.Kept[member] = changedLater
				}
			}
		}
	}
}

// keepRepositorySound takes a repository's position back whole or not at all, brings back every object
// that it needs, and removes none that later work may need. Before is the checkpoint to go back to.
func (p *Plan) keepRepositorySound(gitDir string, before int64) {
	s := p.store
	part := func(file string) (repo.Part, bool) {
		dir, rest := s.GitDir(file)
		return repo.PartOf(rest), dir == gitDir
	}
	moves, why := false, ""
	for file, step := range p.Steps {
		if kind, here := part(file); here && kind == repo.Position && !step.Before.Same(step.After) {
			moves = true
		}
	}
	for file, reason := range p.Kept {
		if kind, here := part(file); here && kind == repo.Position {
			delete(p.Kept, file)
			why = gitMovedOn
		} else if here && kind == repo.Objects && reason != noCopy {
			delete(p.Kept, file)
		}
	}
	own := gitDir
	if files.Within(s.worktree, gitDir) {
		own = s.worktree
	}
	for _, file := range []string{own + "/HEAD", own + "/index", own + "/logs/HEAD", gitDir + "/packed-refs"} {
		if moves && !p.final(file).Same(s.At(file, before)) {
			why = gitMovedOn
		}
	}
	if moves && !p.addObjects(gitDir, before) {
		why = gitNoCopy
	}
	removed := why == "" && !p.final(gitDir+"/HEAD").Exists // the changes made the repository
	for file, step := range p.Steps {
		kind, here := part(file)
		// A branch that has gone can come back by itself.
		adds := !step.Before.Exists && (kind != repo.Position || why == gitMovedOn && strings.Contains(file, "/refs/"))
		switch {
		case !here:
		case kind == repo.Objects && (step.After.Exists || removed):
		case kind == repo.Objects, why != "" && !adds:
			delete(p.Steps, file)
		}
	}
	if why != "" {
		p.Kept[gitDir] = why
	}
}

// addObjects plans the return of the objects that have gone since a checkpoint. It reports whether the store has them all.
func (p *Plan) addObjects(gitDir string, checkpoint int64) (whole bool) {
	now := p.store.Below(gitDir, Latest)
	whole = true
	for file, state := range p.store.Below(gitDir, checkpoint) {
		switch {
		case now[file].Exists || repo.PartOf(file[len(gitDir)+1:]) != repo.Objects:
		case state.LeftOut():
			whole = false
		default:
			p.Steps[file] = Change{Path: file, After: state}
		}
	}
	return whole
}

// GitDir is [Store.GitDir], which still works once the store is closed.
func (p *Plan) GitDir(file string) (dir, rest string) { return p.store.GitDir(file) }
