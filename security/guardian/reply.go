package guardian

import (
	"errors"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/sashabaranov/go-openai"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/redact"
)

const maxReason = 300

func readReply(reply openai.ChatCompletionResponse) (Verdict, error) {
	if len(reply.Choices) == 0 {
		return Verdict{}, errors.New("the model's reply is empty")
	}
	choice := reply.Choices[0]
	switch {
	case choice.Message.Refusal != "" || choice.FinishReason == openai.FinishReasonContentFilter:
		return Verdict{}, errors.New("the model refused to answer")
	case choice.FinishReason == openai.FinishReasonLength:
		return Verdict{}, errors.New("the model's reply was cut off")
	}
	for _, text := range []string{choice.Message.Content, unwrap(choice.Message.Content)} {
		var fields struct{ Risk, Reason string }
		if json.Unmarshal([]byte(text), &fields, json.MatchCaseInsensitiveNames(true)) != nil {
			continue
		}
		if risk, err := call.OneOf(fields.Risk, call.Risks...); err == nil {
			return Verdict{Risk: risk, Reason: fields.Reason}, nil
		}
	}
	return Verdict{}, errors.New("the model's reply holds no rating")
}

// unwrap strips thinking, a code fence and lines of preamble. The object must
// start a line and end the reply, so that one quoted from the call is not taken for the answer.
func unwrap(text string) string {
	if end := strings.LastIndex(text, "</think>"); end >= 0 {
		text = text[end+len("</think>"):]
	}
	start := strings.IndexByte(text, '{')
	if start < 0 || strings.Contains(text[:start], "<think>") {
		return ""
	}
	if lead := strings.TrimSpace(text[strings.LastIndexByte(text[:start], '\n')+1 : start]); lead != "" && !strings.HasPrefix(lead, "```") {
		return ""
	}
	return strings.TrimSuffix(strings.TrimSpace(text[start:]), "```")
}

// tidy makes the model's reason one short line, since the call may have dictated it.
func tidy(reason string) string {
	words := strings.FieldsFunc(reason, func(c rune) bool { return unicode.IsSpace(c) || !unicode.IsGraphic(c) })
	reason = redact.Text(strings.Join(words, " "))
	if runes := []rune(reason); len(runes) > maxReason {
		return string(runes[:maxReason]) + "…"
	}
	return reason
}
