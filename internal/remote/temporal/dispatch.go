package temporal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/rpc"
	"sync"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/temporal"
	sdk "go.temporal.io/sdk/worker"

	"harness.example/harness/internal/release"
	"harness.example/harness/internal/remote/order"
)

// Temporal wants a bound on every activity. Budgets and leases are the real ones.
const longestOrder = 30 * 24 * time.Hour

// A Dispatcher is apply's hands on Temporal. Its methods are called by net/rpc.
type Dispatcher struct {
	ctx        context.Context
	server     *Server
	deliveries chan order.Delivery

	mu       sync.Mutex
	numbered int
	answers  map[int]chan order.Answer
	jobs     map[string]*job
}

// A job is the dispatcher's side of one order.
type job struct {
	ctx       context.Context // ends when apply forgets it
	forget    context.CancelFunc
	cancelled bool
}

// Dispatch serves apply until it hangs up.
func Dispatch(ctx context.Context, in io.Reader, out io.WriteCloser) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	d := &Dispatcher{ctx: ctx, deliveries: make(chan order.Delivery), answers: map[int]chan order.Answer{}, jobs: map[string]*job{}}
	server := rpc.NewServer()
	if err := server.Register(d); err != nil {
		return err
	}
	server.ServeConn(struct {
		io.Reader
		io.WriteCloser
	}{hangUp{in, cancel}, out})
	return nil
}

// hangUp ends the calls that are waiting, for which ServeConn would wait.
type hangUp struct {
	io.Reader
	cancel func()
}

func (h hangUp) Read(data []byte) (int, error) {
	n, err := h.Reader.Read(data)
	if err != nil {
		h.cancel()
	}
	return n, err
}

// Version comes first, and is the one call that every version has alike.
func (d *Dispatcher) Version(_ bool, version *string) error {
	*version = release.Version()
	return nil
}

// Connect reaches the server.
func (d *Dispatcher) Connect(address string, _ *bool) (err error) {
	d.server, err = Connect(d.ctx, address, slog.New(slog.DiscardHandler))
	return err
}

// Listen begins to take a session's reports, for Next.
func (d *Dispatcher) Listen(session string, _ *bool) error {
	poller := sdk.New(d.server.client, reportQueue(session), sdk.Options{DisableWorkflowWorker: true, MaxConcurrentActivityTaskPollers: 4})
	poller.RegisterActivityWithOptions(d.deliver, activity.RegisterOptions{Name: reportActivity})
	return poller.Start()
}

func (d *Dispatcher) deliver(ctx context.Context, id string, sealed []byte) (order.Answer, error) {
	answer := make(chan order.Answer, 1)
	d.mu.Lock()
	d.numbered++
	number := d.numbered
	d.answers[number] = answer
	d.mu.Unlock()
	defer func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.answers, number)
	}()
	for deliveries := d.deliveries; ; deliveries = nil {
		select {
		case deliveries <- order.Delivery{Number: number, ID: id, Sealed: sealed}:
		case a := <-answer:
			return a, nil
		case <-ctx.Done():
			return order.Answer{}, ctx.Err()
		}
	}
}

// Next waits for a report.
func (d *Dispatcher) Next(_ bool, delivery *order.Delivery) error {
	select {
	case *delivery = <-d.deliveries:
		return nil
	case <-d.ctx.Done():
		return d.ctx.Err()
	}
}

// Answer answers a report, unless that has taken so long that it comes again.
func (d *Dispatcher) Answer(receipt order.Receipt, _ *bool) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if answer := d.answers[receipt.Number]; answer != nil {
		answer <- receipt.Answer
	}
	return nil
}

// Workers lists the workers, and fails soon if the server cannot be reached.
func (d *Dispatcher) Workers(_ bool, workers *[]order.Worker) (err error) {
	ctx, cancel := context.WithTimeout(d.ctx, patience/2)
	defer cancel()
	*workers, err = d.server.workers(ctx)
	return err
}

func (d *Dispatcher) job(id string) *job {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.jobs[id] == nil {
		j := &job{}
		j.ctx, j.forget = context.WithCancel(d.ctx)
		d.jobs[id] = j
	}
	return d.jobs[id]
}

