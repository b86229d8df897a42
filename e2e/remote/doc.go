// Package remote tests `harness apply --remote` and harness-remote, as real
// programs, against a real Temporal server that the tests start on loopback.
// The agent is package e2e's scripted-agent, and $WORKER names who runs it.
package remote
