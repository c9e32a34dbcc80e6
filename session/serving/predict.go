package serving

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

func predictColumns(ctx context.Context, s *model.Signature, inputs any) (object, error) {
	outputs, err := predict(ctx, s, inputs)
	if err != nil {
		return nil, err
	}
	return single("outputs", unnamedIfSingle(outputs)), nil
}

func unnamedIfSingle(outputs object) any {
	if len(outputs) == 1 {
		return outputs[0].Value
	}
	return outputs
}

func predictRows(ctx context.Context, s *model.Signature, instances any) (object, error) {
	inputs, err := columnsOf(s, plain(instances))
	if err != nil {
		return nil, err
	}
	outputs, err := predict(ctx, s, inputs)
	if err != nil {
		return nil, err
	}
	var rows []any
	for i, output := range outputs {
		column, ok := output.Value.([]any)
		if !ok {
			return nil, fmt.Errorf(
				`the output %s is a scalar, so it has no rows; send "inputs" in place of "instances"`,
				output.Name,
			)
		}
		if i > 0 && len(column) != len(rows) {
			return nil, fmt.Errorf(`the outputs %s and %s have %d and %d rows; send "inputs" in place of "instances"`,
				outputs[0].Name, output.Name, len(rows), len(column))
		}
		rows = make([]any, len(column))
	}
	for i := range rows {
		row := slices.Clone(outputs)
		for k := range row {
			row[k].Value = row[k].Value.([]any)[i]
		}
		rows[i] = unnamedIfSingle(row)
	}
	return single("predictions", rows), nil
}

// columnsOf turns "instances" into "inputs". Unlike those, an instance may have no other keys.
func columnsOf(s *model.Signature, instances any) (any, error) {
	rows, _ := instances.([]any)
	if len(rows) == 0 {
		return nil, errors.New(`"instances" must be a list with something in it`)
	}
	if _, ok := named(rows[0]); !ok {
		return rows, nil
	}
	columns := make(object, len(s.Inputs))
	for k, port := range s.Inputs {
		columns[k] = arrayfile.Field{Name: port.Key, Value: make([]any, len(rows))}
	}
	for i, row := range rows {
		instance, ok := named(row)
		if !ok {
			return nil, fmt.Errorf("instance %d is %s, but the first is an object", i, describe(row))
		}
		for _, column := range columns {
			column.Value.([]any)[i], ok = member(instance, column.Name)
			if !ok || len(instance) != len(columns) {
				return nil, fmt.Errorf("instance %d has %s, but the inputs are %s",
					i, listed(names(instance)), listed(keys(s.Inputs)))
			}
		}
	}
	return columns, nil
}

func names(o object) []string {
	names := make([]string, len(o))
	for i, field := range o {
		names[i] = field.Name
	}
	return names
}

// predict needs every input, even one that nothing reads.
func predict(ctx context.Context, s *model.Signature, inputs any) (outputs object, err error) {
	if len(s.Inputs) == 0 || len(s.Outputs) == 0 {
		return nil, fmt.Errorf("the signature %s needs an input and an output to be called through the REST API",
			s.Name)
	}
	columns, ok := named(inputs)
	if !ok && len(s.Inputs) > 1 {
		return nil, fmt.Errorf("the model has several inputs, so each must be named: %s", listed(keys(s.Inputs)))
	}
	if !ok {
		columns = single(s.Inputs[0].Key, inputs)
	}
	fed := map[string]*tensor.Tensor{}
	for _, port := range s.Inputs {
		value, found := member(columns, port.Key)
		if !found {
			return nil, fmt.Errorf("the input %s is missing; the body has %s", port.Key, listed(names(columns)))
		}
		fed[port.Key], err = decode(value, port.Node.DType())
		if err != nil {
			return nil, fmt.Errorf("the input %s: %w", port.Key, err)
		}
	}
	results, err := call(ctx, s, fed)
	if err != nil {
		return nil, err
	}
	for _, port := range s.Outputs {
		value, err := encode(port.Key, results[port.Key])
		if err != nil {
			return nil, err
		}
		outputs = append(outputs, arrayfile.Field{Name: port.Key, Value: value})
	}
	return outputs, nil
}
