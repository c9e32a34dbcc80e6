package model

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/session/format/tflite"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model/internal/lite"
)

// The converter names each tensor after the ops of the source that went into it, joined by ";". Those names have
// the scopes from which the source's layers are worked out.

// sourceName gives the name of the last of the source's ops that were fused into op. It is "" if the
// converter has kept no name with a scope, as for the outputs of a model.
func sourceName(op *tflite.Operator) string {
	if op == nil || len(op.Outputs) == 0 {
		return ""
	}
	names := strings.Split(op.Outputs[0].Name, ";")
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, "/") })
	// A fused activation comes last in the source. Otherwise the converter lists the last op first, or after a MatMul.
	isActivation := func(name string) bool {
		return strings.HasPrefix(lastPart(name), "Relu") || strings.Contains(name, "/clip_by_value")
	}
	i := slices.IndexFunc(names, isActivation)
	switch {
	case len(names) == 0:
		return nameOfOwnInput(op)
	case i >= 0 && op.Options.Int("activation") != 0:
		return names[i]
	case len(names) > 1 && lastPart(names[0]) == "MatMul":
		return names[1]
	}
	return names[0]
}

// nameOfOwnInput gives the name of an LSTM's state or a layer's weights, which may have the scope that its output has lost.
func nameOfOwnInput(op *tflite.Operator) string {
	for i, t := range op.Inputs {
		isKernel := i == 1 && isLiteWeight(t) && len(t.Shape) > 1
		if t != nil && (t.IsState || isKernel) && strings.Contains(t.Name, "/") && !strings.Contains(t.Name, ";") {
			return t.Name
		}
	}
	return ""
}

// sourceNamer is the [lite.Host] of a sketch whose ops have the names that they had in the source.
type sourceNamer struct {
	*liteImporter
	origins map[*tflite.Operator]*origin
}

func (s sourceNamer) Origin(op *tflite.Operator, t *tflite.Tensor) any {
	if op == nil {
		return s.liteImporter.Origin(nil, t)
	}
	name := sourceName(op)
	if name == "" {
		return nil
	}
	if s.origins[op] == nil {
		s.origins[op] = &origin{model: s.model}
		s.origins[op].setName(name)
	}
	return s.origins[op]
}

// sourceLayers gives the layers of the operators that have kept a name, by the rules for any other model.
func (im *liteImporter) sourceLayers(ctx context.Context) (map[*tflite.Operator]*layerName, error) {
	namer := sourceNamer{im, map[*tflite.Operator]*origin{}}
	err := graph.Sketch(nil).Build(graph.Scope{}, func(b *graph.Builder) {
		sketch := new(Model)
		sketch.setLiteSignatures(im.file, lite.Sketch(ctx, b, im.file, namer))
		for _, s := range sketch.allSignatures() {
			nameLayers(s)
		}
	})
	layers := map[*tflite.Operator]*layerName{}
	for op, o := range namer.origins {
		if !o.beside {
			layers[op] = o.layer
		}
	}
	return layers, err
}

// nameLayers puts the ops that depend on an input into layers, and each of the rest with the first that uses it.
func (im *liteImporter) nameLayers(ctx context.Context) error {
	layers, err := im.sourceLayers(ctx)
	if err != nil {
		return err
	}
	placed := map[*layerName]bool{}
	for _, s := range im.model.allSignatures() {
		ops := s.Ops()
		fed := dependents(ops, Nodes(s.Inputs))
		ops = slices.DeleteFunc(ops, func(op *graph.Op) bool { return !fed[op] || operatorOf(op) == nil })
		addOwnLayers(s, ops, layers)
		moveRequantizing(ops, layers)
		for _, op := range ops {
			layer := layers[operatorOf(op)]
			if operatorOf(op).Type == "ASSIGN_VARIABLE" && len(op.Inputs()) == 2 {
				layer = layerOf(op.Inputs()[1].Op()) // so that a new state is not the layer's output
			}
			if layer == nil {
				continue
			}
			if !placed[layer] {
				placed[layer], layer.position = true, op.ID()
			}
			isPlaced := func(n *graph.Node) bool { return fed[n.Op()] || layerOf(n.Op()) != nil }
			setLayer(graph.Needed(op.Inputs(), isPlaced), layer, true)
			setLayer([]*graph.Op{op}, layer, false)
		}
		nameWithinLayers(ops)
	}
	return nil
}

