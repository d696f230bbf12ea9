package call

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
)

// CourierTool is the tool of the courier's own requests. Without [Request.Courier] it is any unknown tool.
const CourierTool = "Courier"

// Act is the input of a request by the courier: one step with the user's credentials.
// It holds facts only. What kind of act they make is for the firewall to say.
type Act struct {
	Step    Step   `json:"step,omitempty"`
	Command string `json:"command,omitempty"` // one git or gh command that says what is done; empty for a Step
	// Named holds the commands of the running call that name the act, so that a rule about how they are spelt applies.
	Named     []string `json:"named,omitempty"`
	Script    bool     `json:"script,omitzero"` // no running call names it
	Remote    string   `json:"remote,omitempty"`
	URL       string   `json:"url,omitempty"`
	NewRemote bool     `json:"new_remote,omitzero"` // the project did not have this URL before its first call

	Pushes  []Push   `json:"pushes,omitempty"`
	Options []string `json:"options,omitempty"` // of git push -o

	Branch    string   `json:"branch,omitempty"`     // the one that gh takes for the current branch
	Repos     []string `json:"repos,omitempty"`      // the project's own, each as HOST/OWNER/NAME
	Files     []File   `json:"files,omitempty"`      // the files that gh's arguments name
	NodeRepos []string `json:"node_repos,omitempty"` // OWNER/NAME, for each id that a GraphQL mutation is given
}

// A Step is an act that changes nothing on the forge, and has no command.
type Step string

// The steps.
const (
	StepPrepare Step = "prepare" // learn what the remote holds, so that the act that follows can be shown
	StepSign    Step = "sign"    // sign a commit or a tag
)

// File is a file's name and all that it holds.
type File struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// Push is the change to one ref.
type Push struct {
	Ref     string `json:"ref"`           // in full, as in refs/heads/main
	Old     string `json:"old,omitempty"` // empty if the ref is new
	New     string `json:"new,omitempty"` // empty if it is deleted
	Default bool   `json:"default,omitzero"`
	Forced  bool   `json:"forced,omitzero"`
	// Familiar says that the agent made this branch, or that a person has let it push there.
	Familiar    bool `json:"familiar,omitzero"`
	DropsOthers bool `json:"drops_others,omitzero"` // it drops a commit that the agent did not push

	Commits Listing `json:"commits,omitzero"` // each is a short hash and a subject
	Dropped Listing `json:"dropped,omitzero"`
	Files   Listing `json:"files,omitzero"` // each is one of A, M and D, a space, and a path
}

// Listing is the start of a list that may be long.
type Listing struct {
	Lines []string `json:"lines,omitempty"`
	More  int      `json:"more,omitzero"` // how many are left out
}

// Len counts the whole list.
func (l Listing) Len() int { return len(l.Lines) + l.More }

// Branch returns the name of the branch that is pushed. For any other ref it returns that in full, and false.
func (p Push) Branch() (string, bool) { return strings.CutPrefix(p.Ref, "refs/heads/") }

// Input is the act as a request's input. Text that is not UTF-8 is an error.
func (a Act) Input() (in Input, err error) {
	data, err := json.Marshal(a)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &in)
	return in, err
}

// IsAct reports whether the request is one of the courier's own.
func (r Request) IsAct() bool { return r.Courier && r.Tool == CourierTool }

// Act reads the input of one of the courier's requests.
func (r Request) Act() (act Act, err error) {
	err = Decode([]byte(r.Input.Canonical()), &act)
	return act, err
}

func (r Request) actSubject() string { return cmp.Or(r.Input.Text("command"), r.Input.Text("step")) }

func (r Request) checkAct() error {
	act, err := r.Act()
	switch {
	case err != nil:
		return fmt.Errorf(`the "input" of an act: %w`, err)
	case act.Step == "" && act.Command != "":
		return checkText("input.command", act.Command, MaxCommand)
	case act.Step != StepPrepare && act.Step != StepSign, act.Command != "", len(act.Pushes)+len(act.Files) > 0:
		return errors.New(`an act has either a "command", or a "step" that is prepare or sign`)
	}
	return nil
}
