package executor

import (
	"context"
	"errors"
	"reflect"
	"slices"

	"harness.example/harness/internal/dag"
	"harness.example/harness/internal/journal"
	"harness.example/harness/internal/repo"
	"harness.example/harness/planner"
)

// Builds are bounded for each step. This bounds rounds that build nothing, such
// as a fileset that grows with every step that it makes.
const mostRounds = 100

var errFailFast = errors.New("another step failed")

// settle plans and runs again until nothing is left.
func (r *run) settle(ctx context.Context) error {
	stopLanding := r.line.serve(ctx)
	defer stopLanding()
	if err := r.line.deliverLock(ctx); err != nil {
		return err
	}
	named, _, err := r.planner.Select(r.options.Steps)
	if err != nil {
		return err
	}
	for n := range named {
		r.state(n.Step.Name).force = r.options.Force
	}
	loadedFrom := r.line.tip()
	for range mostRounds {
		round, err := r.schedule(ctx, r.selection())
		if errors.Is(err, errFailFast) {
			return nil
		} else if err != nil {
			return err
		}
		if len(round.unrefined) > 0 {
			if err := r.refine(ctx, round.unrefined); err != nil {
				return err
			}
			continue
		}
		reloaded, err := r.reload(loadedFrom)
		if err != nil {
			return err
		}
		if loadedFrom = r.line.tip(); round.worked || reloaded {
			continue
		}
		if len(round.unjudged) == 0 {
			return nil
		}
		if err := r.judgeStale(ctx, round.unjudged); err != nil {
			return err
		}
	}
	return errors.New("the run does not settle: its steps keep making more work")
}

// selection is the steps that were asked for, those whose files the run has
// changed, and all that they need.
func (r *run) selection() []*dag.Node {
	var nodes, joined []*dag.Node
	for _, n := range r.planner.Graph.Nodes {
		if r.states[n.Step.Name] != nil {
			nodes = append(nodes, n)
		} else if len(r.options.Steps) == 0 || r.line.hasChangedFilesOf(n.Step.Name) || r.isNamedBlock(n) {
			joined = append(joined, n)
		}
	}
	joined = append(joined, dag.Upstream(slices.Concat(nodes, joined)...)...)
	var plans []planner.StepPlan
	for _, n := range joined {
		if r.states[n.Step.Name] == nil {
			r.state(n.Step.Name)
			nodes, plans = append(nodes, n), append(plans, planner.StepPlan{Name: n.Step.Name, Action: planner.Maybe})
		}
	}
	if len(plans) > 0 {
		r.emit(Event{Type: journal.StepsAdded, Start: &journal.Start{Steps: r.describe(plans)}})
		slices.SortFunc(nodes, func(a, b *dag.Node) int { return a.Index - b.Index })
	}
	return nodes
}

func (r *run) isNamedBlock(n *dag.Node) bool { return slices.Contains(r.options.Steps, n.Step.Block) }

// reload loads the project again if what its filesets see may have changed,
// since the next plan will. Its sources are protected, so nothing else can have.
func (r *run) reload(loadedFrom *repo.Tree) (changed bool, err error) {
	tip := r.line.tip()
	if len(r.project.Filesets) == 0 || tip == loadedFrom {
		return false, nil
	}
	project, err := r.project.Reload(r.planner.Store.FS(tip, r.project.Dir), func() ([]string, error) { return tip.Paths(), nil })
	if err != nil || reflect.DeepEqual(project.Steps, r.project.Steps) {
		return false, err
	}
	r.project = project
	r.planner.Replace(project, tip)
	r.order = slices.DeleteFunc(r.order, func(name string) bool { return project.Step(name) == nil && r.states[name].outcome == "" })
	return true, nil
}
