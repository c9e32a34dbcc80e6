package data

import (
	"math/rand/v2"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/tensor"
)

var dataSetBuiltins = lib.Group("files", []lib.Builtin{{
	Name: "batches", Effect: lib.Pure, Params: "data, size, shuffle=False", Fn: batchesBuiltin,
	Doc: "Gives a loop slices of a tensor, a list, or a tuple or dict of them; the last may be short.\n" +
		"A str is a pattern of TFRecord files, which are read as the loop goes.\n" +
		"With shuffle, each loop has a new order, which follows set_seed.",
	Example: "for x, y in batches((arange(5), [\"a\", \"b\", \"c\", \"d\", \"e\"]), 2):\n    print(x, y)",
}, {
	Name: "parse_example", Effect: lib.Pure, Params: "records", Fn: parseExample,
	Doc: "The features of serialized tf.Examples, as a dict.\n" +
		"Each is one tensor [records, values] where all records have as many values, and otherwise a list of tensors.",
	Example: `parse_example([example({"age": 4, "tags": ["a"]}), example({"age": 7})])`,
}})

func batchesBuiltin(c lib.Call) (lib.Value, error) {
	var size int
	var shuffle bool
	if err := c.Unpack(nil, &size, &shuffle); err != nil {
		return nil, err
	}
	if size < 1 {
		return nil, c.ArgError(1, "1 or more")
	}
	var random *rand.Rand
	if shuffle {
		s, err := c.Session()
		if err != nil {
			return nil, err
		}
		seed, seed2 := s.Seeds(nil)
		random = rand.New(rand.NewPCG(uint64(seed), uint64(seed2)))
	}
	if pattern, ok := c.Args[0].(string); ok {
		return newRecordBatches(c, pattern, size, random)
	}
	b := &batches{size: size, random: random, rows: -1}
	var err error
	b.slice, err = b.slicer(c, c.Args[0], "data", 0)
	if err == nil && b.rows < 0 {
		err = interp.Errorf("batches: data is an empty %s, so it has no rows", interp.TypeName(c.Args[0]))
	}
	return b, err
}

// batches divides data that is in memory.
type batches struct {
	size, rows int
	first      string // the part of the data that set rows
	random     *rand.Rand
	slice      slicer
}

// A slicer gives the rows from start up to end, or the rows that order has there.
type slicer func(start, end int, order []int) (lib.Value, error)

func (*batches) TypeName() string { return "batches" }

func (b *batches) Repr() string {
	count, _ := b.Len()
	return "<" + words.Count(b.rows, "row") + " in " + words.Count(count, "batch") + ">"
}

func (b *batches) Len() (int, error) { return b.rows/b.size + min(b.rows%b.size, 1), nil }

func (b *batches) Each(c *interp.Call, yield func(lib.Value) error) error {
	var order []int
	if b.random != nil {
		if err := (lib.Call{Call: c}).Declare(lib.SideEffects); err != nil {
			return err
		}
		order = b.random.Perm(b.rows)
	}
	for start := 0; start < b.rows; {
		end := start + min(b.size, b.rows-start)
		batch, err := b.slice(start, end, order)
		if err == nil {
			err = yield(batch)
		}
		start = end
		if err != nil {
			return err
		}
	}
	return nil
}

// slicer checks a part of the data, which messages call place.
func (b *batches) slicer(c lib.Call, data lib.Value, place string, depth int) (slicer, error) {
	if depth > interp.MaxValueDepth {
		return nil, interp.TooDeep()
	}
	switch data := lib.WithoutNames(data).(type) {
	case *tensor.Tensor:
		if data.Rank() > 0 && !data.DType().IsOpaque() {
			return tensorSlicer(data), b.noteRows(data.Shape()[0], place)
		}
	case *interp.List, interp.Range:
		items, err := c.Collect(data) // a copy, which the loop cannot change
		if err != nil {
			return nil, err
		}
		return listSlicer(items), b.noteRows(len(items), place)
	case interp.Tuple:
		keys := make([]lib.Value, len(data))
		for i := range keys {
			keys[i] = i
		}
		return b.groupSlicer(c, keys, data, place, depth, func(parts []lib.Value) (lib.Value, error) {
			return interp.Tuple(parts), nil
		})
	case *interp.Dict:
		var keys, parts []lib.Value
		for key, part := range data.All() {
			keys, parts = append(keys, key), append(parts, part)
		}
		return b.groupSlicer(c, keys, parts, place, depth, func(parts []lib.Value) (_ lib.Value, err error) {
			dict := new(interp.Dict)
			for i := 0; i < len(keys) && err == nil; i++ {
				err = dict.Set(keys[i], parts[i])
			}
			return dict, err
		})
	}
	err := interp.Errorf("batches: %s must be a tensor with rows, a list, or a tuple or dict of them, not %s",
		place, interp.Describe(data))
	if lib.IsNode(data) {
		err.Hint("a node has no value yet; run it first: run(node, feeds)")
	}
	return nil, err
}

func (b *batches) noteRows(rows int, place string) error {
	if b.rows < 0 {
		b.rows, b.first = rows, place
	} else if rows != b.rows {
		return interp.Errorf("batches: %s has %s, but %s has %d", place, words.Count(rows, "row"), b.first, b.rows)
	}
	return nil
}

func (b *batches) groupSlicer(
	c lib.Call,
	keys, parts []lib.Value,
	place string,
	depth int,
	join func([]lib.Value) (lib.Value, error),
) (_ slicer, err error) {
	slicers := make([]slicer, len(parts))
	for i, part := range parts {
		slicers[i], err = b.slicer(c, part, place+"["+interp.Brief(keys[i])+"]", depth+1)
		if err != nil {
			return nil, err
		}
	}
	return func(start, end int, order []int) (_ lib.Value, err error) {
		sliced := make([]lib.Value, len(slicers))
		for i, slice := range slicers {
			sliced[i], err = slice(start, end, order)
			if err != nil {
				return nil, err
			}
		}
		return join(sliced)
	}, c.Tick()
}

func tensorSlicer(t *tensor.Tensor) slicer {
	return func(start, end int, order []int) (lib.Value, error) {
		if order == nil {
			return t.Rows(start, end), nil
		}
		return t.Take(order[start:end])
	}
}

func listSlicer(items []lib.Value) slicer {
	return func(start, end int, order []int) (lib.Value, error) {
		batch := interp.ListOf(items[start:end])
		for i := 0; order != nil && i < end-start; i++ {
			batch.Items[i] = items[order[start+i]]
		}
		return batch, nil
	}
}
