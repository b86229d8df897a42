package gemini

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"harness.example/harness/internal/agent"
	"harness.example/harness/internal/agent/driver"
)

// Gemini CLI has no flags for most settings, and takes a file of overrides only
// if root owns it. So each call gets a home with a changed copy of the user's
// settings, and links to the rest of their folder.

func userFolder(env driver.Env) string {
	if home := env.Folder("GEMINI_CLI_HOME", ""); home != "" {
		return filepath.Join(home, ".gemini")
	}
	return ""
}

func userSettings(env driver.Env) (driver.Settings, error) {
	path := filepath.Join(userFolder(env), "settings.json")
	text, err := os.ReadFile(path)
	if userFolder(env) == "" || errors.Is(err, fs.ErrNotExist) {
		return driver.Settings{}, nil
	}
	if err != nil {
		return driver.Settings{}, err
	}
	settings, err := driver.ParseSettings(text)
	if err != nil {
		return driver.Settings{}, fmt.Errorf("%s: %w", path, err)
	}
	return settings, nil
}

func configure(settings driver.Settings, req agent.Request, env driver.Env) error {
	a := req.Agent
	if login := loginOf(a, settings, env); login != "" {
		settings.In("security", "auth")["selectedType"] = login
	}
	// Without it, the checkout's hooks and servers would be loaded.
	settings.In("security", "folderTrust")["enabled"] = true
	// The project's .env holds the project's keys, not the agent's.
	settings.In("advanced")["ignoreLocalEnv"] = true
	if !driver.ObeysProject(req) {
		settings.In("skills")["enabled"] = false
	}
	if a.MaxTurns > 0 {
		settings.In("model")["maxSessionTurns"] = a.MaxTurns
	}
	for _, server := range a.MCP {
		settings.In("mcpServers")[server.Name] = driver.StdioServerOf(server)
	}
	if a.Effort == "" {
		return nil
	}
	budget, known := map[string]int{"low": 1024, "medium": 8192, "high": 24576}[a.Effort]
	if !known || a.Model == "" {
		return errors.New(`for gemini, effort is "low", "medium" or "high", and needs a model`)
	}
	thinking := map[string]any{"thinkingLevel": strings.ToUpper(a.Effort)}
	if strings.HasPrefix(a.Model, "gemini-2") {
		thinking = map[string]any{"thinkingBudget": budget}
	}
	override := driver.Settings{}
	override.In("match")["model"] = a.Model
	override.In("modelConfig", "generateContentConfig")["thinkingConfig"] = thinking
	settings.In("modelConfigs").Append("customOverrides", override)
	return nil
}

func furnish(home string, settings driver.Settings, env driver.Env) error {
	folder := filepath.Join(home, ".gemini")
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	entries, _ := os.ReadDir(userFolder(env)) // there is none before the first log-in
	own := []string{"settings.json", "trustedFolders.json", "projects.json", "tmp", "history"}
	for _, entry := range entries {
		if name := entry.Name(); !slices.Contains(own, name) {
			if err := os.Symlink(filepath.Join(userFolder(env), name), filepath.Join(folder, name)); err != nil {
				return err
			}
		}
	}
	// Users keep their key in this file, which is read from an untrusted folder only as ~/.env.
	if err := os.Symlink(filepath.Join(folder, ".env"), filepath.Join(home, ".env")); err != nil {
		return err
	}
	text, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, "settings.json"), text, 0o600)
}
