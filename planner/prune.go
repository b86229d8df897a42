package planner

import "slices"

// Prune drops the records that no step has or could take over, and names them.
func (p *Planner) Prune() ([]string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	gone := []string{}
	for _, line := range p.records.removed {
		gone = append(gone, line.Step)
	}
	p.records.removed, p.records.changed = nil, p.records.changed || len(gone) > 0
	return slices.Compact(slices.Sorted(slices.Values(gone))), nil
}
