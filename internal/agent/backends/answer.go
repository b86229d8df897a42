package backends

import (
	"encoding/json"
	"strings"
)

// extractJSON returns the object in an answer that wraps it in a code fence, or
// puts prose before it. An answer with none, or with several that differ, is
// returned whole, for the caller to refuse: a guess could become a false pass.
func extractJSON(answer string) string {
	text := strings.TrimSpace(strings.TrimPrefix(answer, "\uFEFF"))
	if json.Valid([]byte(text)) {
		return text
	}
	var found string
	for rest := text; rest != ""; _, rest, _ = strings.Cut(rest, "\n") {
		rest = strings.TrimLeft(rest, " \t")
		if !strings.HasPrefix(rest, "{") {
			continue
		}
		var object json.RawMessage
		if json.NewDecoder(strings.NewReader(rest)).Decode(&object) != nil || found != "" && found != string(object) {
			return answer
		}
		found, rest = string(object), rest[len(object):]
	}
	if found == "" {
		return answer
	}
	return found
}
