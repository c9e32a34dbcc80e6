package tflite

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/quant"
)

// decoder turns the tables of a file into a [File].
type decoder struct {
	root      table
	buffers   [][]byte
	types     []Operator // with only Type and IsCustom
	subgraphs []*Subgraph
	unpacked  *budget // for the constants that take more room in memory than in the file
}

func newDecoder(data []byte) *decoder {
	const (
		sharing     = 4       // writers let tensors share shapes and names
		sparseness  = 1 << 10 // how much larger than the file its weights may be
		smallFile   = 1 << 16
		smallWeight = 1 << 24
	)
	size := int64(len(data))
	whole := table{flatbuffers.Table{Bytes: slices.Clip(data)}, &budget{sharing*size + smallFile}}
	return &decoder{root: whole.at(0), unpacked: &budget{sparseness*size + smallWeight}}
}

func (d *decoder) file() *File {
	if version := d.root.integer(modelVersion); version != schemaVersion {
		failf("its schema has version %d, and not %d", version, schemaVersion)
	}
	for _, buffer := range d.root.children(modelBuffers) {
		d.buffers = append(d.buffers, inlineOrAppended(buffer, bufferData, bufferOffset, bufferSize))
	}
	for _, code := range d.root.children(modelOperatorCodes) {
		d.types = append(d.types, operatorType(code))
	}
	// Operators may call subgraphs that come later.
	tables := d.root.children(modelSubgraphs)
	for range tables {
		d.subgraphs = append(d.subgraphs, new(Subgraph))
	}
	for i, t := range tables {
		d.fillSubgraph(d.subgraphs[i], t)
	}
	f := &File{Subgraphs: d.subgraphs}
	for _, t := range d.root.children(modelSignatures) {
		s := d.signature(t)
		// Early converters wrote a signature for the only subgraph, and left its key out.
		s.Name = cmp.Or(s.Name, "serving_default")
		f.Signatures = append(f.Signatures, s)
	}
	if f.Signatures == nil {
		main := pick(d.subgraphs, 0, "subgraph")
		f.Signatures = []*Signature{
			{Subgraph: main, Inputs: portsByName(main.Inputs), Outputs: portsByName(main.Outputs)},
		}
	}
	return f
}

// inlineOrAppended gives bytes that are in the flatbuffer or, as in models over 2 GB, after it.
func inlineOrAppended(t table, data, offset, size int) []byte {
	if start := t.long(offset); start > 1 {
		return t.span(start, t.long(size))
	}
	return t.bytes(data)
}

func operatorType(t table) Operator {
	code := max(t.enum(codeOldBuiltin), t.integer(codeBuiltin))
	switch {
	case code >= len(builtins):
		return Operator{Type: fmt.Sprintf("BUILTIN_%d", code)}
	case builtins[code] == "CUSTOM":
		return Operator{Type: cmp.Or(t.text(codeCustom), "CUSTOM"), IsCustom: true}
	}
	return Operator{Type: builtins[code]}
}

func (d *decoder) fillSubgraph(g *Subgraph, t table) {
	g.Name = t.text(subgraphName)
	taken := map[string]bool{}
	for i, stated := range t.children(subgraphTensors) {
		decoded := d.tensor(stated)
		decoded.Name = cmp.Or(decoded.Name, fmt.Sprint("tensor_", i))
		for taken[decoded.Name] {
			decoded.Name += fmt.Sprint("_", i)
		}
		taken[decoded.Name] = true
		g.Tensors = append(g.Tensors, decoded)
	}
	g.Inputs, g.Outputs = g.tensorsAt(t.integers(subgraphInputs)), g.tensorsAt(t.integers(subgraphOutputs))
	for _, stated := range t.children(subgraphOperators) {
		g.Operators = append(g.Operators, d.operator(g, stated))
	}
}

func (g *Subgraph) tensorsAt(indices []int) []*Tensor {
	tensors := make([]*Tensor, len(indices))
	for i, index := range indices {
		tensors[i] = pick(g.Tensors, index, "tensor")
	}
	return tensors
}

func (d *decoder) operator(g *Subgraph, t table) *Operator {
	const leftOut = -1
	op := pick(d.types, t.integer(operatorCode), "operator code")
	for _, index := range t.integers(operatorInputs) {
		if index == leftOut {
			op.Inputs = append(op.Inputs, nil)
		} else {
			op.Inputs = append(op.Inputs, pick(g.Tensors, index, "tensor"))
		}
	}
	op.Outputs = g.tensorsAt(t.integers(operatorOutputs))
	op.Intermediates = g.tensorsAt(t.integers(operatorIntermediates))
	op.Custom = inlineOrAppended(t, operatorCustom, operatorCustomOffset, operatorCustomSize)
	t.budget.spend(int64(len(op.Custom)))
	if options, present := t.child(operatorOptions); present {
		d.readOptions(&op, options, optionFields[t.enum(operatorOptionsType)])
	} else if options, present := t.child(operatorOptions2); present {
		d.readOptions(&op, options, optionFields2[t.enum(operatorOptions2Type)])
	}
	return &op
}

