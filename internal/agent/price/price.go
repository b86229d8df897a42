// Package price turns tokens into dollars, for the programs that report no cost.
package price

import (
	"strings"
	"time"

	"harness.example/harness/internal/agent"
	"harness.example/harness/lang"
)

// Of returns a model's list price. The name may carry a provider before a
// slash, a context size in brackets, or a release date.
func Of(model string) (lang.Price, bool) {
	name := model[strings.LastIndex(model, "/")+1:]
	name, _, _ = strings.Cut(name, "[")
	for _, layout := range []string{"-20060102", "-2006-01-02"} {
		if cut := len(name) - len(layout); cut > 0 {
			if _, err := time.Parse(layout, name[cut:]); err == nil {
				name = name[:cut]
			}
		}
	}
	return listed(name)
}

// For returns the agent's own price, or else the model's list price.
func For(a *lang.Agent, model string) (lang.Price, bool) {
	if a.Price != nil {
		return *a.Price, true
	}
	return Of(model)
}

// estimate returns u with the cost of its tokens at price p.
func estimate(u agent.Usage, p lang.Price) agent.Usage {
	u.Basis = agent.Estimated
	u.USD = (float64(u.Input)*p.Input + float64(u.Output)*p.Output +
		float64(u.CacheRead)*p.CacheRead + float64(u.CacheWrite)*p.CacheWrite) / 1e6
	return u
}

// Tokens prices u by For, or marks its cost as unknown.
func Tokens(u agent.Usage, a *lang.Agent, model string) agent.Usage {
	if p, ok := For(a, model); ok {
		return estimate(u, p)
	}
	u.USD, u.Basis = 0, agent.Unknown
	return u
}
