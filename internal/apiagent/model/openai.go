package model

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/shared"
)

// reasoningField is where compatible servers send reasoning, and want it back.
const reasoningField = "reasoning_content"

// openAIClient speaks Chat Completions, which local servers have too.
type openAIClient struct {
	completions openai.ChatCompletionService
	official    bool
	// oldLimit also sends max_tokens. Some compatible servers ignore its newer
	// name, and would then write more than was reserved.
	oldLimit bool
}

func newOpenAI(baseURL string, getenv func(string) string) Client {
	options := []option.RequestOption{option.WithHTTPClient(httpClient()), option.WithMaxRetries(0)}
	if baseURL == "" {
		options = append(options, option.WithEnvironmentProduction())
	} else {
		options = append(options, option.WithBaseURL(baseURL))
	}
	for variable, with := range map[string]func(string) option.RequestOption{
		"OPENAI_API_KEY": option.WithAPIKey, "OPENAI_ORG_ID": option.WithOrganization, "OPENAI_PROJECT_ID": option.WithProject,
	} {
		if value := getenv(variable); value != "" {
			options = append(options, with(value))
		}
	}
	return &openAIClient{completions: openai.NewChatCompletionService(options...), official: baseURL == "", oldLimit: baseURL != ""}
}

func (c *openAIClient) Send(ctx context.Context, req Request, progress func(Usage)) (Reply, error) {
	reply, err := c.send(ctx, req, progress)
	if err != nil && err.Unbilled && c.oldLimit && strings.Contains(err.Message, "max_tokens") && strings.Contains(err.Message, "max_completion_tokens") {
		c.oldLimit = false // OpenAI behind a gateway, which refuses the old name
		reply, err = c.send(ctx, req, progress)
	}
	if err != nil {
		return reply, err
	}
	return reply, nil
}

func (c *openAIClient) send(ctx context.Context, req Request, progress func(Usage)) (Reply, *Error) {
	var response *http.Response
	stream := c.completions.NewStreaming(ctx, c.params(req), option.WithResponseInto(&response))
	defer stream.Close()
	var whole openai.ChatCompletionAccumulator
	var usage Usage
	var finish string
	var reasoning strings.Builder
	for stream.Next() {
		chunk := stream.Current()
		chunk.ID = "" // the accumulator drops chunks whose id changes, as some servers' do
		if !whole.AddChunk(chunk) {
			return Reply{Usage: usage}, connectionError(errors.New("the reply has a malformed part"))
		}
		// The accumulator would add up running totals, and forget the reason to
		// finish when a later chunk has none.
		if u := chunk.Usage; u.PromptTokens > 0 {
			usage.CacheRead, usage.CacheWrite = u.PromptTokensDetails.CachedTokens, u.PromptTokensDetails.CacheWriteTokens
			usage.Input = max(u.PromptTokens-usage.CacheRead-usage.CacheWrite, 0)
			usage.Output = max(u.CompletionTokens, u.TotalTokens-u.PromptTokens) // some leave reasoning out of the former
		}
		for _, choice := range chunk.Choices {
			finish = cmp.Or(choice.FinishReason, finish)
			var thought string
			if json.Unmarshal([]byte(choice.Delta.JSON.ExtraFields[reasoningField].Raw()), &thought) == nil {
				reasoning.WriteString(thought)
			}
			usage.Received += int64(len(choice.Delta.Content) + len(choice.Delta.Refusal) + len(thought))
			for _, call := range choice.Delta.ToolCalls {
				usage.Received += int64(len(call.Function.Name) + len(call.Function.Arguments))
			}
		}
		usage.Final = usage.Final || finish != "" && chunk.Usage.PromptTokens > 0
		progress(usage)
	}
	// The SDK gives no error for a stream that ends early but cleanly.
	if finish == "" || finish == "error" {
		return Reply{Usage: usage}, openAIError(cmp.Or(stream.Err(), errCut), response)
	}

	from := whole.Choices[0].Message
	reply := Reply{Message: Message{FromModel: true, Text: cmp.Or(from.Refusal, from.Content)}, Usage: usage}
	for _, call := range from.ToolCalls {
		if call.Function.Name != "" { // a gap in the numbering leaves an empty one
			id := cmp.Or(call.ID, "call_"+rand.Text())
			reply.Message.Calls = append(reply.Message.Calls, Call{ID: id, Name: call.Function.Name, Arguments: call.Function.Arguments})
		}
	}
	if raw, err := json.Marshal(reasoning.String()); err == nil && reasoning.Len() > 0 {
		reply.Message.Reasoning = []json.RawMessage{raw}
	}
	switch {
	case finish == "content_filter", from.Refusal != "":
		reply.Stop = Refused
	case finish == "length":
		reply.Stop = OutOfOutput
	}
	return reply, nil
}

// openAIError reads the response itself. For a body of another shape than
// OpenAI's, the SDK gives a decoding error that has lost the status.
func openAIError(err error, response *http.Response) *Error {
	var body []byte
	if e, ok := errors.AsType[*ssestream.StreamError](err); ok {
		body = e.Event.Data
	} else if response != nil && response.StatusCode >= 400 {
		body, _ = io.ReadAll(response.Body)
	} else {
		return connectionError(err)
	}
	var said struct {
		Error struct{ Message, Type, Code string }
	}
	_ = json.Unmarshal(body, &said) // fields of another shape stay empty
	return serverError(response.StatusCode, response.Header, cmp.Or(said.Error.Message, string(body)), said.Error.Type, said.Error.Code)
}

func (c *openAIClient) params(req Request) openai.ChatCompletionNewParams {
	p := openai.ChatCompletionNewParams{
		Model:               req.Model,
		MaxCompletionTokens: openai.Int(req.MaxOutput),
		ReasoningEffort:     shared.ReasoningEffort(req.Effort),
		StreamOptions:       openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
		Messages:            []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(req.System)},
	}
	if c.oldLimit {
		p.MaxTokens = openai.Int(req.MaxOutput)
	}
	if c.official { // others may refuse a field that they do not know
		p.PromptCacheKey = openai.String(req.CacheKey)
	}
	for _, t := range req.Tools {
		function := param.Override[shared.FunctionDefinitionParam](map[string]any{"name": t.Name, "description": t.Description, "parameters": t.Schema})
		p.Tools = append(p.Tools, openai.ChatCompletionFunctionTool(function))
	}
	for _, m := range req.Messages {
		if m.FromModel {
			p.Messages = append(p.Messages, openAIAssistant(m))
			continue
		}
		for _, r := range m.Results {
			if r.Failed {
				r.Text = "Error: " + r.Text
			}
			p.Messages = append(p.Messages, openai.ToolMessage(r.Text, r.ID))
		}
		if m.Text != "" {
			p.Messages = append(p.Messages, openai.UserMessage(m.Text))
		}
	}
	return p
}

func openAIAssistant(m Message) openai.ChatCompletionMessageParamUnion {
	var p openai.ChatCompletionAssistantMessageParam
	if m.Text != "" {
		p.Content.OfString = openai.String(m.Text)
	}
	for _, c := range m.Calls {
		p.ToolCalls = append(p.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{
			OfFunction: &openai.ChatCompletionMessageFunctionToolCallParam{
				ID:       c.ID,
				Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: c.Name, Arguments: string(c.object())},
			},
		})
	}
	if len(m.Reasoning) > 0 {
		p.SetExtraFields(map[string]any{reasoningField: m.Reasoning[0]})
	}
	return openai.ChatCompletionMessageParamUnion{OfAssistant: &p}
}
