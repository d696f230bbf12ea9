package discord

import (
	"bytes"
	"net/url"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/elfbot/elfbot/testkit/fake/stage"
)

// schemas compiles the schema of a route's body when it is first asked for. It is nil without the specification.
var schemas = sync.OnceValue(func() func(pattern string) (*jsonschema.Schema, error) {
	const name = "file:///discord-openapi.json"
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(stage.Spec("discord-openapi.json")))
	compiler := jsonschema.NewCompiler()
	if err != nil || compiler.AddResource(name, doc) != nil {
		return nil
	}
	var mu sync.Mutex
	return func(pattern string) (*jsonschema.Schema, error) {
		method, path, _ := strings.Cut(pattern, " ")
		mu.Lock()
		defer mu.Unlock()
		return compiler.Compile(name + "#/paths/" + url.PathEscape(strings.ReplaceAll(path, "/", "~1")) + "/" +
			strings.ToLower(method) + "/requestBody/content/application~1json/schema")
	}
})

// warmSpec compiles ahead, so that the bot's first calls do not wait for it.
func warmSpec() {
	for _, r := range routes {
		if !strings.HasPrefix(r.pattern, "GET") {
			_, _ = schemas()(r.pattern) // checkSpec reports any error
		}
	}
}

func checkSpec(pattern string, body []byte) error {
	if schemas() == nil || len(body) == 0 {
		return nil
	}
	schema, err := schemas()(pattern)
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}
