package planner

import (
	"slices"

	"harness.example/harness/internal/dag"
	"harness.example/harness/internal/glob"
	"harness.example/harness/internal/keys"
	"harness.example/harness/internal/repo"
	"harness.example/harness/lang"
)

// indexes are built only when there is work.
type indexes struct {
	writes      dag.Index
	guarded     dag.Index
	setupInputs glob.Set
	anyChecks   bool
	owners      map[string]bool // each step's globs and words
}

func (p *Planner) index() *indexes {
	if p.indexes == nil {
		p.indexes = &indexes{
			writes:      p.Graph.NewIndex(func(n *dag.Node) []glob.Set { return []glob.Set{n.Writes, n.Shares} }),
			guarded:     p.Graph.NewIndex((*dag.Node).Guarded),
			setupInputs: glob.New(p.Graph.Project.Workspace.Inputs),
			owners:      map[string]bool{},
		}
		for _, n := range p.Graph.Nodes {
			p.indexes.owners[keys.WritesGlobs(n.Step)+keys.Words(n.Step)] = true
			p.indexes.anyChecks = p.indexes.anyChecks || len(n.Step.Checks) > 0
		}
	}
	return p.indexes
}

// Owners returns the steps whose writes or shares hold any of the paths.
func (p *Planner) Owners(paths []string) []*dag.Node {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.index().writes.Matching(paths)
}

// Guards returns the steps that a change by n must not break: those whose proof
// it moves, less those downstream of n, which are verified after it, and those
// that are due to be built anyway.
func (p *Planner) Guards(n *dag.Node, changed []string, candidate *repo.Tree) []*lang.Step {
	p.mu.Lock()
	defer p.mu.Unlock()
	index := p.index()
	if !index.anyChecks {
		return nil
	}
	owners := slices.DeleteFunc(index.writes.Matching(changed), func(m *dag.Node) bool { return m == n })
	moved := slices.Concat(owners, dag.Downstream(owners...), index.guarded.Matching(changed))
	if slices.ContainsFunc(changed, index.setupInputs.Match) {
		moved = p.Graph.Nodes
	}
	if len(moved) == 0 {
		return nil
	}
	done := map[*dag.Node]bool{n: true}
	for _, below := range dag.Downstream(n) {
		done[below] = true
	}
	var guards []*lang.Step
	for _, m := range moved {
		if !done[m] && !m.Step.Once && len(m.Step.Checks) > 0 &&
			(m.Step.Kind == lang.Gate || p.isBuilt(m, candidate, p.keyer.Intent(m, candidate).Digest)) {
			guards = append(guards, m.Step.WithResult(p.recordedResult(m, candidate)))
		}
		done[m] = true
	}
	return guards
}
