package executor

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"harness.example/harness/internal/agent"
	"harness.example/harness/internal/journal"
	"harness.example/harness/internal/repo"
	"harness.example/harness/internal/tidy"
	"harness.example/harness/lang"
)

// A hearing keeps an evaluator's answers from the moment that each is given
// until the verdicts are recorded. If the run stops in between, the next
// hearing of the same files reads them instead of paying for them.
type hearing struct {
	lead  *task
	tasks []*task
	dir   string // "" when nothing may be recorded
	asked int
}

type keptAnswer struct {
	Version       int      `json:"version"`
	Answer        string   `json:"answer"`
	Commands      []string `json:"commands,omitempty"`
	HasTranscript bool     `json:"has_transcript,omitempty"`
}

func newHearing(tasks []*task, tree *repo.Tree) *hearing {
	h := &hearing{lead: tasks[0], tasks: tasks}
	if p := h.lead.planner; h.lead.command != "verify" {
		sum := sha256.New()
		for _, t := range tasks {
			fmt.Fprintf(sum, "%q %s\n", t.step.Name, p.VerdictKey(t.node, tree))
		}
		h.dir = filepath.Join(p.Snapshot.Repo.ProjectDir(h.lead.project.File), tidy.AnswersFolder, fmt.Sprintf("%x", sum.Sum(nil)[:16]))
	}
	return h
}

func (h *hearing) ask(ctx context.Context, checkout seat, env map[string]string, prompt string, schema json.RawMessage) (agent.Result, error) {
	c := h.lead.evaluatorCall(agent.Evaluator, stepsOf(h.tasks), checkout, env, prompt, schema)
	if h.dir == "" {
		return h.lead.call(ctx, c)
	}
	var kept keptAnswer
	path := filepath.Join(h.dir, fmt.Sprintf("%d.json", h.asked))
	if data, _ := os.ReadFile(path); json.Unmarshal(data, &kept) == nil && kept.Version == 1 {
		h.asked++
		return agent.Result{Answer: kept.Answer, Commands: kept.Commands, HasTranscript: kept.HasTranscript}, nil
	}
	c.keptIn = path
	result, err := h.lead.call(ctx, c)
	if err == nil && result.Failure == nil {
		h.asked++
	}
	return result, err
}

func (r *run) keepAnswer(path string, result agent.Result) {
	mask := journal.NewMasker(r.secrets)
	kept := keptAnswer{Version: 1, Answer: mask.Text(result.Answer), HasTranscript: result.HasTranscript}
	for _, command := range result.Commands {
		kept.Commands = append(kept.Commands, mask.Text(command))
	}
	data, _ := json.Marshal(kept)
	if dir := filepath.Dir(path); os.MkdirAll(dir, 0o777) == nil { // the answer in hand is good even if it cannot be kept
		renameio.WriteFile(path, data, 0o666, renameio.WithTempDir(dir))
	}
}

// close forgets the answers, so that one which decided nothing is asked for anew.
func (h *hearing) close() error { return os.RemoveAll(h.dir) }

func stepsOf(tasks []*task) []*lang.Step {
	steps := make([]*lang.Step, len(tasks))
	for i, t := range tasks {
		steps[i] = t.step
	}
	return steps
}
