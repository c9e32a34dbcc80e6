package inspect

import (
	"context"

	"github.com/tfrepl/tfrepl/session/diff"
	"github.com/tfrepl/tfrepl/session/diff/proof"
	"github.com/tfrepl/tfrepl/session/model"
)

// The names under which this package offers package [diff].
type (
	DiffOptions = diff.Options
	Difference  = diff.Difference
	Finding     = diff.Finding
	Output      = diff.Output
	Departure   = diff.Divergence
	Change      = diff.Change
	ChangeKind  = proof.ChangeKind
)

// The kinds of [Change].
const (
	Added            = proof.Added
	Removed          = proof.Removed
	ChangedOp        = proof.ChangedOp
	ChangedAttribute = proof.ChangedAttribute
	ChangedInput     = proof.ChangedInput
	ChangedWeight    = proof.ChangedWeight
	ChangedConstant  = proof.ChangedConstant
	ChangedTable     = proof.ChangedTable
)

// Diff is [diff.Models].
func Diff(ctx context.Context, a, b *model.Model, options DiffOptions) (*Difference, error) {
	return diff.Models(ctx, a, b, options)
}

// DiffCheckpoints is [diff.Checkpoints].
func DiffCheckpoints(ctx context.Context, pathA, pathB string, options DiffOptions) (*Difference, error) {
	return diff.Checkpoints(ctx, pathA, pathB, options)
}

// IsCheckpoint is [diff.IsCheckpoint].
func IsCheckpoint(path string) bool { return diff.IsCheckpoint(path) }
