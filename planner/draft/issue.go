package draft

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"harness.example/harness/internal/proc"
)

// An Issue is a GitHub issue. Anyone may have written its text.
type Issue struct {
	Number           int
	Title, Body, URL string
	Labels           []struct{ Name string }
	Comments         []struct{ Body string }
}

// ReadIssue asks the user's own gh for an issue, by its number or address.
func ReadIssue(ctx context.Context, dir, which string) (*Issue, error) {
	if which = strings.TrimPrefix(which, "#"); !regexp.MustCompile(`^(https://\S+/issues/)?[0-9]+$`).MatchString(which) {
		return nil, fmt.Errorf("%q is not the number or the address of an issue", which)
	}
	if _, err := proc.LookPath("gh", dir, os.Environ()); err != nil {
		return nil, errors.New("issues are read through gh, GitHub's command line, which is not on PATH; install it, and run `gh auth login`")
	}
	var stdout bytes.Buffer
	stderr := proc.NewCapture(1024, 1024)
	exit, err := proc.Run(ctx, proc.Spec{
		Argv: []string{"gh", "issue", "view", which, "--json", "number,title,body,url,labels,comments"},
		Dir:  dir, Env: append(os.Environ(), "NO_COLOR=1", "CLICOLOR_FORCE=0", "GH_FORCE_TTY="), Stdout: &stdout, Stderr: stderr,
	})
	if err != nil {
		return nil, err
	} else if exit != 0 {
		return nil, fmt.Errorf("gh could not read issue %s: %s", which, strings.TrimSpace(stderr.String()))
	}
	issue := &Issue{}
	if err := json.Unmarshal(stdout.Bytes(), issue); err != nil || issue.Number == 0 {
		return nil, fmt.Errorf("gh did not print issue %s as JSON, but: %s", which, clip(oneLine(stdout.String()), 200))
	} else if len(issue.text()) > mostTextBytes {
		return nil, fmt.Errorf("issue %s is longer than %d KB with its comments; state the goal in your own words instead", which, mostTextBytes>>10)
	}
	return issue, nil
}

func (i *Issue) isBug() bool {
	return slices.ContainsFunc(i.Labels, func(label struct{ Name string }) bool {
		return regexp.MustCompile(`(?i)^(\w+[:/] ?)?bug$`).MatchString(label.Name)
	})
}

func (i *Issue) reference() string { return oneLine(fmt.Sprintf("issue #%d %s", i.Number, i.URL)) }

func (i *Issue) text() string {
	text := i.Title + "\n\n" + i.Body
	for _, c := range i.Comments {
		text += "\n\nA comment:\n" + c.Body
	}
	return text
}
