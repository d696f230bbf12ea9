package channels

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/call"
)

// A wide or no-break space is ordinary in a letter, and in a command makes one word look like two. These tell which a text is.

var (
	// documents are the extensions of files that are read and not run.
	documents = strings.Fields(".md .markdown .txt .text .rst .adoc .org .tex .html .htm .eml .csv .tsv .po .srt .vtt .pdf .docx .xlsx .pptx .png .jpg .jpeg")
	// codeWords, in a field's name, say that a machine reads its value.
	codeWords = strings.Fields(`command commands cmd script code sql statement args argv arguments shell exec expression
		pattern regex glob url uri path paths file filename dir directory cwd env stdin chars source`)
	sqlVerb = regexp.MustCompile(`(?i)\b(select|insert|update|delete|drop|alter|truncate|create|grant|merge)\b`)
)

// writesForPeople reports whether a call's texts may be prose: it runs no command, and any file that it names is a document.
func writesForPeople(r call.Request) bool {
	var files []string
	tool := call.ToolOf(r)
	for _, key := range r.Input.Keys() {
		if text := r.Input.Text(key); call.IsPathKey(key) {
			files = append(files, text)
		} else if tool.Patch {
			for _, file := range call.PatchFiles(text) {
				files = append(files, file.Path)
			}
		}
	}
	return tool.Kind != call.Shell && (len(files) > 0 || tool.Kind != call.EditFile) &&
		!slices.ContainsFunc(files, func(file string) bool { return !slices.Contains(documents, strings.ToLower(path.Ext(file))) })
}

// holdsCode reports whether a field, or one inside it, is for a machine to read.
func holdsCode(name string, value jsontext.Value) bool {
	words := call.NameWords(name)
	for dec := jsontext.NewDecoder(bytes.NewReader(value)); !slices.ContainsFunc(words, isCodeWord); {
		token, err := dec.ReadToken()
		if err != nil {
			return false
		}
		if within, place := dec.StackIndex(dec.StackDepth()); within == '{' && place%2 == 1 && token.Kind() == '"' {
			words = call.NameWords(token.String())
		} else if slices.Contains(words, "query") && sqlVerb.MatchString(token.String()) {
			return true
		}
	}
	return true
}

func isCodeWord(word string) bool { return slices.Contains(codeWords, word) }
