package proof

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"slices"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// ignoredAttrs only name things, or say how many threads may work.
var ignoredAttrs = []string{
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
		isTypeOfInput := slices.ContainsFunc(op.Def().GetInputArg(), func(arg *tfpb.OpDef_ArgDef) bool {
			return arg.GetTypeAttr() == name
		})
		if isTypeOfInput || slices.Contains(ignoredAttrs, name) {
			continue
		}
		text := attrText(op.Attr(name))
		if !isDefault(def, text) {
			attrs[name] = text
		}
	}
	return attrs
}

func isDefault(def *tfpb.OpDef_AttrDef, text string) bool {
	if def.GetDefaultValue() == nil || def.GetType() == "func" {
		return false
	}
	value, err := graph.DecodeAttr(def.GetDefaultValue(), nil)
	return err == nil && attrText(value) == text
}

// attrText differs for different values. Of a function it tells only the form; the ops are compared by themselves.
func attrText(value any) string {
	switch v := value.(type) {
	case string, []string:
		return fmt.Sprintf("%q", v)
	case []int:
		return spellList(v)
	case *tensor.Tensor:
		return fmt.Sprintf("%s %x", v.Type(), hashOf(v))
	case *graph.Func:
		return fmt.Sprintf("a function of %d values to %d", len(v.Params), len(v.Results))
	case []*tensor.Tensor:
		return listText(v)
	case []*graph.Func:
		return listText(v)
	}
	return fmt.Sprint(value)
}

func listText[T any](values []T) string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = attrText(value)
	}
	return fmt.Sprint(texts)
}

// spellAttr is for a report, and so also gives a value that is at its default.
func (v *vertex) spellAttr(name string) string {
	if value := v.node.Op().Attr(name); value != nil {
		return words.Brief(attrText(value))
	}
	return cmp.Or(v.attrs[name], "none")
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
