// Package tools is what our agent can do: work on the files of one folder, run
// commands there, and call MCP servers. Which of them a role gets is left to
// its caller.
package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"harness.example/harness/internal/apiagent/model"
	"harness.example/harness/internal/proc"
)

// maxResultBytes bounds what one call adds to every later request.
const maxResultBytes = 32 << 10

// A Tool is a model.Tool that can be used.
type Tool struct {
	model.Tool
	run func(ctx context.Context, arguments []byte, announce Announcer) (string, error)
}

// An Announcer is told what a tool is about to do, as an agent.Activity.
type Announcer func(kind, text string)

// A Set is the tools of one conversation.
type Set []Tool

// Offer returns what the model is told.
func (s Set) Offer() (offer []model.Tool) {
	for _, t := range s {
		offer = append(offer, t.Tool)
	}
	return offer
}

// Use answers a call. Whatever goes wrong is told to the model, which can try again.
func (s Set) Use(ctx context.Context, call model.Call, announce Announcer) model.Result {
	text, err := s.use(ctx, call, announce)
	if err != nil {
		text = strings.TrimSpace(text + "\n" + err.Error())
	}
	if len(text) > maxResultBytes+1024 { // beyond a tool's own bound and its last words
		bounded := newOutput()
		fmt.Fprint(bounded, text)
		text = bounded.String()
	}
	if strings.TrimSpace(text) == "" {
		text = "(no output)"
	}
	return model.Result{ID: call.ID, Text: strings.ToValidUTF8(text, "\uFFFD"), Failed: err != nil}
}

func (s Set) use(ctx context.Context, call model.Call, announce Announcer) (string, error) {
	if ctx.Err() != nil {
		return "", errors.New("not run, since the agent was stopped")
	}
	var names []string
	for _, t := range s {
		if t.Name == call.Name {
			return t.run(ctx, []byte(cmp.Or(strings.TrimSpace(call.Arguments), "{}")), announce)
		}
		names = append(names, t.Name)
	}
	return "", fmt.Errorf("there is no tool %q, only %s", call.Name, strings.Join(names, ", "))
}

// newOutput favours the tail, where a command says how it ended.
func newOutput() *proc.Capture {
	return proc.NewCapture(maxResultBytes/4, maxResultBytes*3/4)
}

// define makes a tool whose arguments are the fields of T.
func define[T any](name, description string, run func(context.Context, T, Announcer) (string, error)) Tool {
	schema := must(jsonschema.For[T](nil))
	schema.AdditionalProperties = nil // a stray field is not worth another request
	resolved := must(schema.Resolve(nil))
	return Tool{
		Tool: model.Tool{Name: name, Description: description, Schema: must(json.Marshal(schema))},
		run: func(ctx context.Context, arguments []byte, announce Announcer) (string, error) {
			var parsed T
			if err := validate(resolved, arguments); err != nil {
				return "", err
			}
			if err := json.Unmarshal(arguments, &parsed); err != nil {
				return "", err
			}
			return run(ctx, parsed, announce)
		},
	}
}

func validate(schema *jsonschema.Resolved, text []byte) error {
	var value any
	if err := json.Unmarshal(text, &value); err != nil {
		return fmt.Errorf("this is not JSON: %w", err)
	}
	return schema.Validate(value)
}

// must is for our own schemas, which every test builds.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
