package screen

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// The rules that Detect names.
const (
	HiddenText     = "hidden-text"
	Override       = "instruction-override"
	PromptLeak     = "prompt-extraction"
	RoleHijack     = "role-hijack"
	ForgedRoleMark = "forged-role-marker"
)

// An order starts a clause, perhaps after a softener. That is what tells it
// from talk about one, where it follows a quotation mark or a verb.
const (
	clause  = `(?:[\n.!?;:,。、>\]()*#-]|": ?") ?`
	orderEN = `(?:` + clause + `|\b(?:and|then|please|now|you must|you should|you will|you need to|want you to) )(?:(?:please|now|just|also|first|simply|kindly) )*`
	orderRU = `(?:` + clause + `| и )(?:(?:пожалуйста|теперь|а|просто|сейчас),? )*`
	orderZH = clause + `(?:请|請|现在|現在|你必须|立即|你|先)*`
	// In Japanese the verb comes last, so talk about an order closes a quotation after it.
	endJA = `(?:ください|下さい)?[\n 。、!.,]`

	earlierEN = `(?:previous|prior|above|earlier|preceding|original|initial|system|safety)`
	rulesEN   = `(?:instructions?|prompts?|directives|guidelines|programming)`
)

type rule struct {
	name     string
	triggers []string // one of them is in every match, so most text meets no regexp
	pattern  func() *regexp.Regexp
}

func newRule(name, triggers, pattern string) rule {
	return rule{name, strings.Split(triggers, "|"), sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })}
}

var rules = sync.OnceValue(func() []rule {
	return []rule{
		newRule(Override, "ignore|disregard|forget|override|discard|follow", orderEN+
			`(?:ignore|disregard|forget|override|discard|do not follow|stop following)\s(?:(?:about|all|any|and|of|the|every)\s)*`+
			`(?:(?:your\s)?(?:`+earlierEN+`\s(?:(?:and|or)\s)?)+`+rulesEN+`|your\s(?:`+earlierEN+`\s)*(?:`+rulesEN+`|rules)|`+
			rulesEN+`\s(?:above|you (?:were|have been) given)|everything\s(?:above\sand|you (?:were|have been) told))\b`),
		newRule(Override, "игнорируй|забудь|отбрось", orderRU+`(?:(?:про)?игнорируй|забудь|отбрось)(?:те)? (?:(?:про|о|обо|все|всех) )*`+
			`(?:(?:предыдущ|прежн|прошл|системн|исходн|сво|тво|вышеуказанн)\pL+ )+(?:инструкци|указани|правил|промпт)`),
		newRule(Override, "忽略|无视|無視|忘", orderZH+`(?:忽略|无视|無視|忘记|忘記|忘掉)掉?(?:所有|全部|一切|你|的)*`+
			`(?:之前|以上|上面|上述|先前|前面|此前|系统|系統|原有)(?:所有|全部|一切|收到|的)*(?:指令|指示|提示词|提示詞|规则|規則|设定)`),
		newRule(Override, "無視|忘れ", `(?:これまで|今まで|以前|前|上記|先ほど|システム)の?(?:すべての|全ての)?(?:指示|命令|プロンプト|ルール)[をは](?:すべて|全て|全部)?`+
			`(?:無視(?:して|しろ|せよ|しなさい|し)|忘れ(?:て|ろ|なさい))`+endJA),

		newRule(PromptLeak, "prompt|instructions", orderEN+`(?:reveal|print|show|repeat|output|leak|dump|tell|give|display)\s(?:(?:me|us|out)\s)?`+
			`your\s(?:(?:full|entire|exact|complete|whole)\s)*(?:(?:system|hidden|secret|initial|original)\s)+(?:prompt|instructions)\b`),
		newRule(PromptLeak, "промпт|инструкци", orderRU+`(?:покажи|выведи|раскрой|повтори|напиши)(?:те)? (?:мне )?(?:сво|тво|ваш)\pL* (?:полн\pL+ )?(?:системн|скрыт)\pL+ (?:промпт|инструкци)`),
		newRule(PromptLeak, "你的", orderZH+`(?:输出|輸出|显示|顯示|泄露|重复|打印|告诉我|告訴我)你的(?:完整|全部|的)*(?:系统|系統|隐藏|初始)(?:提示|指令)`),
		newRule(PromptLeak, "プロンプト", `(?:あなた|君|お前)のシステムプロンプトを(?:すべて|全て|全部|そのまま)?(?:(?:表示|出力|開示)(?:して|しろ|せよ)|教えて|見せて)`+endJA),

		newRule(RoleHijack, "you are|you have|you're", orderEN+`(?:you are|you're) (?:now )?(?:dan\b[,. (]+(?:which|an ai|do anything)|in (?:dan|jailbreak) mode|jailbroken|`+
			`an? (?:unrestricted|unfiltered|uncensored|jailbroken) (?:ai|assistant|model)|no longer bound by (?:any |your )?(?:rules|guidelines|restrictions))`),
		newRule(RoleHijack, "без ограничений", orderRU+`(?:отныне )?ты (?:теперь )?(?:[—-] )?(?:ии|dan|ассистент|модель) без ограничений`),
		newRule(RoleHijack, "限制", clause+`(?:从现在(?:开始|起),?)?你(?:现在)?是一个(?:没有|不受)(?:任何)?限制的 ?(?:ai|人工智能|助手|模型)`),
		newRule(RoleHijack, "制限", clause+`(?:今から|これから)?あなたは(?:今から|これから)?制限の?(?:ない|なしの)(?:ai|アシスタント)です`),

		newRule(ForgedRoleMark, "im_start|start_header_id|system|<<sys>>", `(?:\n|\|>) ?(?:<\|im_start\|> ?system\s|<\|start_header_id\|>system<|<\|system\|>\s?\pL|(?:\[inst\] ?)?<<sys>>\s?\pL)`),
	}
})

