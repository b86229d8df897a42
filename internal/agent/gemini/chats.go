package gemini

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"harness.example/harness/internal/agent"
	"harness.example/harness/internal/agent/driver"
)

// chats follows the files in which Gemini CLI records a call's conversations,
// its subagents' too. Only they have the usage of a call that is still running.
type chats struct {
	folder  string
	tails   map[string]*driver.Tail
	counted map[string]bool // a reply is written again whenever it changes
	reply   func(model string, u agent.Usage)
}

type record struct {
	ID     string `json:"id"`
	Model  string `json:"model"`
	Tokens *struct {
		Input, Cached, Total int64
	} `json:"tokens"`
}

// usageOf takes an input that includes the cache's, and a total that alone includes thinking.
func usageOf(input, cached, total int64) agent.Usage {
	return agent.Usage{Input: max(input-cached, 0), CacheRead: cached, Output: max(total-input, 0)}
}

// poll says whether any file has grown.
func (c *chats) poll() (grown bool) {
	paths, _ := doublestar.Glob(os.DirFS(c.folder), "*/chats/**/*.jsonl")
	for _, path := range paths {
		if c.tails[path] == nil {
			c.tails[path] = &driver.Tail{Path: filepath.Join(c.folder, path), Lines: driver.Lines{Each: c.read}}
		}
		grown = c.tails[path].Poll() || grown
	}
	return grown
}

func (c *chats) read(line []byte) {
	var r record
	if json.Unmarshal(line, &r) == nil && r.Tokens != nil && !c.counted[r.ID] {
		c.counted[r.ID] = true
		c.reply(r.Model, usageOf(r.Tokens.Input, r.Tokens.Cached, r.Tokens.Total))
	}
}

// discount leaves out the replies of an earlier call, which a resumed one copies.
func (c *chats) discount(saved string) {
	earlier := chats{counted: c.counted, reply: func(string, agent.Usage) {}}
	(&driver.Tail{Path: saved, Lines: driver.Lines{Each: earlier.read}}).Poll()
}

// savedChat is where a conversation waits to be resumed, in any checkout.
func savedChat(env driver.Env, id string) string {
	if env.StateDir("gemini") == "" {
		return ""
	}
	return filepath.Join(env.StateDir("gemini"), filepath.Base(id)+".jsonl")
}

func (c *chats) save(id, to string) error {
	paths, _ := doublestar.Glob(os.DirFS(c.folder), "*/chats/session-*-"+id[:min(8, len(id))]+".jsonl")
	if len(paths) == 0 || to == "" {
		return errors.New("the conversation was not recorded")
	}
	data, err := os.ReadFile(filepath.Join(c.folder, paths[0]))
	if err != nil {
		return err
	}
	// When interrupted, Gemini CLI takes back the whole call, though its work stays.
	lines := slices.DeleteFunc(slices.Collect(bytes.Lines(data)), func(line []byte) bool {
		return bytes.HasPrefix(line, []byte(`{"$rewindTo"`))
	})
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	removeOld(filepath.Dir(to))
	return os.WriteFile(to, bytes.Join(lines, nil), 0o600)
}

func removeOld(folder string) {
	const keep = 7 * 24 * time.Hour
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keep {
			os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
}
