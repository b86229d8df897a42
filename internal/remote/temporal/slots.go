package temporal

import (
	"context"
	"sync"

	sdk "go.temporal.io/sdk/worker"
)

// slots are shared by all of a worker's queues. A poll cannot hold one, or an
// idle queue would starve the others for a minute at a time. So every queue
// polls while any slot is free, and an order that then finds none is declined.
type slots struct {
	size int

	mu      sync.Mutex
	taken   int
	changed chan struct{} // closed, and replaced, when a slot or a permit comes back
}

func (s *slots) announce() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// A gate lets one queue poll.
type gate struct {
	*slots
	permits int // its polls, and the orders that they brought
	running int
}

func (g *gate) take() (release func(), ok bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.taken == g.size {
		return nil, false
	}
	g.taken++
	g.running++
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.taken--
		g.running--
		g.announce()
	}, true
}

func (g *gate) try() (*sdk.SlotPermit, <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.permits+g.taken-g.running >= g.size {
		return nil, g.changed
	}
	g.permits++
	return &sdk.SlotPermit{}, nil
}

func (g *gate) ReserveSlot(ctx context.Context, _ sdk.SlotReservationInfo) (*sdk.SlotPermit, error) {
	for {
		permit, changed := g.try()
		if permit != nil {
			return permit, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (g *gate) TryReserveSlot(sdk.SlotReservationInfo) *sdk.SlotPermit {
	permit, _ := g.try()
	return permit
}

func (g *gate) MarkSlotUsed(sdk.SlotMarkUsedInfo) {}

func (g *gate) ReleaseSlot(sdk.SlotReleaseInfo) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.permits--
	g.announce()
}

func (g *gate) MaxSlots() int { return g.size }

// A tuner gives the SDK a gate for activities, and its own defaults for the rest.
type tuner struct {
	sdk.WorkerTuner
	gate *gate
}

func (t tuner) GetActivityTaskSlotSupplier() sdk.SlotSupplier { return t.gate }
