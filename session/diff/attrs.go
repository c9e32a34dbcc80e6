package diff

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// idleAttrs only name things, or say how many threads may work.
var idleAttrs = []string{
	"container",
	"shared_name",
	"frame_name",
	"var_name",
	"tensor_array_name",
	"stack_name",
	"metadata",
	"parallel_iterations",
}

// attrsOf spells the attributes that are not at their defaults, and do not follow from the inputs.
func attrsOf(op *graph.Op) map[string]string {
	attrs := map[string]string{}
	for _, def := range op.Def().GetAttr() {
		name := def.GetName()
		if slices.Contains(idleAttrs, name) ||
			slices.ContainsFunc(
				op.Def().GetInputArg(),
				func(arg *tfpb.OpDef_ArgDef) bool { return arg.GetTypeAttr() == name },
			) {
			continue
		}
		attrs[name] = attrText(op.Attr(name))
		if def.GetDefaultValue() != nil && def.GetType() != "func" {
			if standard, err := graph.DecodeAttr(
				def.GetDefaultValue(),
				nil,
			); err == nil &&
				attrText(standard) == attrs[name] {
				delete(attrs, name)
			}
		}
	}
	return attrs
}

// attrText differs for different values. Of a function it tells only the form; the ops are compared by themselves.
func attrText(value any) string {
	switch v := value.(type) {
	case string, []string:
		return fmt.Sprintf("%q", v)
	case []int:
		return strings.ReplaceAll(fmt.Sprint(v), " ", ", ")
	case *tensor.Tensor:
		return fmt.Sprintf("%s %x", v.Type(), hashOf(v))
	case *graph.Func:
		return fmt.Sprintf("a function of %d values to %d", len(v.Params), len(v.Results))
	case []*tensor.Tensor:
		return fmt.Sprint(mapped(v, func(t *tensor.Tensor) string { return attrText(t) }))
	case []*graph.Func:
		return fmt.Sprint(mapped(v, func(f *graph.Func) string { return attrText(f) }))
	}
	return fmt.Sprint(value)
}

func (v *vertex) setAttr(name, text string) {
	if v.attrs == nil {
		v.attrs = map[string]string{}
	}
	v.attrs[name] = text
}

// kindAndAttrs relies on fmt putting a map in order.
func (v *vertex) kindAndAttrs() string { return fmt.Sprint(v.kind, v.attrs) }

func hashOf(t *tensor.Tensor) uint64 {
	var h maphash.Hash
	h.SetSeed(hashSeed)
	maphash.WriteComparable(&h, t.Type())
	if t.DType() == tensor.String {
		for _, text := range tensor.Values[string](t) {
			maphash.WriteComparable(&h, text)
		}
	} else {
		t.ReadBytes(func(data []byte) { _, _ = h.Write(data) }) // it never fails
	}
	return h.Sum64()
}

// identical compares bits, so it tells 0 from -0 and takes a NaN for itself.
func identical(a, b *tensor.Tensor) (same bool) {
	switch {
	case a == nil || b == nil || a == b:
		return a == b
	case a.DType() != b.DType() || !a.Shape().Equal(b.Shape()):
		return false
	case a.DType() == tensor.String:
		return slices.Equal(tensor.Values[string](a), tensor.Values[string](b))
	}
	a.ReadBytes(func(first []byte) { b.ReadBytes(func(second []byte) { same = bytes.Equal(first, second) }) })
	return same
}

// digests gives, for each asset's path, a value that stands for what the file holds.
func digests(assets []model.Asset) (map[string]*tensor.Tensor, error) {
	values := map[string]*tensor.Tensor{}
	for _, asset := range assets {
		file, err := os.Open(asset.Path)
		if err != nil { // which matters only to a run that reads it
			values[asset.Path] = tensor.Scalar("a missing file")
			continue
		}
		sum := sha256.New()
		_, err = io.Copy(sum, file)
		if err := cmp.Or(err, file.Close()); err != nil {
			return nil, err
		}
		values[asset.Path] = tensor.Scalar(fmt.Sprintf("a file with SHA-256 %x", sum.Sum(nil)))
	}
	return values, nil
}

func mapped[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
