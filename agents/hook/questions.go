package hook

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/connection"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/screen"
)

// question is one of those in a call to an agent's tool for asking the user. All agents write it alike.
type question struct {
	Text    string `json:"question"`
	Several bool   `json:"multiSelect"`
	Options []struct {
		Label       string `json:"label"`
		Description string `json:"description"`
	} `json:"options"`
}

// request puts the options' descriptions in the text, so that the buttons stay short.
func (q question) request(from call.Request) call.Request {
	asked := call.Question{Question: q.Text, Multiple: q.Several && len(q.Options) > 0}
	for _, option := range q.Options {
		asked.Options = append(asked.Options, option.Label)
		if option.Description != "" {
			asked.Question += "\n" + option.Label + ": " + option.Description
		}
	}
	asked.Session, asked.Workspace = from.Session, from.Workspace
	return asked.Request()
}

// askQuestions puts the agent's questions to the chat, one after another. Where that fails, the keyboard still has them.
func (r *run) askQuestions(ctx context.Context, request call.Request) agents.Answer {
	var questions []question
	if json.Unmarshal(request.Input["questions"], &questions) != nil || len(questions) == 0 {
		return agents.Answer{Outcome: agents.NoOpinion}
	}
	answers, told := map[string]string{}, "The user answered through elfbot, so go on without asking again."
	for _, q := range questions {
		decision, err := r.ask(ctx, q.request(request))
		if !decision.Allowed() || err != nil {
			return unanswered(decision, err)
		}
		answers[q.Text] = strings.TrimSpace(decision.Answer + "\n" + decision.Reason) // with any words that came beside an option
		told += fmt.Sprintf("\n%s\nAnswer: %s", q.Text, answers[q.Text])
	}
	if !r.sender.AnswersInDialog {
		return agents.Answer{Reason: screen.Clean(told)} // only a denial's reason reaches the model
	}
	input := maps.Clone(request.Input)
	input["answers"], _ = json.Marshal(answers)
	return agents.Answer{Outcome: agents.Allowed, Input: input}
}

// askAboutPlan shows the plan whole. The agent has put its file's text in the input.
func (r *run) askAboutPlan(ctx context.Context, request call.Request) agents.Answer {
	original, plan := request.Input, request.Input.Text("plan")
	if strings.TrimSpace(plan) == "" {
		plan = "(It asks to leave plan mode, and has written no plan.)"
	}
	request.Input, request.Dialog = call.TextInput("plan", plan), call.DialogPermission
	decision, err := r.ask(ctx, request)
	if !decision.Allowed() || err != nil {
		return unanswered(decision, err)
	}
	return agents.Answer{Outcome: agents.Allowed, Input: original}
}

// unanswered passes on a person's no, or that nobody answered, so that the agent goes on. Any other
// failure leaves the matter to the keyboard: a question or a plan does nothing by itself.
func unanswered(d call.Decision, err error) agents.Answer {
	if err == nil && (d.By == call.ByHuman || d.By == call.ByTimeout) {
		return agents.Answer{Reason: connection.Refusal(d, nil)}
	}
	return agents.Answer{Outcome: agents.NoOpinion}
}
