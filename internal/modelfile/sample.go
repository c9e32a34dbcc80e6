package modelfile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/tensor"
)

// SampleSide is the height and width of a made-up image. Most networks can halve it often enough.
const SampleSide = 64

// SampleRate is the rate, and so the length, of a made-up second of sound.
const SampleRate = 16000

// SampleShape is a shape that an input of s is likely to accept, with a batch of the given size if that is open.
func (f *File) SampleShape(s *Signature, input *Port, batch int) tensor.Shape {
	shape := slices.Clone(input.Shape)
	if shape == nil || !shape[min(1, len(shape)):].Known() {
		switch wanted := f.shapeWanted(s, input); {
		case shape == nil:
			shape = wanted
		case len(wanted) == len(shape) && len(shape) > 1 && shape[len(shape)-1] < 0:
			shape[len(shape)-1] = wanted[len(shape)-1]
		}
	}
	for axis, size := range shape {
		switch {
		case size >= 0:
		case input.IsSize() || axis == 1 && strings.HasSuffix(input.Key, "/indices"):
			shape[axis] = 2 // the usual rank of a sparse tensor
		case axis == 0:
			shape[axis] = batch
		default:
			shape[axis] = SampleSide
		}
	}
	return shape
}

// shapeWanted looks for the first op that says something of an input's shape.
func (f *File) shapeWanted(s *Signature, input *Port) tensor.Shape {
	like := map[*Node]bool{input.Ref.Node: true}
	for _, n := range s.Nodes {
		if !slices.ContainsFunc(n.Inputs, func(r Ref) bool { return like[r.Node] }) {
			continue
		}
		weights := f.storedShape(n.Input(1).Node)
		switch {
		case n.Is("Identity", "Cast", "Relu"), n.Is("Add", "AddV2", "Sub", "Mul", "RealDiv") && (weights != nil || n.Input(0).Node.Is("Const")):
			like[n] = true
		case n.Is("Conv2D", "DepthwiseConv2dNative") && len(weights) == 4:
			return tensor.Shape{tensor.Unknown, tensor.Unknown, tensor.Unknown, weights[2]}
		case n.Is("MatMul") && len(weights) == 2 && n.Attrs["transpose_b"].GetB():
			return tensor.Shape{tensor.Unknown, weights[1]}
		case n.Is("MatMul") && len(weights) == 2:
			return tensor.Shape{tensor.Unknown, weights[0]}
		case n.Is("MatMul", "_FusedMatMul") && (like[n.Inputs[0].Node] || like[n.Input(1).Node]):
			return tensor.Shape{1, 1}
		case n.Is("_FusedMatMul", "BiasAdd"):
			return tensor.Shape{1}
		case n.Is("ParseExample", "ParseExampleV2"):
			return tensor.Shape{tensor.Unknown}
		}
	}
	return tensor.Shape{}
}

func (f *File) storedShape(n *Node) tensor.Shape {
	if n.Is("ReadVariableOp") {
		n = n.Input(0).Node
	}
	switch {
	case n.IsVariable():
		return f.DeclaredShape(n)
	case n.Is("Const"):
		return n.Attrs["value"].GetTensor().GetTensorShape().Decode()
	}
	return nil
}

// IsSize reports whether an integer input looks like the dense shape of a sparse tensor, which must not hold zeros.
func (p *Port) IsSize() bool {
	return p.DType == tensor.Int64 && len(p.Shape) == 1 && (p.Shape.Known() || strings.HasSuffix(p.Key, "/dense_shape"))
}

// LoadCode is the line of tfs that loads f as m.
func (f *File) LoadCode() string {
	arguments := strconv.Quote(f.Path)
	if len(f.Options.Tags) > 0 {
		arguments += ", tags=" + quoteList(f.Options.Tags)
	}
	if f.Options.Checkpoint != "" {
		arguments += ", checkpoint=" + strconv.Quote(f.Options.Checkpoint)
	}
	return "m = load_model(" + arguments + ")"
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	keywords   = strings.Fields(`False None True and as assert async await break class const continue def del elif else except
		finally for from global if import in is lambda nonlocal not or pass placeholder raise return try while with yield`)
)

// CallCode is tfs that calls a signature of the named model, on made-up inputs.
func (f *File) CallCode(model string, s *Signature) string {
	var lines []string
	if f.Checkpoint == nil && f.CheckpointErr == nil && len(f.LiveVariables()) > 0 && f.top["init"] != nil {
		lines = append(lines, fmt.Sprintf(`run(%s["init"])`, model))
	}
	if f.Init == nil && f.top["init_all_tables"] != nil {
		lines = append(lines, fmt.Sprintf(`run(%s["init_all_tables"])`, model))
	}
	if s != f.Default {
		model += fmt.Sprintf(".signatures[%q]", s.Name)
	}
	needed := slices.DeleteFunc(slices.Clone(s.Inputs), func(p *Port) bool { return !p.Needed })
	form, open, end := "%s=%s", "(", ")"
	if slices.ContainsFunc(needed, func(p *Port) bool { return !identifier.MatchString(p.Key) || slices.Contains(keywords, p.Key) }) {
		form, open, end = "%q: %s", "({", "})"
	}
	arguments := make([]string, len(needed))
	for i, port := range needed {
		arguments[i] = fmt.Sprintf(form, port.Key, sampleCode(port, f.SampleShape(s, port, 1)))
	}
	const mostOnOneLine = 100
	joined := strings.Join(arguments, ", ")
	if len(arguments) > 1 && len(joined) > mostOnOneLine {
		joined = "\n    " + strings.Join(arguments, ",\n    ") + ",\n"
	}
	return strings.Join(append(lines, model+open+joined+end), "\n")
}

func sampleCode(p *Port, shape tensor.Shape) string {
	var element string
	switch {
	case len(p.Features) > 0:
		element = exampleCode(p.Features)
	case p.Decoder == "DecodeWav":
		element = fmt.Sprintf("raw_ops.EncodeWav(zeros([%d, 1]), %[1]d)", SampleRate)
	case p.Decoder != "":
		element = fmt.Sprintf("raw_ops.EncodeJpeg(zeros([%d, %[1]d, 3], uint8))", SampleSide)
	case p.DType == tensor.String:
		element = `"text"`
	case p.DType == tensor.Float32:
		return fmt.Sprintf("ones(%v)", shape)
	case p.DType.IsFloat() || p.DType.IsComplex() || p.IsSize():
		return fmt.Sprintf("ones(%v, %v)", shape, p.DType)
	default:
		return fmt.Sprintf("zeros(%v, %v)", shape, p.DType)
	}
	if shape.Len() != 1 {
		return fmt.Sprintf("fill(%v, %s)", shape, element)
	}
	return strings.Repeat("[", len(shape)) + element + strings.Repeat("]", len(shape))
}

// SampleLen is how many values a made-up tf.Example gives the feature.
func (f Feature) SampleLen() int {
	n := 1
	for _, size := range f.Shape {
		n *= max(size, -size)
	}
	return n
}

func exampleCode(features []Feature) string {
	entries := make([]string, len(features))
	for i, feature := range features {
		value := map[tensor.DType]string{tensor.String: `["text"]`, tensor.Float32: "[1.0]", tensor.Int64: "[0]"}[feature.DType]
		if n := feature.SampleLen(); n != 1 {
			value += " * " + strconv.Itoa(n)
		}
		entries[i] = fmt.Sprintf("%q: %s", feature.Name, value)
	}
	return "example({" + strings.Join(entries, ", ") + "})"
}
