package edits

import (
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"maps"
	"math"
	"reflect"
	"slices"
	"weak"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

var seed = maphash.MakeSeed()

type hasher struct{ maphash.Hash }

func digestOf(a, b any) uint64 { return maphash.Comparable(seed, [2]any{a, b}) }

func (h *hasher) add(values ...any) {
	for _, v := range values {
		maphash.WriteComparable(&h.Hash, v)
	}
}

func (h *hasher) addNumber(kind byte, bits uint64) {
	encoded := [9]byte{kind}
	binary.LittleEndian.PutUint64(encoded[1:], bits)
	_, _ = h.Write(encoded[:])
}

// summary is what is remembered of a value.
type summary struct {
	digest     uint64 // the same for equal values with the very same nodes
	nodeDigest uint64 // of those nodes alone; 0 if there are none
	form       uint64 // like the digest, but with the ops that its statement built taken by their structure

	stamps map[interp.Mutable]interp.Stamp // of its lists, dicts and captured variables
	code   []*interp.Code                  // of its functions

	holdsGraph     bool // it has nodes, or objects that may stand for some
	hasPlaceholder bool // that its statement built
	heavy          bool // too large to keep once its name has gone to another value
}

// scan is one pass over a value that a statement has left. It stamps what can change and has no stamp yet.
type scan struct {
	summary
	hasher
	of      *statement
	tensors tensorDigests

	seen     map[any]int
	leaves   []*graph.Node
	ops      []*graph.Op // that the statement built for it
	elements int
	opaque   bool // it has an object that cannot be looked into
}

func (t *Tracker) scan(s *statement, v interp.Value) *scan {
	const maxLightElements = 1 << 16
	sc := &scan{of: s, tensors: t.tensors, seen: map[any]int{}}
	sc.stamps = map[interp.Mutable]interp.Stamp{}
	sc.SetSeed(seed)
	sc.value(v, 0)
	for _, n := range sc.leaves {
		sc.nodeDigest = digestOf(sc.nodeDigest, n.ID())
	}
	sc.digest = digestOf(sc.Sum64(), sc.nodeDigest)
	sc.holdsGraph, sc.heavy = sc.leaves != nil || sc.opaque, sc.elements > maxLightElements || sc.opaque
	sc.attr(sc.leaves)
	sc.form = sc.Sum64()
	return sc
}

// size counts the parts that have an identity.
func (sc *scan) size() int { return len(sc.ops) + len(sc.stamps) }

// repeats reports whether a part has been met before. Which parts are one and the same counts in the digest.
func (sc *scan) repeats(part any) bool {
	number, isSeen := sc.seen[part]
	if !isSeen {
		number = len(sc.seen)
		sc.seen[part] = number
	}
	sc.add(number)
	return isSeen
}

func (sc *scan) value(v interp.Value, depth int) {
	sc.elements++
	switch v := v.(type) { // long lists are mostly of these
	case int:
		sc.addNumber('i', uint64(v))
		return
	case float64:
		sc.addNumber('f', math.Float64bits(v))
		return
	}
	_, _ = sc.WriteString(interp.TypeName(v))
	switch v := v.(type) {
	case nil, bool, string, complex128, interp.Range, interp.Ellipsis, tensor.DType:
		sc.add(v)
		return
	case *tensor.Tensor:
		sc.elements += v.Len()
		sc.add(sc.tensors.of(v))
		return
	case *graph.Node:
		sc.leaves = append(sc.leaves, v)
		return
	}
	if text := reflect.ValueOf(v); text.Kind() == reflect.String { // such as bytes
		sc.add(text.String())
		return
	}
	contents := interp.ContentsOf(v)
	if contents.Identity != nil && sc.repeats(contents.Identity) {
		return
	}
	if contents.Code != nil {
		sc.code = union(sc.code, contents.Code)
	}
	if m := contents.Mutable; m != nil {
		if *m.Stamp() == 0 {
			*m.Stamp() = sc.of.stamp
		}
		sc.stamps[m] = *m.Stamp()
	}
	if contents.Opaque || depth > interp.MaxValueDepth {
		sc.opaque = true
		sc.add(sc.of.provenance())
	}
	sc.add(len(contents.Parts))
	for i := 0; i < len(contents.Parts) && depth <= interp.MaxValueDepth; i++ {
		sc.value(contents.Parts[i], depth+1)
	}
}

func (sc *scan) op(op *graph.Op) {
	isOlder := op.ID() <= uint64(sc.of.since)
	if isOlder || op.Stateful() { // a new variable, table or random stream starts afresh, so it equals no other
		sc.add(op.ID())
	}
	if isOlder || sc.repeats(op) {
		return
	}
	sc.ops = append(sc.ops, op)
	sc.hasPlaceholder = sc.hasPlaceholder || op.Node().IsPlaceholder() && !op.IsParam()
	sc.add(op.Type(), op.Device(), op.Node().Type().String())
	sc.attr(op.Inputs())
	sc.attr(op.Attrs())
	for _, control := range op.Controls() {
		sc.op(control)
	}
}

// attr takes in an attribute of an op, or its inputs.
func (sc *scan) attr(value any) {
	switch value := value.(type) {
	case []*graph.Node:
		sc.add(len(value))
		for _, n := range value {
			sc.add(n.Index())
			sc.op(n.Op())
		}
	case graph.Attrs:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			sc.add(name)
			sc.attr(value[name])
		}
	case *graph.Func:
		for _, part := range []any{value.Params, value.Results, value.Effects, value.Attrs} {
			sc.attr(part)
		}
	case []*graph.Func:
		for _, f := range value {
			sc.attr(f)
		}
	case *tensor.Tensor:
		sc.add(sc.tensors.of(value))
	default:
		sc.add(fmt.Sprintf("%#v", value))
	}
}

// tensorDigests spares reading a large tensor twice. Tensors never change.
type tensorDigests map[weak.Pointer[tensor.Tensor]]uint64

func isCollected(t weak.Pointer[tensor.Tensor], _ uint64) bool { return t.Value() == nil }

func (known tensorDigests) of(t *tensor.Tensor) uint64 {
	const minRemembered = 1 << 12
	if t.Len() < minRemembered {
		return tensorDigest(t)
	}
	key := weak.Make(t)
	if known[key] == 0 {
		known[key] = tensorDigest(t)
	}
	return known[key]
}

func tensorDigest(t *tensor.Tensor) uint64 {
	var h hasher
	h.SetSeed(seed)
	h.add(t.Type())
	switch {
	case t.DType().IsOpaque():
		h.add(weak.Make(t))
	case t.DType() == tensor.String:
		for i := range t.Len() {
			h.add(t.At(i))
		}
	default:
		t.ReadBytes(func(data []byte) { h.add(maphash.Bytes(seed, data)) })
	}
	return h.Sum64()
}
