package channels

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"unicode"

	fold "golang.org/x/text/width"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/reply"
	"github.com/elfbot/elfbot/store"
)

// A question takes any text as its answer, so the text must point at it: as a reply, or by starting with its code.
// A bare word never answers one.

// repliedToQuestion takes a reply as the answer, "no" included. Only a code after the word makes it something else.
func (a *answers) repliedToQuestion(ctx context.Context, x exchange, question store.Request) (Response, error) {
	r, _ := a.Words().Parse(x.Text)
	named, rest := reply.AfterCode(x.Text)
	switch {
	case r.Code == question.Code:
		return a.submit(ctx, x, question, r, true)
	case r.Code != "":
		return a.askWhich(ctx, x)
	case named == question.Code:
		return a.answerQuestion(ctx, x, question, rest)
	case named != "":
		// It may be meant for another question, or only look like a code.
		if other, match, err := a.find(ctx, x, reply.Reply{Code: named}); err != nil {
			return Response{}, err
		} else if match == reply.Found && other.Request.Open() {
			return a.askWhich(ctx, x)
		}
	}
	return a.answerQuestion(ctx, x, question, x.Text)
}

// namedQuestion takes "CODE TEXT". Unless the code is a question's, that is just talk.
func (a *answers) namedQuestion(ctx context.Context, x exchange, code, text string) (Response, error) {
	p, match, err := a.find(ctx, x, reply.Reply{Code: code})
	if err != nil || match != reply.Found || !p.Request.Terms.Question {
		return Response{}, err
	}
	return a.answerQuestion(ctx, x, p.Request, text)
}

func (a *answers) answerQuestion(ctx context.Context, x exchange, question store.Request, text string) (Response, error) {
	if strings.TrimSpace(text) == "" && x.Attachment {
		return x.tell("text_only")
	}
	if strings.TrimSpace(text) == "" {
		return x.explainQuestion(question), nil
	}
	answer := gate.Answer{Request: question.ID, From: x.From, Kind: call.AnswerAllow, Option: chosen(question.Call.Options(), text)}
	if answer.Option == 0 {
		answer.Reason = quoted(x.Quote) + text
	}
	response, err := x.locale.result(a.Gate.Answer(ctx, answer))
	if response.Counted && x.Attachment {
		return x.tell("caption_only")
	}
	return response, err
}

// quoted sets the words that someone picked from a question above their answer, which may only point at them.
func quoted(words string) string {
	if words = strings.TrimSpace(words); words == "" {
		return ""
	}
	return "> " + strings.ReplaceAll(words, "\n", "\n> ") + "\n"
}

// chosen is the option, from 1, whose number the text is, or else zero. Where options
// start with numbers of their own, a number could mean either, and so stays as typed.
func chosen(options []string, text string) int {
	n, err := strconv.Atoi(strings.TrimRight(strings.TrimSpace(fold.Fold.String(text)), ".)。"))
	numeric := func(option string) bool { return strings.IndexFunc(strings.TrimSpace(option), unicode.IsDigit) == 0 }
	if err != nil || n < 1 || n > len(options) || slices.ContainsFunc(options, numeric) {
		return 0
	}
	return n
}

func (x exchange) explainQuestion(question store.Request) Response {
	if x.Chat.Platform == call.Console {
		return Response{Text: x.locale.howToType(question)}
	}
	return Response{Text: x.locale.say("is_question", code(question.Code, uncut))}
}

func (l locale) howToType(question store.Request) Text {
	return l.say("how_question_typed", code(question.Code, uncut), code("n "+question.Code, uncut))
}
