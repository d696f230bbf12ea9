package call

import (
	"errors"
	"fmt"
	"slices"
)

const (
	// MaxChanges is the limit on each list of a Changes.
	MaxChanges = 1000
	// MaxChangeText is the limit on each text in one.
	MaxChangeText = 256
)

// Changes is what one checkpoint saw a call, or an undo, do to a project. It holds names, and no file's contents.
type Changes struct {
	Files    []FileChange `json:"files,omitempty" doc:"At most 1,000, like each list here. A text is at most 256 bytes."`
	Unlisted int          `json:"unlisted,omitzero" required:"false" doc:"How many more files changed."`
	Commits  []Commit     `json:"commits,omitempty" doc:"The commits that were made, the oldest first."`
	Dropped  []string     `json:"dropped,omitempty" doc:"The ids of commits that no ref leads to any more."`
	Pushes   []Pushed     `json:"pushes,omitempty"`
	Lost     []string     `json:"lost,omitempty" doc:"The user's own work that was destroyed."`
	PutBack  []string     `json:"put_back,omitempty" doc:"What an undo restored."`
}

// FileChange is one file going from one state to another. A state is a mark that equal contents share, and is empty where there is no file.
type FileChange struct {
	Name      string `json:"name"`
	Before    string `json:"before,omitempty" doc:"Any mark that equal contents share. Absent for a new file."`
	After     string `json:"after,omitempty" doc:"Absent for a deleted file."`
	RunsLater bool   `json:"runs_later,omitzero" required:"false" doc:"Another program runs it later, as with a CI file or a git hook."`
}

// Commit names a commit.
type Commit struct {
	ID      string `json:"id"`
	Subject string `json:"subject,omitempty"`
}

// Pushed is a remote-tracking branch that a push has moved.
type Pushed struct {
	Ref    string `json:"ref" doc:"Such as origin/main."`
	Forced bool   `json:"forced,omitzero" required:"false"`
}

// IsZero reports whether there is nothing to tell.
func (c Changes) IsZero() bool {
	return len(c.Files)+c.Unlisted+len(c.Commits)+len(c.Dropped)+len(c.Pushes)+len(c.Lost)+len(c.PutBack) == 0
}

// Map returns a copy in which each text has gone through f.
func (c Changes) Map(f func(string) string) Changes {
	c.Files, c.Commits, c.Pushes = slices.Clone(c.Files), slices.Clone(c.Commits), slices.Clone(c.Pushes)
	for i, file := range c.Files {
		c.Files[i] = FileChange{Name: f(file.Name), Before: f(file.Before), After: f(file.After), RunsLater: file.RunsLater}
	}
	for i, commit := range c.Commits {
		c.Commits[i] = Commit{ID: f(commit.ID), Subject: f(commit.Subject)}
	}
	for i, push := range c.Pushes {
		c.Pushes[i].Ref = f(push.Ref)
	}
	for _, list := range []*[]string{&c.Dropped, &c.Lost, &c.PutBack} {
		*list = slices.Clone(*list)
		for i, text := range *list {
			(*list)[i] = f(text)
		}
	}
	return c
}

// ChangeReport is a hook's word on what has changed in the project at its workspace.
type ChangeReport struct {
	Changes
	Context
}

// Clean checks the report, and returns a request that says whose it is.
func (c ChangeReport) Clean() (r Request, err error) {
	const mostUnlisted = 1 << 30
	switch {
	case c.IsZero():
		return r, errors.New("the report names no change")
	case c.Unlisted < 0 || c.Unlisted > mostUnlisted:
		return r, errors.New(`"unlisted" must be a number of files`)
	case max(len(c.Files), len(c.Commits), len(c.Dropped), len(c.Pushes), len(c.Lost), len(c.PutBack)) > MaxChanges:
		return r, &LimitError{What: "a list of changes", Limit: fmt.Sprint(MaxChanges)}
	case slices.ContainsFunc(c.Files, func(f FileChange) bool { return f.Name == "" }):
		return r, errors.New(`each of "files" needs a "name"`)
	}
	c.Map(func(text string) string {
		if err == nil {
			err = checkText("a name or a subject", text, MaxChangeText)
		}
		return text
	})
	r = c.request(NoticeTool, Input{})
	err = errors.Join(err, r.Clean())
	return r, err
}
