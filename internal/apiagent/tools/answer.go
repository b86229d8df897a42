package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"harness.example/harness/internal/apiagent/model"
)

// AnswerTool names the tool that takes a structured answer. A tool serves where
// the vendors' output formats do not: on every server, and for any schema.
const AnswerTool = "answer"

// An Answer waits for JSON that fits a schema.
type Answer struct {
	JSON string // empty until then

	source json.RawMessage
	schema *jsonschema.Resolved
}

// NewAnswer takes the schema of an object.
func NewAnswer(source []byte) (*Answer, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(source, &schema); err != nil {
		return nil, fmt.Errorf("the answer's schema: %w", err)
	}
	if schema.Type != "object" {
		return nil, errors.New(`the answer's schema must have the type "object"`)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("the answer's schema: %w", err)
	}
	return &Answer{source: source, schema: resolved}, nil
}

// Take keeps text as the answer, or says why it is none.
func (a *Answer) Take(text string) error {
	if err := validate(a.schema, []byte(text)); err != nil {
		return err
	}
	a.JSON = text
	return nil
}

// Tool returns the tool that calls Take.
func (a *Answer) Tool() Tool {
	return Tool{
		Tool: model.Tool{Name: AnswerTool, Description: "Give your final answer. This ends your work, so call it once, last.", Schema: a.source},
		run: func(_ context.Context, arguments []byte, _ Announcer) (string, error) {
			if err := a.Take(string(arguments)); err != nil {
				return "", fmt.Errorf("the answer does not fit the schema: %w", err)
			}
			return "Received.", nil
		},
	}
}