func (d *decoder) tensor(t table) *Tensor {
	decoded := &Tensor{Name: t.text(tensorName), IsState: t.boolean(tensorIsVariable)}
	code := t.enum(tensorType)
	if code < len(dtypes) {
		decoded.DType = dtypes[code]
	} else {
		decoded.DType, decoded.Unsupported = tensor.Variant, fmt.Sprintf("type number %d", code)
	}
	var data []byte
	if index := t.integer(tensorBuffer); index != 0 {
		data = pick(d.buffers, index, "buffer")
	}
	decoded.Shape = append(tensor.Shape{}, t.integers(tensorShape)...)
	isConstant := !decoded.IsState && !decoded.DType.IsOpaque() && len(data) > 0
	open := t.integers(tensorShapeSignature)
	switch {
	case isConstant || decoded.IsState:
	case len(open) > 0:
		decoded.Shape = open
	case len(decoded.Shape) == 0 && !t.boolean(tensorHasRank):
		decoded.Shape = nil
	}
	isImpossible := func(size int) bool { return size < tensor.Unknown }
	if len(decoded.Shape) > tensor.MaxRank || slices.ContainsFunc(decoded.Shape, isImpossible) {
		failf("the tensor %q has an impossible shape", decoded.Name)
	}
	if stated, present := t.child(tensorQuantization); present {
		decoded.readQuantization(stated)
	}
	if isConstant && decoded.Unsupported == "" {
		decoded.constant = d.constant(decoded, t, data)
	}
	if decoded.IsState {
		d.unpacked.spend(decoded.Shape.Bytes(decoded.DType))
	}
	return decoded
}

func (t *Tensor) readQuantization(stated table) {
	if stated.enum(quantizationDetailsType) != 0 {
		t.Unsupported = "blockwise or custom quantisation"
		return
	}
	q := &quant.Params{
		DType:     t.DType,
		Scale:     stated.floats(quantizationScale),
		ZeroPoint: stated.longs(quantizationZeroPoint),
	}
	// Converters also leave ranges on float tensors, and a scale of 0 on plain integers.
	if !t.DType.IsInteger() || len(q.Scale) == 0 || slices.Equal(q.Scale, []float32{0}) {
		return
	}
	if slices.ContainsFunc(q.Scale, func(scale float32) bool { return !(scale >= 0 && scale <= math.MaxFloat32) }) {
		failf("the tensor %q has a scale that is negative or not finite", t.Name)
	}
	if len(q.ZeroPoint) == 1 {
		q.ZeroPoint = slices.Repeat(q.ZeroPoint, len(q.Scale))
	}
	if len(q.ZeroPoint) != len(q.Scale) {
		failf("the tensor %q has %d scales and %d zero points", t.Name, len(q.Scale), len(q.ZeroPoint))
	}
	// Old files give a bias the axis of the weights that it goes with.
	if q.PerChannel() && len(t.Shape) > 1 {
		q.Axis = stated.integer(quantizationAxis)
	}
	if q.PerChannel() && pick(t.Shape, q.Axis, "axis") != len(q.Scale) {
		failf("the tensor %q has the shape %v, and %d scales for axis %d", t.Name, t.Shape, len(q.Scale), q.Axis)
	}
	t.Quantization = q
}

func (d *decoder) signature(t table) *Signature {
	g := pick(d.subgraphs, t.integer(signatureSubgraph), "subgraph")
	return &Signature{
		Name:     t.text(signatureKey),
		Subgraph: g,
		Inputs:   g.ports(t, signatureInputs, g.Inputs),
		Outputs:  g.ports(t, signatureOutputs, g.Outputs),
	}
}

// ports reads one side of a signature, and puts it in the given order.
func (g *Subgraph) ports(signature table, field int, order []*Tensor) (ports []Port) {
	signature.budget.spend(int64(len(order)))
	positions := map[*Tensor]int{}
	for i, t := range slices.Backward(order) {
		positions[t] = i
	}
	for _, t := range signature.children(field) {
		ports = append(ports, Port{t.text(portKey), pick(g.Tensors, t.integer(portTensor), "tensor")})
	}
	slices.SortStableFunc(ports, func(a, b Port) int { return positions[a.Tensor] - positions[b.Tensor] })
	return ports
}

func portsByName(tensors []*Tensor) (ports []Port) {
	seen := map[*Tensor]bool{}
	for _, t := range tensors {
		if !seen[t] {
			ports = append(ports, Port{t.Name, t})
		}
		seen[t] = true
	}
	return ports
}
