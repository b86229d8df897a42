package budget

import (
	"math"

	"harness.example/harness/lang"
)

// SetLimit replaces the run's budget. Calls that are running may grow into it.
func (l *Ledger) SetLimit(run lang.Budget) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.limit = limitOf(run)
}

// Limit is the run's money and tokens as they now stand.
func (l *Ledger) Limit() (run lang.Budget) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !math.IsInf(l.limit[0], 1) {
		run.USD = new(l.limit[0])
	}
	if !math.IsInf(l.limit[1], 1) {
		run.Tokens = int64(l.limit[1])
	}
	return run
}
