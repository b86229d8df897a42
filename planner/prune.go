package planner

import "slices"

// Prune drops the records that no step has or could take over, and names them.
// Those of steps that are switched off, or not known yet, stay.
func (p *Planner) Prune() ([]string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	gone := []string{}
	for _, line := range p.records.removed {
		gone = append(gone, line.Step)
	}
	for name := range p.records.resting {
		if !p.Graph.Project.HasBlock(blockOf(name)) {
			gone = append(gone, name)
			delete(p.records.resting, name)
		}
	}
	p.records.removed, p.records.changed = nil, p.records.changed || len(gone) > 0
	return slices.Compact(slices.Sorted(slices.Values(gone))), nil
}
