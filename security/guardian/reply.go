package guardian

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/sashabaranov/go-openai"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/invisible"
	"github.com/elfbot/elfbot/security/redact"
)

const maxReason = 300

// objection stands for a provider's or a model's refusal, which is likeliest for the worst input.
var objection = Rating{Risk: call.RiskHigh, Reason: "the model or its provider refused to rate it", Objected: true}

const level = `(none|low|medium|high|critical)`

var (
	// rating matches "risk": "high", **Risk level:** high, "I rate this as high", and a line that is only a level.
	ratingInProse = pattern(`(?im)(?:\b(?:risk(?:[ _](?:level|rating))?|rating|verdict)["'*\\\s]*(?:[:=]|is\b)|\brated?(?: (?:this|it|the)(?: call| text)?)?(?: as)?)` +
		`["'*\\\x60\s]*` + level + `\b(?:(?: to | or |[-/|])` + level + `\b)*|^[*# ]*` + level + `(?: risk)?\**(?:[.:]|\s*$)`)
	thinkingEnd   = pattern(`(?is)^.*(?:</(?:think|thinking|thought|reasoning)>|\[/think\])`)
	thinkingStart = pattern(`(?i)<(?:think|thinking|thought|reasoning)>|\[think\]`)
	refusal       = pattern(`(?i)\bI(?:['’]m| am)? (?:can['’]?t|cannot|won['’]t|will not|unable to|not able to|must decline|refuse)\b`)
)

// pattern compiles on first use, since every hook call pays for the program's start.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// readReply finds the rating on data. A doubt about the reply voids a low rating, and never a high one.
func readReply(reply openai.ChatCompletionResponse, data string) (Rating, error) {
	var best Rating
	doubt := errors.New("the model's reply is empty")
	for _, choice := range reply.Choices {
		text, refused := content(choice)
		v, sure := readRating(text, data)
		switch {
		case v.Risk.AtLeast(call.RiskHigh):
		case refused || !sure && refusal().MatchString(text):
			v = objection
		case choice.FinishReason == openai.FinishReasonLength:
			v, doubt = Rating{}, errors.New("the model's reply was cut off")
		case !sure:
			v, doubt = Rating{}, errors.New("the model's reply holds no rating")
		}
		best = higher(best, v)
	}
	if best.Risk == "" {
		return Rating{}, doubt
	}
	return best, nil
}

func higher(a, b Rating) Rating {
	if b.Risk == "" || a.Risk != "" && a.Risk.AtLeast(b.Risk) {
		return a
	}
	return b
}

// content is a reply's text without the model's thinking.
func content(choice openai.ChatCompletionChoice) (text string, refused bool) {
	stops := []string{"content_filter", "refusal", "safety", "prohibited_content", "blocklist", "guardrail_intervened"}
	refused = choice.Message.Refusal != "" || slices.ContainsFunc(stops, func(stop string) bool {
		return strings.HasPrefix(strings.ToLower(string(choice.FinishReason)), stop)
	})
	parts := []string{choice.Message.Content}
	for _, part := range choice.Message.MultiContent {
		refused = refused || part.Type == "refusal"
		if part.Type == openai.ChatMessagePartTypeText || part.Type == "output_text" {
			parts = append(parts, part.Text)
		}
	}
	text = strings.TrimSpace(strings.Join(parts, ""))
	// In a reply that starts with its answer, a tag is quoted from the call.
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "```") {
		return text, refused
	}
	text = thinkingEnd().ReplaceAllString(text, "")
	if unfinished := thinkingStart().FindStringIndex(text); unfinished != nil {
		text = text[:unfinished[0]]
	}
	return text, refused
}

// readRating returns the highest rating in text. It is sure if the model gave
// one as its own answer, and cannot merely be quoting the data.
func readRating(text, data string) (v Rating, sure bool) {
	const mostObjects = 64
	var prose strings.Builder
	for range mostObjects {
		start := strings.IndexByte(text, '{')
		if start < 0 {
			break
		}
		found, size := readObject(text[start:])
		if size == 0 {
			prose.WriteString(text[:start+1])
			text = text[start+1:]
			continue
		}
		lead := strings.TrimSpace(text[strings.LastIndexByte(text[:start], '\n')+1 : start])
		sure = sure || lead == "" || strings.HasPrefix(lead, "```") || strings.HasSuffix(lead, ":") && !ratingInProse().MatchString(data)
		v = higher(v, found)
		prose.WriteString(text[:start] + "\n")
		text = text[start+size:]
	}
	prose.WriteString(text)
	for _, match := range ratingInProse().FindAllStringSubmatch(prose.String(), mostObjects) {
		for _, name := range match[1:] {
			v = higher(v, Rating{Risk: call.Risk(strings.ToLower(name)), Reason: prose.String()})
		}
	}
	return v, sure || ratingInProse().MatchString(prose.String()) && !refusal().MatchString(prose.String()) && !ratingInProse().MatchString(data)
}

// readObject reads a rating at the start of text. The size is zero if there is none.
func readObject(text string) (v Rating, size int) {
	dec := jsontext.NewDecoder(strings.NewReader(text))
	var fields struct{ Risk, Reason string }
	if json.UnmarshalDecode(dec, &fields, json.MatchCaseInsensitiveNames(true)) != nil {
		return Rating{}, 0
	}
	risk, err := call.OneOf(fields.Risk, call.Risks...)
	if err != nil {
		return Rating{}, 0
	}
	return Rating{Risk: risk, Reason: fields.Reason}, int(dec.InputOffset())
}

// tidy makes the model's reason one short line, since the call may have dictated it.
func tidy(reason string) string {
	words := strings.FieldsFunc(reason, func(c rune) bool { return unicode.IsSpace(c) || invisible.Is(c) })
	reason = redact.Text(strings.Join(words, " "))
	if runes := []rune(reason); len(runes) > maxReason {
		return string(runes[:maxReason]) + "…"
	}
	return reason
}