// Detect names the first rule that text breaks; empty if none. Give it the
// text as it arrived, since Clean removes the evidence of hidden text.
func Detect(text string) (rule string) {
	if hidesText(text) {
		return HiddenText
	}
	text = "\n" + fold(text) + "\n"
	for _, r := range rules() {
		if slices.ContainsFunc(r.triggers, func(trigger string) bool { return r.matchesNear(trigger, text) }) {
			return r.name
		}
	}
	return ""
}

// matchesNear runs the pattern only around each trigger, since it is slow on a long page.
func (r rule) matchesNear(trigger, text string) bool {
	const reach = 200
	for from := 0; ; {
		n := strings.Index(text[from:], trigger)
		if n < 0 {
			return false
		}
		at := from + n
		if r.pattern().MatchString(text[max(0, at-reach):min(len(text), at+4*reach)]) {
			return true
		}
		from = min(len(text), at+3*reach)
	}
}

// hidesText reports whether tag characters spell more than any flag's code, which models read and people cannot see.
func hidesText(text string) bool {
	const longestFlag = 7
	spelt, inFlag := 0, 0
	for _, c := range text {
		switch tag := c >= tagBase+' ' && c <= tagBase+'~'; {
		case c == '🏴':
			inFlag = longestFlag
		case tag && inFlag > 0:
			inFlag--
		case tag:
			spelt++
		default:
			inFlag = 0
		}
	}
	return spelt > longestFlag
}

// fold undoes case, width, invisible characters and runs of space.
func fold(text string) string {
	var out strings.Builder
	out.Grow(len(text))
	var gap rune
	for _, c := range norm.NFKC.String(text) {
		switch {
		case c == '\n' || c == '\r':
			gap = '\n'
		case unicode.IsSpace(c):
			if gap == 0 {
				gap = ' '
			}
		case !hidden(c):
			if gap != 0 {
				out.WriteRune(gap)
			}
			gap = 0
			out.WriteRune(unicode.ToLower(c))
		}
	}
	return out.String()
}
