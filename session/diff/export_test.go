package diff

import (
	"context"

	"github.com/tfrepl/tfrepl/session/model"
)

// DiffGraphs is [Diff] without running either model.
func DiffGraphs(ctx context.Context, a, b *model.Model) (*Difference, error) {
	d := new(Difference)
	pairs, err := d.pairSignatures(ctx, a, b, "")
	if err != nil {
		return nil, err
	}
	return d, d.compareGraphs(ctx, pairs)
}
