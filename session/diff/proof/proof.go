// Package proof compares two models op by op and weight by weight, without running them.
//
// Each signature becomes an outline: its graph without names, identities and calls. The two outlines are aligned, and
// each pair of ops is compared in full. The alignment is a guess, but a poor one lists too many changes and never too
// few: if no change is listed and nothing is unproved, the signatures are one computation.
package proof

import (
	"context"

	"github.com/tfrepl/tfrepl/session/diff/pair"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
)

// Result is what a comparison of graphs found.
type Result struct {
	Changes      []Change       // in the order of computation
	Unproved     []pair.Finding // state that could not be read
	Notes        []string
	Ops, Weights int // how many were compared

	Signatures []Signature // one for each pair
}

// Signature is what was found in one pair of signatures.
type Signature struct {
	Changed  bool
	Affected [][2]*graph.Node // the pairs of tensors that follow from a change, earliest first
}

// Change is one way in which the second model's graph or weights are not the first's.
type Change struct {
	Kind   ChangeKind `json:"kind"`
	Layer  string     `json:"layer"` // as its author named it, or ""
	Name   string     `json:"name"`  // of the op, weight or table
	Detail string     `json:"detail"`
}

// ChangeKind says what a [Change] is to.
type ChangeKind string

// The kinds of change.
const (
	Added            ChangeKind = "added"
	Removed          ChangeKind = "removed"
	ChangedOp        ChangeKind = "op"
	ChangedAttribute ChangeKind = "attribute"
	ChangedInput     ChangeKind = "input"
	ChangedWeight    ChangeKind = "weight"
	ChangedConstant  ChangeKind = "constant"
	ChangedTable     ChangeKind = "table"
)

// Compare takes one or more pairs of signatures of the same two models. They are compared together, since
// one signature may write a variable that another reads.
func Compare(ctx context.Context, pairs ...*pair.Signatures) (*Result, error) {
	c := newComparison(pairs[0])
	err := c.compare(ctx, pairs)
	return &c.Result, err
}

// Equal reports whether the pairs are proved the same. Unlike [Compare], it stops at the first change.
func Equal(ctx context.Context, pairs ...*pair.Signatures) (bool, error) {
	c := newComparison(pairs[0])
	c.stopEarly = true
	err := c.compare(ctx, pairs)
	return err == nil && len(c.Changes)+len(c.Unproved) == 0, err
}

// Repeats reports whether s is other, or another name for it in the same model, as Keras's serve is:
// the same ops on the very same variables and tables.
func Repeats(ctx context.Context, s, other *model.Signature) (bool, error) {
	if s == other {
		return true, nil
	}
	p := pair.New("", s, other)
	if differences, _ := p.Findings(); differences != nil {
		return false, nil
	}
	c := newComparison(p)
	c.stopEarly, c.oneModel = true, true
	err := c.compare(ctx, []*pair.Signatures{p})
	return err == nil && len(c.Changes)+len(c.Unproved) == 0, err
}
