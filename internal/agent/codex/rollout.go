package codex

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"

	"harness.example/harness/internal/agent"
	"harness.example/harness/internal/agent/driver"
)

// tokens are the whole conversation's, and Input includes the cache's.
type tokens struct {
	Input      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cached_input_tokens"`
	CacheWrite int64 `json:"cache_write_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

func (t tokens) since(base tokens) agent.Usage {
	u := agent.Usage{CacheRead: max(t.CacheRead-base.CacheRead, 0), CacheWrite: max(t.CacheWrite-base.CacheWrite, 0), Output: max(t.Output-base.Output, 0)}
	u.Input = max(t.Input-base.Input-u.CacheRead-u.CacheWrite, 0)
	return u
}

// A rollout follows Codex's file of a conversation, which alone has the model's
// name, and the usage of a call that is running or has failed.
type rollout struct {
	home  string
	tail  driver.Tail
	model string
	total tokens
	grew  func() // after each reply of the model
}

// poll says whether the file has grown.
func (r *rollout) poll(thread string) bool {
	if r.tail.Path == "" {
		found, _ := fs.Glob(os.DirFS(filepath.Join(r.home, "sessions")), "*/*/*/rollout-*"+thread+".jsonl")
		if len(found) == 0 {
			return false
		}
		r.tail.Path, r.tail.Each = filepath.Join(r.home, "sessions", found[0]), r.read
	}
	return r.tail.Poll()
}

func (r *rollout) read(line []byte) {
	var record struct {
		Type    string `json:"type"`
		Payload struct {
			Type  string `json:"type"`
			Model string `json:"model"`
			Info  *struct {
				Total tokens `json:"total_token_usage"`
			} `json:"info"`
		} `json:"payload"`
	}
	json.Unmarshal(line, &record) // other records are no concern of ours
	switch p := record.Payload; {
	case record.Type == "turn_context" && p.Model != "":
		r.model = p.Model
	case p.Type == "token_count" && p.Info != nil && p.Info.Total != r.total:
		r.total = p.Info.Total
		if r.grew != nil {
			r.grew()
		}
	}
}
