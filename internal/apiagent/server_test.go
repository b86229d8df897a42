package apiagent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// A turn is what the scripted server does with one request.
type turn struct {
	text, tool, arguments string
	thinking              string
	stop                  string // "length", "refusal" or "cut"
	input, output         int    // tokens; 1000 and 50 by default
	cacheWrite            int
	status                int
	header                http.Header
	raw                   string // the whole body, for what no vendor should send
}

func use(tool, arguments string) turn { return turn{tool: tool, arguments: arguments} }

func refuse(status int, kind, message string) turn {
	return turn{status: status, raw: fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%q}}`, kind, message)}
}

// A request is what the server was sent.
type request struct {
	Model               string
	MaxTokens           int `json:"max_tokens"`
	MaxCompletionTokens int `json:"max_completion_tokens"`
	Messages, Tools     []json.RawMessage
	body                string
	header              http.Header
}

func (r request) last() string { return string(r.Messages[len(r.Messages)-1]) }

// A server plays a model, in the wire format that the path asks for.
type server struct {
	*httptest.Server
	mu       sync.Mutex
	requests []request
}

func serve(t *testing.T, script func(n int, r request) turn) *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		req := request{body: string(body), header: r.Header}
		if err := json.Unmarshal(body, &req); err != nil {
			t.Errorf("the request is not JSON: %v", err)
		}
		n := len(s.requests)
		s.requests = append(s.requests, req)
		turn := script(n, req)
		turn.input, turn.output = cmp.Or(turn.input, 1000), cmp.Or(turn.output, 50)
		for name, values := range turn.header {
			w.Header()[name] = values
		}
		w.WriteHeader(cmp.Or(turn.status, http.StatusOK))
		switch {
		case turn.raw != "":
			io.WriteString(w, turn.raw)
		case r.URL.Path == "/v1/messages":
			turn.anthropic(w, n)
		case r.URL.Path == "/v1/chat/completions":
			turn.openAI(w, n)
		default:
			t.Errorf("a request for %s", r.URL.Path)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *server) seen() []request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// inOrder is a script whose last turn repeats.
func inOrder(turns ...turn) func(int, request) turn {
	return func(n int, _ request) turn { return turns[min(n, len(turns)-1)] }
}

func quote(text string) string { return string(must(json.Marshal(text))) }

func (t turn) anthropic(w io.Writer, n int) {
	event := func(kind, format string, args ...any) {
		fmt.Fprintf(w, "event: %s\ndata: {\"type\":%[1]q%s}\n\n", kind, fmt.Sprintf(format, args...))
	}
	event("message_start", `,"message":{"role":"assistant","content":[],"usage":{"input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":1}}`, t.input, t.cacheWrite)
	index, stop := 0, "end_turn"
	block := func(start string, deltas ...string) {
		event("content_block_start", `,"index":%d,"content_block":%s`, index, start)
		for _, delta := range deltas {
			event("content_block_delta", `,"index":%d,"delta":%s`, index, delta)
		}
		event("content_block_stop", `,"index":%d`, index)
		index++
	}
	if t.thinking != "" {
		block(`{"type":"thinking","thinking":"","signature":""}`,
			`{"type":"thinking_delta","thinking":`+quote(t.thinking)+`}`, `{"type":"signature_delta","signature":"c2ln"}`)
	}
	block(`{"type":"text","text":""}`, `{"type":"text_delta","text":`+quote(t.text)+`}`)
	if t.tool != "" {
		stop = "tool_use"
		block(fmt.Sprintf(`{"type":"tool_use","id":"call_%d","name":%q,"input":{}}`, n, t.tool), `{"type":"input_json_delta","partial_json":`+quote(t.arguments)+`}`)
	}
	if t.stop != "cut" {
		stop = cmp.Or(strings.ReplaceAll(t.stop, "length", "max_tokens"), stop)
		event("message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, stop, t.output)
		event("message_stop", "")
	}
}

func (t turn) openAI(w io.Writer, n int) {
	chunk := func(delta, finish string) {
		fmt.Fprintf(w, "data: {\"id\":\"c\",\"choices\":[{\"index\":0,\"delta\":%s,\"finish_reason\":%s}]}\n\n", delta, finish)
	}
	stop := "stop"
	chunk(`{"role":"assistant","content":`+quote(t.text)+`}`, "null")
	if t.thinking != "" {
		chunk(`{"reasoning_content":`+quote(t.thinking)+`}`, "null")
	}
	if t.tool != "" {
		stop = "tool_calls"
		chunk(fmt.Sprintf(`{"tool_calls":[{"index":0,"id":"call_%d","type":"function","function":{"name":%q,"arguments":%s}}]}`, n, t.tool, quote(t.arguments)), "null")
	}
	if t.stop != "cut" {
		chunk("{}", quote(cmp.Or(strings.ReplaceAll(t.stop, "refusal", "content_filter"), stop)))
		fmt.Fprintf(w, "data: {\"id\":\"c\",\"choices\":[],\"usage\":{\"prompt_tokens\":%d,\"completion_tokens\":%d,\"prompt_tokens_details\":{\"cache_write_tokens\":%d}}}\n\ndata: [DONE]\n\n",
			t.input+t.cacheWrite, t.output, t.cacheWrite)
	}
}
