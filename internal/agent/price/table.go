package price

import "harness.example/harness/lang"

// listed holds the standard rates of 25 December 2026, without the surcharges for
// long contexts and fast modes. They come from Anthropic's pricing page, the
// models.dev catalogue, and for gpt-6.2-astra and gpt-6.3-astra, LiteLLM's and
// LaoZhang's release notes. Where writing to the cache costs nothing extra, it is
// priced as input.
func listed(model string) (lang.Price, bool) {
	rates := func(input, output, cacheRead, cacheWrite float64) (lang.Price, bool) {
		return lang.Price{Input: input, Output: output, CacheRead: cacheRead, CacheWrite: cacheWrite}, true
	}
	switch model {
	case "claude-fable-5-1":
		return rates(10, 50, 0.25, 12.5)
	case "claude-fable-5":
		return rates(10, 50, 1, 12.5)
	case "claude-opus-5-5":
		return rates(4, 20, 0.2, 5)
	case "claude-opus-5", "claude-opus-4-8", "claude-opus-4-7", "claude-opus-4-6", "claude-opus-4-5":
		return rates(5, 25, 0.5, 6.25)
	case "claude-opus-4-1":
		return rates(15, 75, 1.5, 18.75)
	case "claude-sonnet-5-5":
		return rates(2, 10, 0.1, 2.5)
	case "claude-sonnet-5":
		return rates(2, 10, 0.2, 2.5)
	case "claude-sonnet-4-6", "claude-sonnet-4-5", "claude-sonnet-4":
		return rates(3, 15, 0.3, 3.75)
	case "claude-haiku-5-5":
		return rates(0.1, 0.5, 0.01, 0.125)
	case "claude-haiku-4-5":
		return rates(1, 5, 0.1, 1.25)

	case "gpt-6.3-astra", "gpt-6.2-astra":
		return rates(8, 40, 0.4, 10)
	case "gpt-6-astra":
		return rates(10, 50, 1, 12.5)
	case "gpt-6.1-sol":
		return rates(2, 10, 0.1, 2.5)
	case "gpt-6.1-terra":
		return rates(1, 5, 0.05, 1.25)
	case "gpt-6-sol":
		return rates(2, 10, 0.2, 2.5)
	case "gpt-6-luna":
		return rates(0.1, 0.5, 0.01, 0.125)
	case "gpt-5.6", "gpt-5.6-sol":
		return rates(4, 20, 0.4, 5)
	case "gpt-5.6-terra":
		return rates(2, 12, 0.2, 2.5)
	case "gpt-5.6-luna":
		return rates(0.2, 1.2, 0.02, 0.25)
	case "gpt-5.5":
		return rates(5, 30, 0.5, 5)
	case "gpt-5.4":
		return rates(2.5, 15, 0.25, 2.5)
	case "gpt-5.4-mini":
		return rates(0.75, 4.5, 0.075, 0.75)
	case "gpt-5.4-nano":
		return rates(0.2, 1.25, 0.02, 0.2)
	case "gpt-5.3-codex", "gpt-5.2":
		return rates(1.75, 14, 0.175, 1.75)
	case "gpt-5.1", "gpt-5":
		return rates(1.25, 10, 0.125, 1.25)
	case "gpt-5-mini":
		return rates(0.25, 2, 0.025, 0.25)
	case "gpt-5-nano":
		return rates(0.05, 0.4, 0.005, 0.05)
	case "gpt-4.1", "o3":
		return rates(2, 8, 0.5, 2)
	case "gpt-4.1-mini":
		return rates(0.4, 1.6, 0.1, 0.4)

	case "gemini-4-argon":
		return rates(2, 10, 0.1, 2)
	case "gemini-3.8-flash", "gemini-3.7-flash", "gemini-3.6-flash":
		return rates(0.75, 3.75, 0.075, 0.75)
	case "gemini-3.5-flash":
		return rates(1.5, 9, 0.15, 1.5)
	case "gemini-3.5-flash-lite", "gemini-2.5-flash":
		return rates(0.3, 2.5, 0.03, 0.3)
	case "gemini-3.1-pro-preview", "gemini-3.1-pro-preview-customtools":
		return rates(2, 12, 0.2, 2)
	case "gemini-3.1-flash-lite":
		return rates(0.25, 1.5, 0.025, 0.25)
	case "gemini-3-flash-preview":
		return rates(0.5, 3, 0.05, 0.5)
	case "gemini-2.5-pro":
		return rates(1.25, 10, 0.125, 1.25)
	case "gemini-2.5-flash-lite":
		return rates(0.1, 0.4, 0.01, 0.1)
	}
	return lang.Price{}, false
}
