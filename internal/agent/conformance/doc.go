// Package conformance holds the one suite that every backend with a model must
// pass. Its tests drive the real programs against a scripted model.
package conformance
