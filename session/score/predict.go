// Package score runs a model over a data set: for its outputs, or to measure them against labels.
// A metric is exact or is not given, and a row that cannot be scored is an error, never left out.
package score

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/dataset"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// Predict gives the outputs for all the rows of a set, in real values where the model is quantised.
// The notes say what the inputs got, where their names do not, and whether the model is random or mixes rows.
func Predict(
	ctx context.Context,
	signature *model.Signature,
	set *dataset.Set,
	options dataset.Options,
) (outputs map[string]*tensor.Tensor, notes []string, err error) {
	if err := checkCallable(signature); err != nil {
		return nil, nil, err
	}
	reader, err := set.Bind(options, signature)
	if err != nil {
		return nil, nil, err
	}
	gathered := make([]gatheredOutput, len(signature.Outputs))
	for i, port := range signature.Outputs {
		gathered[i] = gatheredOutput{port: port, constant: !dependsOnInputs(port.Node, signature)}
	}
	err = reader.Each(ctx, func(batch *dataset.Batch) error {
		values, err := run(ctx, signature, signature.Outputs, batch)
		for i := 0; i < len(values) && err == nil; i++ {
			err = gathered[i].add(batch, values[i])
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	outputs = map[string]*tensor.Tensor{}
	for _, output := range gathered {
		if output.parts == nil {
			continue
		}
		outputs[output.port.Key], err = tensor.Concat(output.parts...)
		if err != nil {
			return nil, nil, fmt.Errorf("the output %s: %w", output.port.Key, err)
		}
	}
	return outputs, slices.Concat(signature.Warnings(), reader.Notes), nil
}

func checkCallable(signature *model.Signature) error {
	if signature == nil {
		return model.ErrNoSignature
	}
	var names []string
	for _, named := range signature.Model().Signatures {
		names = append(names, named.Name)
	}
	switch {
	case signature.Name == "" && names != nil:
		return fmt.Errorf("the model has no default signature; choose one of %s", words.Abridge(names))
	case len(signature.Outputs) == 0:
		return errors.New("the model has no signature, and no outputs could be worked out")
	}
	return nil
}

// run gives the real values of some outputs, with the batch's padding still in them.
func run(
	ctx context.Context,
	signature *model.Signature,
	ports []model.Port,
	batch *dataset.Batch,
) ([]*tensor.Tensor, error) {
	values, err := signature.Model().Session().Run(ctx, model.Nodes(ports), batch.Feeds[0])
	for i := 0; i < len(values) && err == nil; i++ {
		if values[i] != nil {
			values[i], err = model.ToReal(ports[i].Node, values[i])
		}
	}
	return values, batch.Locate(err)
}

func dependsOnInputs(output *graph.Node, signature *model.Signature) (depends bool) {
	isInput := graph.MemberOf(model.Nodes(signature.Inputs))
	graph.Needed([]*graph.Node{output}, func(n *graph.Node) bool {
		depends = depends || isInput(n)
		return depends
	})
	return depends
}

// gatheredOutput is what the batches so far gave for one output.
type gatheredOutput struct {
	port     model.Port
	constant bool // such as a list of the classes' names, which is given once
	parts    []*tensor.Tensor
	rowless  error // why the first part is of no use if there is a second
}

func (g *gatheredOutput) add(batch *dataset.Batch, value *tensor.Tensor) error {
	if value == nil {
		return nil
	}
	if g.constant || batch.Whole {
		g.parts = []*tensor.Tensor{value}
		return nil
	}
	rows, err := rowsOf(g.port, batch, value)
	if err != nil && batch.Start == 0 && batch.Padding == 0 {
		g.parts, g.rowless = []*tensor.Tensor{value}, err
		return nil
	}
	if err != nil || g.rowless != nil {
		return fmt.Errorf("%w; batches cannot be joined, so give all the rows as one", cmp.Or(g.rowless, err))
	}
	if len(g.parts) > 0 && !rows.Shape()[1:].Equal(g.parts[0].Shape()[1:]) {
		return batch.Locate(fmt.Errorf("each row of the output %s is %v, and was %v before",
			g.port.Key, rows.Shape()[1:], g.parts[0].Shape()[1:]))
	}
	g.parts = append(g.parts, rows)
	return nil
}

// rowsOf gives an output with exactly a row for each of the batch's own.
func rowsOf(port model.Port, batch *dataset.Batch, value *tensor.Tensor) (*tensor.Tensor, error) {
	rows, hasRows := batch.RowsOf(0, value)
	if port.Whole != nil || !hasRows || !batch.CouldBeRows(port.Shape) {
		return nil, fmt.Errorf("the output %s is %s for %s, so it has no row for each",
			port.Key, value.Type(), words.Count(batch.Rows+batch.Padding, "row"))
	}
	return rows, nil
}
