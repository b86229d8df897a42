package lang

import "slices"

// Owned is the step's writes, less what it shares. Shares that have exclusions
// cannot be taken away by a glob, so what they cover of its writes stays owned.
func (s *Step) Owned() []string { return without(s.Writes, s.Shares) }

// without returns patterns that also exclude each list that has no exclusions.
func without(patterns []string, lists ...[]string) []string {
	patterns = slices.Clip(patterns)
	for _, list := range lists {
		if !slices.ContainsFunc(list, func(p string) bool { return !includes(p) }) {
			for _, pattern := range list {
				patterns = append(patterns, "!"+pattern)
			}
		}
	}
	return patterns
}

// shares leaves out those of defaults for a step that changes no file.
func (v view) shares(s *Step) []string {
	if s.Kind != Gate || len(s.Writes) > 0 || v.result("writes").bad {
		return get[[]string](v, "shares")
	}
	if v.own("shares") && !v.block.damaged {
		v.errorf(v.at("shares"), "Invalid `shares`", "A gate without `writes` changes nothing. To have it verified again when these files change, put them in `watch`.")
	}
	return nil
}
