package remote

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"harness.example/harness/internal/release"
	"harness.example/harness/internal/remote/order"
)

const rollEvery = 2 * time.Second

// An UnavailableError says that the server, or any worker for a call, has been
// missing for a whole lease. A later apply can go on from there.
type UnavailableError struct{ Message string }

func (e *UnavailableError) Error() string { return e.Message }

// A roll knows whether the server answers, and which workers it has.
type roll struct {
	dispatcher *dispatcher
	address    string
	lease      time.Duration
	warn       func(string)

	mu        sync.Mutex
	workers   []order.Worker
	fault     error
	changed   time.Time            // when the server last went away, or came back
	unstaffed map[string]time.Time // since when no worker has had these labels
}

func (r *roll) take(ctx context.Context) error {
	var workers []order.Worker
	err := r.dispatcher.call(ctx, "Workers", true, &workers)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if (err == nil) != (r.fault == nil) {
		r.changed = time.Now()
		clear(r.unstaffed)
	}
	if r.fault = nil; err != nil {
		r.fault = fmt.Errorf("cannot reach the Temporal server at %s: %w", r.address, err)
	} else {
		r.workers = workers
	}
	return r.fault
}

func (r *roll) watch(ctx context.Context) {
	for wasDown := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rollEvery):
		}
		err := r.take(ctx)
		if ctx.Err() == nil && err != nil && !wasDown {
			r.warn(fmt.Sprintf("Waiting up to %s, since we %v", r.lease, err))
		}
		wasDown = err != nil
	}
}

// reachable returns since when the server has answered, which is now if it does
// not, or an error once it has been away for a lease.
func (r *roll) reachable() (since time.Time, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.fault == nil:
		return r.changed, nil
	case time.Since(r.changed) > r.lease:
		return time.Now(), &UnavailableError{r.fault.Error()}
	}
	return time.Now(), nil
}

// staffed says why no worker can take a call, or "" if one can. That is an
// error once it has been so for a lease, whichever call first noticed.
func (r *roll) staffed(labels []string) (why string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := strings.Join(labels, ", ")
	able := slices.DeleteFunc(slices.Clone(r.workers), func(w order.Worker) bool { return !order.Covers(w.Labels, labels) })
	if r.fault != nil || slices.ContainsFunc(able, isOurs) {
		delete(r.unstaffed, key)
		return "", nil
	}
	start := "harness-remote worker --remote " + r.address
	switch {
	case len(able) > 0:
		why = fmt.Sprintf("worker %s is version %s, and this harness is %s; a worker must be of the same version", able[0].Name, able[0].Version, release.Version())
	case len(labels) > 0:
		why = fmt.Sprintf("no worker at %s has the labels [%s]; start one with `%s --label %s`", r.address, key, start, strings.Join(labels, ","))
	default:
		why = fmt.Sprintf("no worker is connected to %s; start one with `%s`", r.address, start)
	}
	if r.unstaffed[key].IsZero() {
		r.unstaffed[key] = time.Now()
	}
	if time.Since(r.unstaffed[key]) > r.lease {
		return why, &UnavailableError{why}
	}
	return why, nil
}

func isOurs(w order.Worker) bool { return w.Version == release.Version() }

func (r *roll) describe() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var workers, slots int
	for _, w := range r.workers {
		if isOurs(w) {
			workers, slots = workers+1, slots+w.Slots
		}
	}
	text := fmt.Sprintf("Calls go to the workers at %s: %d connected, with %d slots in all.", r.address, workers, slots)
	if slots == 1 {
		text = fmt.Sprintf("Calls go to the workers at %s: 1 connected, with 1 slot.", r.address)
	}
	if others := len(r.workers) - workers; others > 0 {
		text += fmt.Sprintf(" %d of another version will not be used.", others)
	}
	return text
}
