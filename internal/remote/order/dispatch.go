package order

import "slices"

// These pass between apply and its dispatcher, `harness-remote dispatch`, by
// net/rpc over the dispatcher's standard input and output.

// A Job is a summons for a worker that has some labels.
type Job struct {
	Summons
	Labels []string // sorted
	Urgent bool     // it goes before work that has not begun
}

// An Ending is what Temporal says became of a Job.
type Ending struct {
	Kind    EndingKind
	Message string
}

// An EndingKind sorts endings.
type EndingKind int

const (
	Replied   EndingKind = iota + 1
	Withdrawn            // it was cancelled before a worker took it
	Silent               // its worker's heartbeats stopped
	Forgotten            // the server does not know it
	Failed               // its worker could not read the order
)

// A Delivery is a sealed Report on its way to apply.
type Delivery struct {
	Number int // for the Receipt
	ID     string
	Sealed []byte
}

// A Receipt answers a Delivery.
type Receipt struct {
	Number int
	Answer Answer
}

// A Worker is one that has lately asked the server for work.
type Worker struct {
	Name    string   `json:"name"`
	Version string   `json:"version"`
	Slots   int      `json:"slots"`
	Labels  []string `json:"labels,omitempty"`
}

// Covers reports whether has holds all of wanted.
func Covers(has, wanted []string) bool {
	return !slices.ContainsFunc(wanted, func(label string) bool { return !slices.Contains(has, label) })
}
