package budget

import (
	"context"
	"errors"
	"testing"

	"harness.example/harness/internal/agent"
	"harness.example/harness/lang"
)

func dollars(usd float64) agent.Usage { return agent.Usage{USD: usd} }

func claimOf(name string, usd float64) Claim {
	step := &lang.Step{Name: name}
	if usd > 0 {
		step.Budget.USD = &usd
	}
	return Claim{Steps: []*lang.Step{step}}
}

// now reserves without waiting: context.Canceled means that it would have.
func now(l *Ledger, claim Claim) (*Reservation, error) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return l.Reserve(ctx, claim)
}

func TestAStepWaitsForWhatOthersHold(t *testing.T) {
	l := NewLedger(lang.Budget{USD: new(10.0)}, 4)
	first, _ := now(l, claimOf("a", 6))
	if _, err := now(l, claimOf("b", 6)); !errors.Is(err, context.Canceled) {
		t.Fatalf("a second $6 of $10: %v", err)
	}
	first.Close(dollars(6))
	second, err := now(l, claimOf("b", 6))
	if err != nil || !second.Report(dollars(4)) {
		t.Fatalf("alone, it should get the $4 that are left: %v", err)
	}
	if second.Report(dollars(4.5)) || second.Refusal() != ErrRun {
		t.Fatalf("past the run's budget: %v", second.Refusal())
	}
	second.Close(dollars(4.5))
	if _, err := now(l, claimOf("c", 0)); err != ErrRun {
		t.Fatalf("with nothing left: %v", err)
	}
}

func TestAShareGrowsOnlyIntoUnreservedMoney(t *testing.T) {
	l := NewLedger(lang.Budget{USD: new(8.0)}, 4)
	a, _ := now(l, claimOf("a", 0))
	b, _ := now(l, claimOf("b", 0))
	if !a.Report(dollars(6)) || !b.Report(dollars(2)) {
		t.Fatal("$6 and $2 fit in $8")
	}
	if a.Grow(dollars(7)) || a.Refusal() != nil {
		t.Fatalf("only b's reservation is in the way: %v", a.Refusal())
	}
	b.Close(dollars(1))
	if !a.Grow(dollars(7)) {
		t.Fatal("b gave a dollar back")
	}
}

func TestAStepsBudgetCoversAllItsCalls(t *testing.T) {
	l := NewLedger(lang.Budget{}, 1)
	l.Charge("a", dollars(0.7))
	r, _ := now(l, claimOf("a", 1))
	if !r.Report(dollars(0.3)) || r.Report(dollars(0.31)) || r.Refusal() != ErrStep {
		t.Fatalf("refusal: %v", r.Refusal())
	}
	r.Close(dollars(0.3))
	if _, err := now(l, claimOf("a", 1)); err != ErrStep {
		t.Fatalf("with nothing left: %v", err)
	}
}

func TestSpendingIdlesNoSlot(t *testing.T) {
	l := NewLedger(lang.Budget{USD: new(50.0)}, 8)
	var running []*Reservation
	for i := range 40 {
		if i >= 8 {
			running[i-8].Close(dollars(0.5))
		}
		r, err := now(l, claimOf("s", 0))
		if err != nil {
			t.Fatalf("call %d: %v", i+1, err)
		}
		running = append(running, r)
	}
}
