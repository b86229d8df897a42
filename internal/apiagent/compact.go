package apiagent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"harness.example/harness/internal/apiagent/model"
	"harness.example/harness/internal/proc"
)

// minDigestBytes is the least of a transcript that is worth summarising.
const minDigestBytes = 2000

// crowded reports whether it is time to compact. A long task raises the mark,
// since compacting keeps it whole.
func (l *loop) crowded() bool {
	c := l.conversation
	return len(c.Messages) > 1 && c.likelyTokens(l.request) > max(l.compactAt, int64(len(c.Task)+len(c.FollowUp))/3+l.compactAt/4)
}

// compact replaces the conversation by its task and the model's own summary. It
// keeps no recent turns, as their reasoning is bound to all that came before.
func (l *loop) compact(ctx context.Context, fits bool) error {
	c := l.conversation
	l.host.notice("summarising a conversation of about %d tokens", c.likelyTokens(l.request))
	var summary string
	var err error
	if fits {
		// The same start as the last request, so nearly all of it is cached.
		asking := c.fork()
		asking.say(render("summarise", ""))
		summary, err = l.summary(ctx, asking)
	}
	limit := min(transcribe(c, 0).Len(), l.compactAt*2)
	for ; errors.Is(err, errTooLong) && limit >= minDigestBytes || err == nil && summary == ""; limit /= 2 {
		asking := &conversation{ID: c.ID}
		asking.say(render("summarise", transcribe(c, int(limit)).String()))
		if summary, err = l.summary(ctx, asking); err == nil && summary == "" {
			return badWork("%s gave no summary of its long conversation", l.request.Model)
		}
	}
	if err != nil {
		return err
	}
	c.Messages, c.Measured = nil, measurement{}
	c.say(render("compacted", map[string]string{"Task": c.Task, "FollowUp": c.FollowUp, "Summary": summary}))
	l.save()
	return nil
}

// summary returns nothing if the model went on working instead.
func (l *loop) summary(ctx context.Context, asking *conversation) (string, error) {
	reply, err := l.ask(ctx, asking)
	switch {
	case err != nil:
		return "", err
	case reply.Stop == model.OutOfContext:
		return "", errTooLong
	case len(reply.Message.Calls) > 0:
		return "", nil
	}
	return strings.TrimSpace(reply.Message.Text), nil
}

// transcribe returns the start and the end of a conversation as plain text.
func transcribe(c *conversation, limit int) *proc.Capture {
	out := proc.NewCapture(limit/4, limit-limit/4)
	for _, m := range c.Messages {
		writeMessage(out, m)
	}
	return out
}

func writeMessage(out io.Writer, m model.Message) {
	for _, r := range m.Results {
		fmt.Fprintf(out, "[result]\n%s\n", r.Text)
	}
	if speaker := "user"; m.Text != "" {
		if m.FromModel {
			speaker = "you"
		}
		fmt.Fprintf(out, "[%s]\n%s\n", speaker, m.Text)
	}
	for _, call := range m.Calls {
		fmt.Fprintf(out, "[you called %s]\n%s\n", call.Name, call.Arguments)
	}
}
