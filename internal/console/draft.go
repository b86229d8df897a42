package console

import "harness.example/harness/internal/journal"

// Amendment prints why a reviewer found a criterion at fault, and what it proposes.
func (p *Printer) Amendment(step string, a journal.Amendment) {
	p.Line("A reviewer found criterion %s of %s at fault:", Span{Bold, a.Criterion}, Span{Bold, step})
	p.Block("  ", a.Reason)
	p.Line("It proposes:")
	if a.Expect != a.OldExpect {
		p.Block("  ", a.Expect)
	}
	if a.Run != a.OldRun {
		p.Block("  $ ", a.Run)
	}
	p.Line("")
}
