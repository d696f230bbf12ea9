package channels

import (
	"context"
	"regexp"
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
	answer := gate.Answer{Request: question.ID, From: x.From, Kind: call.AnswerAllow}
	options, several := question.Call.Options(), question.Call.TakesSeveral()
	typed := numbersIn(text, options)
	switch offered := typed != nil && slices.Min(typed) >= 1 && slices.Max(typed) <= len(options); {
	case offered && (len(typed) == 1 || several):
		answer.Options = typed
	case several && len(typed) > 1 && question.Open():
		return x.tell("no_such_option", number(len(options)))
	default:
		answer.Reason = quoted(x.Quote) + text
	}
	after, err := a.Gate.Answer(ctx, answer)
	if why := x.locale.notInstructed(err); why != nil && question.Terms.TakesInstruction() {
		return Response{Text: why}, nil
	}
	response, err := x.locale.result(after, err)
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

// betweenNumbers is what people put between and after the numbers of options.
var betweenNumbers = regexp.MustCompile(`(?i)(?:[\s,;+&)、。・и和と]|and|\.(?:\s|$))+`)

// numbersIn lists the numbers that the text consists of, or is nil. Where options start
// with numbers of their own, a number could mean either, and so stays as typed.
func numbersIn(text string, options []string) (found []int) {
	numeric := func(option string) bool { return strings.IndexFunc(strings.TrimSpace(option), unicode.IsDigit) == 0 }
	if slices.ContainsFunc(options, numeric) {
		return nil
	}
	for word := range strings.FieldsSeq(betweenNumbers.ReplaceAllString(fold.Fold.String(text), " ")) {
		n, err := strconv.Atoi(word)
		if err != nil {
			return nil
		}
		found = append(found, n)
	}
	return found
}

// ticks says what each person has tapped and not sent, so that nobody's choice is lost without a word.
func (l locale) ticks(r store.Request) (lines Text) {
	const most = 3
	id := "ticked"
	if !r.Open() {
		id = "ticked_unsent"
	}
	all := slices.DeleteFunc(slices.Clone(r.Terms.Ticks), func(t store.Ticks) bool { return len(t.Options) == 0 })
	for _, t := range all[:min(len(all), most)] {
		lines = join("\n", lines, l.say(id, person(Name, t.By), numbers(t.Options)))
	}
	return join(" ", lines, rest(len(all), most))
}

// ownTicks tells someone who has tapped an option what they would now send.
func (l locale) ownTicks(r store.Request, who call.Person) Text {
	if own := r.Terms.TickedBy(who); len(own) > 0 {
		return l.say("you_ticked", numbers(own))
	}
	return l.say("none_ticked")
}

func numbers(all []int) (list Text) {
	for _, n := range all {
		list = join(", ", list, number(n))
	}
	return list
}

func (x exchange) explainQuestion(question store.Request) Response {
	if question.Terms.TakesInstruction() {
		return Response{Text: x.locale.say("is_waiting", code(question.Code, uncut))}
	}
	if x.Chat.Platform == call.Console {
		return Response{Text: x.locale.howToType(question)}
	}
	return Response{Text: x.locale.say("is_question", code(question.Code, uncut))}
}

const severalExample = "1, 2"

func (l locale) howToType(question store.Request) Text {
	how := l.say("how_question_typed", code(question.Code, uncut), l.word("deny", question.Code))
	if question.Call.TakesSeveral() {
		how = join(" ", how, l.say("how_several_typed", code(question.Code+" "+severalExample, uncut)))
	}
	return how
}
