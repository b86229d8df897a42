package executor

import (
	"slices"

	"harness.example/harness/internal/landings"
	"harness.example/harness/planner"
)

// An earlierOrder is how steps landed in a run that did not deliver them. Work
// may rest on whatever had landed when it began, needed or not, such as an edit
// to a shared file. Replayed ahead of that, it would fail and be paid for again.
type earlierOrder struct {
	steps []string       // as they landed
	after map[string]int // how many of those a step's work began on
}

// readEarlierOrder looks past a few runs, such as those that replayed a part.
func (r *run) readEarlierOrder(plan *planner.Result) {
	if !slices.ContainsFunc(plan.Steps, func(s planner.StepPlan) bool { return s.Replay }) {
		return
	}
	left := 5
	for run, err := range landings.Newest(r.planner.Snapshot.Repo.RunsDir(r.project.File)) {
		if left--; err != nil || left < 0 {
			return // any order is safe
		}
		order := earlierOrder{after: map[string]int{}}
		for _, l := range run.Landings {
			order.steps = append(order.steps, l.Step)
			if _, seen := order.after[l.Step]; !seen && !l.Delivered {
				order.after[l.Step] = l.After
			}
		}
		if len(order.after) > 0 {
			r.earlierOrder = order
			return
		}
	}
}

// isEarly reports whether a step should wait for those that its work began on.
// It does only while another can go on, since one of them may never run.
func (d *round) isEarly(w *waitingStep) bool {
	order := d.earlierOrder
	for ; d.replayed < len(order.steps); d.replayed++ {
		if state := d.states[order.steps[d.replayed]]; state != nil && state.outcome == "" && state.passedAs == "" {
			break
		}
	}
	after := order.after[w.node.Step.Name]
	goesFirst := func(other *waitingStep) bool { return order.after[other.node.Step.Name] < after }
	return d.replayed < after && (len(d.running) > 0 || slices.ContainsFunc(d.ready, goesFirst))
}
