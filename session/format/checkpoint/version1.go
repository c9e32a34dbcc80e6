package checkpoint

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/tensor"
)

// addVersion1 reads one shard of the older format: a table whose first row lists the slices that the others hold.
func (c *Checkpoint) addVersion1(path string) error {
	return useTable(path, func(t *table) error {
		first, err := readVersion1Row(t, "")
		if err != nil || first.GetMeta() == nil {
			return fmt.Errorf("%w, or is not a checkpoint", errDamaged)
		}
		for _, listed := range first.GetMeta().GetTensor() {
			e, err := newEntry(listed.GetType(), listed.GetShape())
			earlier, seen := c.entries[listed.GetName()]
			contradicts := seen && (earlier.dtype != e.dtype || !earlier.shape.Equal(e.shape))
			if err != nil || len(listed.GetSlice()) == 0 || contradicts {
				return errDamaged
			}
			e.parts = earlier.parts
			for _, slice := range listed.GetSlice() {
				r, key, err := decodeSlice(listed.GetName(), e.shape, slice)
				if err != nil {
					return err
				}
				e.parts = append(e.parts, part{r, func(context.Context) (*tensor.Tensor, error) {
					return readVersion1Slice(path, key, e.dtype, r.shape)
				}})
			}
			c.entries[listed.GetName()] = e
		}
		return nil
	})
}

func readVersion1Row(t *table, key string) (*tfpb.SavedTensorSlices, error) {
	value, err := t.get(key)
	if err != nil {
		return nil, err
	}
	row := new(tfpb.SavedTensorSlices)
	if proto.Unmarshal(value, row) != nil {
		return nil, errDamaged
	}
	return row, nil
}

func readVersion1Slice(path, key string, dtype tensor.DType, shape tensor.Shape) (slice *tensor.Tensor, err error) {
	err = useTable(path, func(t *table) error {
		row, err := readVersion1Row(t, key)
		if err != nil {
			return err
		}
		values := row.GetData().GetData()
		if values == nil || countValues(values, dtype) != shape.Len() { // decoding would pad a short list
			return errDamaged
		}
		values.Dtype, values.TensorShape = tfpb.DataType(dtype), tfpb.NewShape(shape)
		slice, err = values.Decode()
		return err
	})
	return slice, err
}

func countValues(values *tfpb.TensorProto, dtype tensor.DType) (count int) {
	values.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if field.IsList() {
			count += value.List().Len()
		}
		return true
	})
	if dtype.IsComplex() {
		return count / 2
	}
	return count
}