// nameWithinLayers gives each tensor a short name, such as "dense/FULLY_CONNECTED", since a fused one's own may fill a screen.
func nameWithinLayers(ops []*graph.Op) {
	type use struct {
		layer *layerName
		name  string
	}
	uses := map[use]int{}
	for _, op := range ops {
		o := originOf(op)
		if o.layer == nil || o.tensor == nil {
			continue
		}
		key := use{o.layer, o.operator.Type}
		o.inLayer = key.name
		if uses[key] > 0 {
			o.inLayer += "_" + strconv.Itoa(uses[key])
		}
		uses[key]++
	}
}

func setLayer(ops []*graph.Op, layer *layerName, beside bool) {
	for op := range graph.WithBodies(ops) {
		if o := originOf(op); o != nil && o.layer == nil {
			o.layer, o.beside = layer, beside
		}
	}
}

func operatorOf(op *graph.Op) *tflite.Operator {
	if o := originOf(op); o != nil {
		return o.operator
	}
	return nil
}

func onlyConverts(op *tflite.Operator) bool { return op.Type == "QUANTIZE" || op.Type == "DEQUANTIZE" }

// addOwnLayers makes a layer of each operator that has weights or has lost its name, and is in none so far.
// The layer is named for the output that it gives, or else for its tensor.
func addOwnLayers(s *Signature, ops []*graph.Op, layers map[*tflite.Operator]*layerName) {
	byName, producers := map[string]*layerName{}, map[*tflite.Tensor]*tflite.Operator{}
	var operators []*tflite.Operator
	for _, op := range ops {
		operator := operatorOf(op)
		if len(operator.Outputs) == 0 || producers[operator.Outputs[0]] != nil {
			continue
		}
		operators = append(operators, operator)
		producers[operator.Outputs[0]] = operator
		if layer := layers[operator]; layer != nil {
			byName[layer.name] = layer
		}
	}
	before := func(op *tflite.Operator) *tflite.Operator {
		if len(op.Inputs) == 0 {
			return nil
		}
		return producers[op.Inputs[0]]
	}
	keys := map[*tflite.Operator]string{}
	for _, port := range s.Outputs {
		op := operatorOf(port.Node.Op())
		for range operators { // which bounds the walk, whatever the file says
			if op == nil || !onlyConverts(op) {
				break
			}
			op = before(op)
		}
		keys[op] = cmp.Or(keys[op], port.Key)
	}
	for _, op := range operators {
		isLoose := sourceName(op) != "" && !slices.ContainsFunc(op.Inputs, isLiteWeight)
		if layers[op] != nil || onlyConverts(op) || isLoose {
			continue
		}
		name := cmp.Or(keys[op], sourceName(op))
		switch {
		case byName[name] != nil && byName[name] == layers[before(op)]: // Keras 2 names an output for its layer
			layers[op] = byName[name]
			continue
		case name == "" || byName[name] != nil:
			name = op.Outputs[0].Name
		}
		layers[op] = &layerName{name: name, path: name}
		byName[name] = layers[op]
	}
}

// moveRequantizing puts each change of scale in the layer that needs it, such as a concatenation.
// The converter names it for the layer before.
func moveRequantizing(ops []*graph.Op, layers map[*tflite.Operator]*layerName) {
	for _, op := range slices.Backward(ops) { // so that the first of several users has it
		user := operatorOf(op)
		for _, input := range op.Inputs() {
			before := operatorOf(input.Op())
			if before == nil || before.Type != "QUANTIZE" || layers[user] == nil || len(before.Inputs) != 1 {
				continue
			}
			if source := before.Inputs[0]; before != user && source != nil && source.Quantization != nil {
				layers[before] = layers[user]
			}
		}
	}
}

// describeLiteLayer gives the layer's kind and cost in terms of the file's operators, and not of their translation.
func describeLiteLayer(layer *Layer) {
	var operators []*tflite.Operator
	for _, op := range layer.Ops {
		// The ops of one operator are together.
		if operator := operatorOf(op); operator != nil && !originOf(op).beside && len(operator.Outputs) > 0 {
			operators = append(operators, operator)
		}
	}
	operators = slices.Compact(operators)
	counts := tflite.MultiplyAdds(operators)
	var total, most float64
	for i, operator := range operators {
		// The dearest operator gives the kind, and among free ones the last that does more than convert.
		if i == 0 || counts[i] > most || most == 0 && !onlyConverts(operator) {
			layer.Kind, most = operator.Type, counts[i]
		}
		total += counts[i]
	}
	layer.MultiplyAdds = -1
	if total < math.MaxInt64 {
		layer.MultiplyAdds = int64(total)
	}
}
