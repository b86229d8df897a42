package lang

import "fmt"

// Judged returns what only an evaluator can decide: the criteria without a
// command, then the constraints, named constraint-1 and onwards.
func (s *Step) Judged() []Criterion {
	var judged []Criterion
	for _, c := range s.Contract.Criteria {
		if c.Run == "" {
			judged = append(judged, c)
		}
	}
	for i, rule := range s.Contract.Constraints {
		judged = append(judged, Criterion{Name: fmt.Sprintf("constraint-%d", i+1), Expect: rule, Range: s.Range})
	}
	return judged
}

// NeedsVerdict reports whether an evaluator has a say in the step.
func (s *Step) NeedsVerdict() bool {
	return s.Rubric != nil || len(s.Judged()) > 0
}
