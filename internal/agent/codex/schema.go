package codex

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"harness.example/harness/internal/agent"
	"harness.example/harness/internal/agent/driver"
)

type object = map[string]any

// promptOf asks in words for a schema that OpenAI would refuse.
func promptOf(req agent.Request) string {
	if len(req.Schema) == 0 || fitsStrictMode(req.Schema) {
		return req.Prompt
	}
	return driver.WithSchema(req)
}

// fitsStrictMode is false for no schema, and for one with a map or a value of any type.
func fitsStrictMode(schema json.RawMessage) bool {
	var root object
	return json.Unmarshal(schema, &root) == nil && isClosed(root)
}

func isClosed(s object) bool {
	properties, hasProperties := s["properties"].(object)
	if len(s) == 0 || s["type"] == "object" && !hasProperties || s["type"] == "array" && s["items"] == nil {
		return false
	}
	choices, _ := s["anyOf"].([]any)
	return !slices.ContainsFunc(slices.Concat(slices.Collect(maps.Values(properties)), choices, []any{s["items"]}), func(inner any) bool {
		child, ok := inner.(object)
		return ok && !isClosed(child)
	})
}

// strictSchema rewrites a schema for OpenAI's strict mode, in which Codex sends
// it: objects are closed, and an optional field is required but may be null.
// What the mode cannot express is left to the caller's own validation.
func strictSchema(schema json.RawMessage) ([]byte, error) {
	var root object
	if err := json.Unmarshal(schema, &root); err != nil {
		return nil, err
	}
	tighten(root, map[string]bool{})
	return json.Marshal(root)
}

// tighten changes s in place, and adds the names of the fields that it made nullable.
func tighten(s object, nullable map[string]bool) {
	if choices, ok := s["oneOf"]; ok {
		s["anyOf"] = choices
	}
	supported := []string{
		"type", "description", "enum", "const", "properties", "required", "items", "anyOf", "$defs", "$ref",
		"minimum", "maximum", "minItems", "maxItems", "pattern",
	}
	maps.DeleteFunc(s, func(keyword string, _ any) bool { return !slices.Contains(supported, keyword) })

	properties, _ := s["properties"].(object)
	if properties != nil {
		delete(s, "anyOf")
	}
	definitions, _ := s["$defs"].(object)
	choices, _ := s["anyOf"].([]any)
	for _, inner := range slices.Concat(slices.Collect(maps.Values(properties)), slices.Collect(maps.Values(definitions)), choices, []any{s["items"]}) {
		if inner, ok := inner.(object); ok {
			tighten(inner, nullable)
		}
	}
	if properties == nil {
		return
	}
	required, _ := s["required"].([]any)
	for name, property := range properties {
		if !slices.Contains(required, any(name)) {
			properties[name] = object{"anyOf": []any{property, object{"type": "null"}}}
			nullable[name] = true
		}
	}
	s["required"], s["additionalProperties"] = append([]string{}, slices.Sorted(maps.Keys(properties))...), false
}

// withoutAddedNulls turns an answer to the strict schema into one to the original.
func withoutAddedNulls(answer string, schema json.RawMessage) string {
	var root object
	var value any
	decoder := json.NewDecoder(strings.NewReader(answer))
	decoder.UseNumber()
	if json.Unmarshal(schema, &root) != nil || !json.Valid([]byte(answer)) || decoder.Decode(&value) != nil {
		return answer
	}
	nullable := map[string]bool{}
	tighten(root, nullable)
	dropNulls(value, nullable)
	data, _ := json.Marshal(value) // it was JSON a moment ago
	return string(data)
}

func dropNulls(value any, nullable map[string]bool) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			dropNulls(element, nullable)
		}
	case object:
		maps.DeleteFunc(value, func(name string, field any) bool { return field == nil && nullable[name] })
		for _, field := range value {
			dropNulls(field, nullable)
		}
	}
}