func (d *Dispatcher) isCancelled(j *job) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return j.cancelled
}

// Run queues a job and waits for its end.
func (d *Dispatcher) Run(given order.Job, ending *order.Ending) error {
	if err := d.start(given, enums.ACTIVITY_ID_REUSE_POLICY_REJECT_DUPLICATE); err != nil {
		return err
	}
	return d.Follow(given, ending)
}

// start may be sent twice, and still queues the job once. Temporal never retries
// it: that is for apply, which counts the cost.
func (d *Dispatcher) start(given order.Job, reuse enums.ActivityIdReusePolicy) error {
	j := d.job(given.ID)
	options := client.StartActivityOptions{
		ID: given.ID, TaskQueue: orderQueue(given.Labels), StartToCloseTimeout: longestOrder, HeartbeatTimeout: given.Lease,
		RetryPolicy:              &temporal.RetryPolicy{MaximumAttempts: 1},
		ActivityIDConflictPolicy: enums.ACTIVITY_ID_CONFLICT_POLICY_USE_EXISTING, ActivityIDReusePolicy: reuse,
	}
	if given.Urgent {
		options.Priority.PriorityKey = 1
	}
	for {
		_, err := d.server.client.ExecuteActivity(j.ctx, options, orderActivity, given.Summons)
		switch {
		case err == nil || is[*serviceerror.ActivityExecutionAlreadyStarted](err):
			if d.isCancelled(j) {
				go d.cancel(given.ID)
			}
			return nil
		case is[*serviceerror.Unimplemented](err):
			return fmt.Errorf("the Temporal server does not run standalone activities, which harness needs (server 1.31 or later, with activity.enableStandalone): %w", err)
		case is[*serviceerror.InvalidArgument](err) || is[*serviceerror.PermissionDenied](err) || !pause(j.ctx):
			return fmt.Errorf("the Temporal server refused a call: %w", err)
		}
	}
}

// Follow waits for the end of a job that has been queued, however often the
// server goes away meanwhile.
func (d *Dispatcher) Follow(given order.Job, ending *order.Ending) error {
	j := d.job(given.ID)
	for {
		err := d.server.client.GetActivityHandle(client.GetActivityHandleOptions{ActivityID: given.ID}).Get(j.ctx, nil)
		failure, failed := errors.AsType[*temporal.ApplicationError](err)
		declined := failed && failure.Type() == busyError
		switch {
		case err == nil:
			ending.Kind = order.Replied
		case temporal.IsCanceledError(err) || declined && d.isCancelled(j):
			ending.Kind = order.Withdrawn
		case declined:
			if err := d.start(given, enums.ACTIVITY_ID_REUSE_POLICY_ALLOW_DUPLICATE_FAILED_ONLY); err != nil {
				return err
			}
			continue
		case failed:
			ending.Kind, ending.Message = order.Failed, failure.Message()
		case temporal.IsTerminatedError(err):
			ending.Kind, ending.Message = order.Failed, "someone terminated the call on the Temporal server"
		case temporal.IsTimeoutError(err):
			ending.Kind = order.Silent
		case is[*serviceerror.NotFound](err):
			ending.Kind = order.Forgotten
		case pause(j.ctx):
			continue
		default:
			return err
		}
		return nil
	}
}

// Cancel takes a job out of its queue, or has its worker stop.
func (d *Dispatcher) Cancel(id string, _ *bool) error {
	j := d.job(id)
	d.mu.Lock()
	j.cancelled = true
	d.mu.Unlock()
	d.cancel(id)
	return nil
}

// cancel may fail, since apply also answers the job's reports with a stop.
func (d *Dispatcher) cancel(id string) {
	ctx, cancel := context.WithTimeout(d.ctx, patience)
	defer cancel()
	d.server.client.GetActivityHandle(client.GetActivityHandleOptions{ActivityID: id}).Cancel(ctx, client.CancelActivityOptions{})
}

// Forget ends the waiting for a job.
func (d *Dispatcher) Forget(id string, _ *bool) error {
	d.job(id).forget()
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.jobs, id)
	return nil
}
