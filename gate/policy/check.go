package policy

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/redact"
)

// Checker judges calls with no server, as `elfbot check` does.
type Checker struct {
	Policy          *Policy
	Agent           string
	Workspace, Home string      // for calls that name none
	Modes           []call.Mode // to report what each would do
}

// Finding is one line of a Checker's output. A deny rule counts as a block and an ask rule as a flag.
type Finding struct {
	ID      jsontext.Value   `json:"id,omitzero"`
	Verdict firewall.Verdict `json:"verdict"`
	Rule    string           `json:"rule"`
	Reason  string           `json:"reason"`
	// Modes gives allow, ask or deny for a call with no requester, guardian or grant.
	Modes map[call.Mode]string `json:"modes,omitempty"`
}

// Check judges a cleaned request.
func (c Checker) Check(req call.Request) Finding {
	if req.Workspace == "" && req.Cwd == "" {
		req.Workspace = c.Workspace
	}
	if req.Home == "" {
		req.Home = c.Home
	}
	a := c.Policy.Assess(c.Agent, req)
	f := Finding{Verdict: firewall.Pass, Modes: map[call.Mode]string{}}
	if r := a.Decide(Facts{Mode: call.ModeDefault}); r.Outcome == call.Deny {
		f.Verdict, f.Rule, f.Reason = firewall.Block, r.Rule, redact.Text(r.Reason)
	} else if r.Outcome == call.Pending && r.By != call.ByMode {
		f.Verdict, f.Rule, f.Reason = firewall.Flag, r.Rule, redact.Text(r.Reason)
	}
	for _, mode := range c.Modes {
		f.Modes[mode] = verbs[a.Decide(Facts{Mode: mode}).Outcome]
	}
	return f
}

var verbs = map[call.Outcome]string{call.Allow: "allow", call.Pending: "ask", call.Deny: "deny"}

// Print writes the finding as one line of JSON.
func (f Finding) Print(w io.Writer) error {
	line, err := json.Marshal(f, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	return err
}

// CheckLines prints one finding for each request in a stream of JSON lines. A
// line that is no request is blocked, and the error names the first such line.
func (c Checker) CheckLines(in io.Reader, out io.Writer) error {
	lines := bufio.NewReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	var firstBad error
	for number := 1; ; number++ {
		line, readErr := readLine(lines)
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return fmt.Errorf("reading line %d: %w", number, readErr)
		}
		if len(line) > call.MaxBody || len(bytes.TrimSpace(line)) > 0 {
			f, err := c.checkLine(line)
			if err != nil {
				err = fmt.Errorf("line %d is not a valid request: %w", number, err)
				f.Verdict, f.Rule, f.Reason = firewall.Block, "invalid-request", err.Error()
			}
			if firstBad == nil {
				firstBad = err
			}
			if err := f.Print(out); err != nil {
				return err
			}
		}
		if readErr != nil {
			return firstBad
		}
	}
}

// readLine keeps no more of a line than it takes to tell that it is too long.
func readLine(r *bufio.Reader) (line []byte, err error) {
	for {
		part, more, err := r.ReadLine()
		if len(line) <= call.MaxBody {
			line = append(line, part...)
		}
		if !more {
			return line, err
		}
	}
}

func (c Checker) checkLine(line []byte) (Finding, error) {
	// A file of test cases may label its lines. Any other unknown field is a mistake.
	var labelled struct {
		call.Request `json:",inline"`
		ID           jsontext.Value `json:"id"`
		Kind         string         `json:"kind"`
		Want         string         `json:"want"`
	}
	if err := call.Decode(line, &labelled); err != nil {
		return Finding{}, err
	}
	if err := labelled.Clean(); err != nil {
		return Finding{ID: labelled.ID}, err
	}
	f := c.Check(labelled.Request)
	f.ID = labelled.ID
	return f, nil
}
