package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"
)

// anthropicClient speaks the Messages API.
type anthropicClient struct {
	messages anthropic.MessageService
}

func newAnthropic(baseURL string, getenv func(string) string) Client {
	options := []option.RequestOption{
		option.WithEnvironmentProduction(), option.WithHTTPClient(httpClient()),
		option.WithMaxRetries(0), option.WithoutOpenTelemetry(),
	}
	if baseURL != "" {
		// The SDK adds "v1/", which users of OpenAI's form have already written.
		options = append(options, option.WithBaseURL(strings.TrimSuffix(strings.TrimRight(baseURL, "/"), "/v1")))
	}
	if key := getenv("ANTHROPIC_API_KEY"); key != "" {
		options = append(options, option.WithAPIKey(key))
	} else if token := getenv("ANTHROPIC_AUTH_TOKEN"); token != "" {
		options = append(options, option.WithAuthToken(token))
	}
	return &anthropicClient{anthropic.NewMessageService(options...)}
}

func (c *anthropicClient) Send(ctx context.Context, req Request, progress func(Usage)) (Reply, error) {
	stream := c.messages.NewStreaming(ctx, anthropicParams(req))
	defer stream.Close()
	var message anthropic.Message
	var usage Usage
	for stream.Next() {
		event := stream.Current()
		if err := message.Accumulate(event); err != nil {
			return Reply{Usage: usage}, connectionError(err)
		}
		usage = Usage{
			Input: message.Usage.InputTokens, Output: message.Usage.OutputTokens,
			CacheRead: message.Usage.CacheReadInputTokens, CacheWrite: message.Usage.CacheCreationInputTokens,
			Received: usage.Received + int64(len(event.Delta.Text)+len(event.Delta.PartialJSON)+len(event.Delta.Thinking)),
		}
		usage.Final = message.StopReason != "" && usage.Prompt() > 0
		progress(usage)
		if event.Type == "message_stop" {
			break
		}
	}
	// The SDK gives no error for a stream that ends early but cleanly.
	if message.StopReason == "" {
		return Reply{Usage: usage}, anthropicError(cmp.Or(stream.Err(), errCut))
	}
	reply := Reply{Message: anthropicMessage(message), Usage: usage}
	switch message.StopReason {
	case anthropic.StopReasonMaxTokens:
		reply.Stop = OutOfOutput
	case anthropic.StopReasonModelContextWindowExceeded:
		reply.Stop = OutOfContext
	case anthropic.StopReasonRefusal:
		reply.Stop, reply.Message.Text = Refused, cmp.Or(message.StopDetails.Explanation, reply.Message.Text)
	}
	return reply, nil
}

func anthropicError(err error) *Error {
	e, ok := errors.AsType[*anthropic.Error](err)
	if !ok {
		return connectionError(err)
	}
	return serverError(e.StatusCode, e.Response.Header, cmp.Or(e.Message, e.RawJSON()), string(e.Type()), string(e.ErrorCode()))
}

func anthropicMessage(from anthropic.Message) Message {
	m := Message{FromModel: true}
	var blocks []json.RawMessage
	var thought bool
	for _, block := range from.Content {
		switch block.Type {
		case "text":
			if m.Text += block.Text; strings.TrimSpace(block.Text) == "" {
				continue // the API sends such blocks, but does not take them back
			}
		case "tool_use":
			m.Calls = append(m.Calls, Call{ID: block.ID, Name: block.Name, Arguments: string(block.Input)})
		default:
			thought = true
		}
		blocks = append(blocks, json.RawMessage(block.RawJSON()))
	}
	if thought {
		// Thinking must come back unchanged, in its place among the other blocks.
		m.Reasoning = blocks
	}
	return m
}

func anthropicParams(req Request) anthropic.MessageNewParams {
	cache := anthropic.NewCacheControlEphemeralParam()
	p := anthropic.MessageNewParams{
		Model:        req.Model,
		MaxTokens:    req.MaxOutput,
		System:       []anthropic.TextBlockParam{{Text: req.System, CacheControl: cache}},
		OutputConfig: anthropic.OutputConfigParam{Effort: anthropic.OutputConfigEffort(req.Effort)},
	}
	for _, t := range req.Tools {
		p.Tools = append(p.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: t.Name, Description: anthropic.String(t.Description),
			InputSchema: param.Override[anthropic.ToolInputSchemaParam](t.Schema),
		}})
	}
	for i, m := range req.Messages {
		blocks := anthropicBlocks(m)
		if m.FromModel {
			p.Messages = append(p.Messages, anthropic.NewAssistantMessage(blocks...))
			continue
		}
		// The user's last message is written to the cache. The one before marks
		// where to read from, since the server looks back only a few blocks.
		if i >= len(req.Messages)-3 {
			*blocks[len(blocks)-1].GetCacheControl() = cache
		}
		p.Messages = append(p.Messages, anthropic.NewUserMessage(blocks...))
	}
	return p
}

func anthropicBlocks(m Message) (blocks []anthropic.ContentBlockParamUnion) {
	if m.Reasoning != nil {
		for _, raw := range m.Reasoning {
			blocks = append(blocks, param.Override[anthropic.ContentBlockParamUnion](raw))
		}
		return blocks
	}
	for _, r := range m.Results {
		blocks = append(blocks, anthropic.NewToolResultBlock(r.ID, r.Text, r.Failed))
	}
	if strings.TrimSpace(m.Text) != "" {
		blocks = append(blocks, anthropic.NewTextBlock(m.Text))
	}
	for _, c := range m.Calls {
		blocks = append(blocks, anthropic.NewToolUseBlock(c.ID, c.object(), c.Name))
	}
	return blocks
}
