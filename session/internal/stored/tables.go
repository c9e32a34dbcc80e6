package stored

import (
	"context"
	"fmt"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/format/checkpoint"
	"github.com/tfrepl/tfrepl/session/format/checkpoint/keys"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Table reads a lookup table.
func Table(ctx context.Context, s *session.Session, table *graph.Node) (keys, values *tensor.Tensor, err error) {
	err = s.Build(graph.Scope{}, func(b *graph.Builder) {
		entries, err := s.Compute(ctx, Entries(b, table)...)
		b.Check(err)
		keys, values = entries[0], entries[1]
	})
	return keys, values, err
}

// CheckTable fails unless what a checkpoint has under a table's key suits the table.
func CheckTable(table *graph.Node, from *checkpoint.Checkpoint, key string) error {
	op := table.Op()
	keyType, keyShape, _ := from.Type(key)
	valueType, valueShape, _ := from.Type(keys.ValuesOf(key))
	fits := keyType == op.DTypeAttr("key_dtype") && valueType == op.DTypeAttr("value_dtype") && len(valueShape) > 0

	// A dense table stores its buckets, as matrices. Any other stores a vector of keys.
	isDense := op.Type() == "MutableDenseHashTableV2"
	width := 1
	if each, ok := op.Attr("value_shape").(tensor.Shape); ok && each != nil {
		width = each.Len()
	}
	if fits && isDense == (len(keyShape) > 1) && valueShape[1:].Len() == width {
		return nil
	}
	there := tensor.TypeString(keyType, keyShape) + " to " + tensor.TypeString(valueType, valueShape)
	return fmt.Errorf("%s maps %s there, which does not suit the %s here", key, there, op.Type())
}

// FillTables replaces the entries of tables with those that a checkpoint has under their keys.
// It can be interrupted only while it reads them.
func FillTables(
	ctx context.Context,
	s *session.Session,
	tables []*graph.Node,
	from *checkpoint.Checkpoint,
	under []string,
) error {
	if len(tables) == 0 {
		return nil
	}
	var both []string
	for _, key := range under {
		both = append(both, key, keys.ValuesOf(key))
	}
	entries, err := from.ReadAll(ctx, both)
	if err != nil {
		return err
	}
	return s.Build(graph.Scope{}, func(b *graph.Builder) {
		// The op takes a dense table's matrix of keys only if it cannot see the shape.
		hide := func(t *tensor.Tensor) *graph.Node {
			return b.Op("PlaceholderWithDefault", t, graph.Attrs{"shape": tensor.Shape(nil)})
		}
		var fills []*graph.Node
		for i, table := range tables {
			beside := b.In(graph.Scope{Device: table.Op().Device()})
			fills = append(fills, beside.Op("LookupTableImportV2", table, hide(entries[2*i]), hide(entries[2*i+1])))
		}
		_, err := s.Compute(context.WithoutCancel(ctx), fills...)
		b.Check(err)
	})
}
