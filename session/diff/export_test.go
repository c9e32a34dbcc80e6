package diff

import (
	"context"

	"github.com/tfrepl/tfrepl/session/model"
)

// DiffGraphs is [Models] without running either model.
func DiffGraphs(ctx context.Context, a, b *model.Model) (*Difference, error) {
	d := &driver{found: new(Difference)}
	if err := d.pairSignatures(ctx, [2]Operand{{Model: a}, {Model: b}}); err != nil {
		return nil, err
	}
	for _, p := range d.pairs {
		d.reportPorts(p)
	}
	_, err := d.prove(ctx)
	return d.found, err
}
