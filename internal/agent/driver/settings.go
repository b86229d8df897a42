package driver

import (
	"bytes"
	"encoding/json"

	"github.com/tailscale/hujson"
)

// Settings is a program's JSON configuration, which we add to in a copy.
type Settings map[string]any

// ParseSettings reads JSON that may have comments. Empty text has no settings.
func ParseSettings(text []byte) (Settings, error) {
	settings := Settings{}
	if text = bytes.TrimPrefix(text, []byte("\uFEFF")); len(bytes.TrimSpace(text)) == 0 {
		return settings, nil
	}
	text, err := hujson.Standardize(append(text, '\n'))
	if err != nil {
		return nil, err
	}
	return settings, json.Unmarshal(text, (*map[string]any)(&settings))
}

// In returns the object at a path of names, which it creates if need be.
func (s Settings) In(path ...string) Settings {
	for _, name := range path {
		inner, ok := s[name].(map[string]any)
		if !ok {
			inner = map[string]any{}
			s[name] = inner
		}
		s = inner
	}
	return s
}

// Append adds to the list of this name.
func (s Settings) Append(name string, value any) {
	list, _ := s[name].([]any)
	s[name] = append(list, value)
}
