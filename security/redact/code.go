package redact

import (
	"slices"
	"strings"
)

// inCode masks a quoted literal that source code gives to the name that ends
// at end, with more than a sign between them. It reports whether it did.
func (s *scanner) inCode(name string, end int) bool {
	afterQuote := s.skip(end, `\"'`)
	switch next := s.skip(afterQuote, " )]"); {
	case name[0] == '-':
		return false
	case s.at(end) == '(': // setPassword("x"), but not getSecret("name")
		folded := strings.ToLower(name)
		sets := strings.HasPrefix(folded, "set") || strings.HasPrefix(folded, "with") || folded == "password"
		return sets && s.maskQuoted(name, end+1, true)
	case afterQuote > end && s.at(next) == ',': // Setenv("API_KEY", "x")
		return s.maskQuoted(name, s.skipBlanks(next+1), false)
	case strings.HasPrefix(s.text[next:], "||"), strings.HasPrefix(s.text[next:], "??"): // env.API_KEY ?? "x"
		return s.maskQuoted(name, s.skipBlanks(next+2), false)
	}
	// apiKey: string = "x"
	const longestType = 40
	sign := end
	for sign < end+longestType && (is(s.at(sign), alnum) || strings.IndexByte(" :_.?&*[]|", s.at(sign)) >= 0) {
		sign++
	}
	kind := strings.Trim(s.text[end:sign], " :")
	typed := kind != "" && (s.at(end) == ':' || !strings.Contains(kind, " ")) && s.at(end) != '.'
	return typed && strings.HasPrefix(s.text[sign-1:], " = ") && s.maskQuoted(name, s.skipBlanks(sign+1), true)
}

// maskQuoted masks the literal at i, if it is all of a quoted string. Unless
// the place is sure, it must also look like no word or name.
func (s *scanner) maskQuoted(name string, i int, sure bool) bool {
	if s.skip(i+1, `"'`) == i+1 && s.skip(i, `"'`) == i {
		return false
	}
	before := s.valueEnd
	v, at, quoted := s.value(i)
	if v == "" || !quoted || s.at(s.valueEnd) == ' ' || !sure && (len(v) < 8 || !mixed(v) || classify(v) != plain) || !s.inert(name, v) {
		s.valueEnd = before
		return false
	}
	s.mask(at, at+len(v))
	return true
}

// inElement masks the text of <password>x</password>, and reports whether it did.
func (s *scanner) inElement(start, end int) bool {
	if strings.IndexByte("<:.", s.at(start-1)) < 0 {
		return false
	}
	tag := s.text[end:min(end+160, len(s.text))]
	closer := strings.IndexAny(tag, "<>\n")
	if closer < 0 || tag[closer] != '>' {
		return false
	}
	from := s.skip(end+closer+1, " \t\r\n")
	if strings.HasPrefix(s.text[from:], "<![CDATA[") {
		from += len("<![CDATA[")
	}
	rest := s.text[literalEnd(s.text, from):]
	closing, _, _ := strings.Cut(strings.TrimLeft(rest[:min(len(rest), 200)], "]> \t\r\n"), ">")
	if !strings.HasPrefix(closing, "</") || !strings.HasSuffix(closing, s.text[start:end]) {
		return false
	}
	s.maskValue(from)
	return true
}

// holdsName and holdsValue know the two halves of a pair such as {name: DB_PASSWORD, value: x}.
func holdsName(field string) bool { return hasSuffixFold(field, "name") || hasSuffixFold(field, "key") }

func holdsValue(field string) bool { return hasSuffixFold(field, "value") || field == "default" }

// keyword masks a value after a word that marks one only in some places.
func (s *scanner) keyword(start, end int) {
	switch word := s.text[start:end]; {
	case holdsValue(word) || word == "string" && s.at(start-1) == '<':
		s.paired(start, end)
	case (word == "echo" || word == "printf") && s.at(end) == ' ':
		s.piped(s.skipBlanks(end))
	case word == "ConvertTo-SecureString":
		s.maskQuoted(word, s.skipBlanks(end), true)
	case (word == "BY" || word == "by") && s.skip(end, ` \"'`) > end+1:
		if words, _ := s.command(start); containsFold(words, "identified") && !runs(words, fileTools...) {
			s.maskQuoted(word, s.skipBlanks(end), true)
		}
	case word == "Pwd" && s.at(end) == '=' && s.at(end+1) != ' ': // in a connection string
		s.assignment(word, true, ';', end+1)
	}
}

// paired masks what follows the word "value", where a telling name stands just before or after.
func (s *scanner) paired(start, end int) {
	sign := s.skip(end, `\"' `)
	c := s.at(sign)
	if c != ':' && c != '=' && c != '>' || c == '=' && sign == end && s.at(sign+1) == ' ' || c == '>' && s.at(start-1) != '<' {
		return
	}
	labelled := s.labelEnd > 0 && s.labelEnd <= start && start-s.labelEnd < 80 && onlyPunctuation(s.text[s.labelEnd:start])
	from := s.skipBlanks(sign + 1)
	if !labelled && from == sign+1 && s.skip(from, `\"'`) == from {
		return // as in value=TOKEN=x, whose rest is still to be read
	}
	before := s.valueEnd
	v, at, quoted := s.value(from)
	if !labelled && !s.nameFollows(s.valueEnd) {
		s.valueEnd = before
		return
	}
	if v != "" && (!quoted || s.at(s.valueEnd) != ' ' || mixed(v)) && s.inert(s.text[start:end], v) {
		s.mask(at, at+len(v))
	}
	// A patch has the new value on the next line.
	s.labelEnd = s.valueEnd
}

func onlyPunctuation(between string) bool {
	for _, tag := range []string{"</key>", "</name>"} {
		between = strings.TrimPrefix(between, tag)
	}
	return strings.Trim(between, " \t\r\n\\\"',:{<+-") == ""
}

func (s *scanner) nameFollows(i int) bool {
	i = s.skip(i, " \t\r\n\\\"',")
	end := runEnd(s.text, i, alnum)
	name := s.skip(end, ` \"':=`)
	return holdsName(s.text[i:end]) && classify(s.text[name:runEnd(s.text, name, wordByte)]) != plain
}

func containsFold(words []string, word string) bool {
	return slices.ContainsFunc(words, func(w string) bool { return strings.EqualFold(w, word) })
}
