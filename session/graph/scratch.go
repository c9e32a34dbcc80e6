package graph

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session/internal/wire"
)

// scratchGraph asks TensorFlow about one op at a time, with stand-ins for its inputs.
// A capi.Graph cannot drop nodes, so it is replaced when it has grown.
type scratchGraph struct {
	graph    *capi.Graph
	size     int
	standIns map[string]capi.Output // by type
	values   map[uint64]capi.Output // by staticValue.hash
}

const maxScratchOps = 4096

func (g *scratchGraph) infer(op *Op) ([]Type, error) {
	if g.graph == nil || g.size > maxScratchOps {
		if g.graph != nil {
			g.graph.Close()
		}
		*g = scratchGraph{graph: capi.NewGraph(), standIns: map[string]capi.Output{}, values: map[uint64]capi.Output{}}
	}
	added, err := g.addOp(op, op.valueSeen)
	if errors.Is(err, capi.ErrAborted) {
		g.graph = nil // its lock is held for good
	}
	if err != nil {
		return nil, tidyInferenceError(err)
	}
	types := make([]Type, added.NumOutputs())
	for i := range types {
		output := added.Output(i)
		types[i].DType = output.DType()
		types[i].Shape, err = output.Shape()
		if err != nil {
			return nil, err
		}
		if types[i].DType.IsOpaque() {
			data, err := output.HandleData()
			if err != nil {
				return nil, err
			}
			types[i].contents = newContents(data)
		}
	}
	return types, nil
}

// addOp adds op, and in full the inputs for which valueSeen is not 0.
func (g *scratchGraph) addOp(op *Op, valueSeen func(*Node) uint64) (capi.Operation, error) {
	var inputs []capi.Input
	for i, group := range op.InputArgs() {
		outputs := make(capi.OutputList, len(group))
		for j, input := range group {
			var err error
			switch {
			case valueSeen(input) != 0:
				outputs[j], err = g.value(input)
			case op.def.Is(opinfo.ReadsShape):
				// A shared stand-in would let Reshape take two unknown sizes for the same one.
				outputs[j], err = g.newStandIn(input.typ)
			default:
				outputs[j], err = g.standIn(input.typ)
			}
			if err != nil {
				return capi.Operation{}, err
			}
		}
		if arg := op.def.InputArg[i]; arg.NumberAttr == "" && arg.TypeListAttr == "" {
			inputs = append(inputs, outputs[0])
		} else {
			inputs = append(inputs, outputs)
		}
	}
	return g.add(op.Type(), inputs, op.attrs...)
}

func (g *scratchGraph) add(opType string, inputs []capi.Input, attrs ...attr) (capi.Operation, error) {
	var w wire.Message
	for _, a := range attrs {
		switch value := a.value.(type) {
		case *Func:
			w.Attr(wire.NodeAttr, a.name, wire.FuncName("function"))
		case []*Func:
			w.Attr(wire.NodeAttr, a.name, slices.Repeat([]wire.FuncName{"function"}, len(value)))
		default:
			w.Attr(wire.NodeAttr, a.name, value)
		}
	}
	var def tfpb.NodeDef
	if err := proto.Unmarshal(w, &def); err != nil {
		return capi.Operation{}, err
	}
	delete(def.Attr, "_class") // names nodes of another graph
	g.size++
	return g.graph.Add(
		capi.OpDescription{Type: opType, Name: "op" + strconv.Itoa(g.size), Inputs: inputs, Attrs: def.Attr},
	)
}

func (g *scratchGraph) value(n *Node) (capi.Output, error) {
	if output, ok := g.values[n.value.hash]; ok {
		return output, nil
	}
	added, err := g.addOp(n.op, func(input *Node) uint64 { return input.value.hash })
	if err != nil {
		return capi.Output{}, err
	}
	g.values[n.value.hash] = added.Output(n.index)
	return added.Output(n.index), nil
}

func (g *scratchGraph) standIn(typ Type) (capi.Output, error) {
	key := string(typ.appendKey(nil))
	if output, ok := g.standIns[key]; ok {
		return output, nil
	}
	output, err := g.newStandIn(typ)
	if err == nil {
		g.standIns[key] = output
	}
	return output, err
}

func (g *scratchGraph) newStandIn(typ Type) (capi.Output, error) {
	opType := "Placeholder"
	if typ.DType.IsRef() {
		opType = "VariableV2"
	}
	added, err := g.add(opType, nil, attr{"dtype", typ.DType.Base()}, attr{"shape", typ.Shape})
	if err == nil && typ.contents != nil {
		err = added.Output(0).SetHandleData(typ.contents.data)
	}
	return added.Output(0), err
}

// scratchDetail matches the parts of a message that describe the scratch graph.
var scratchDetail = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(
		`(?s)( for '\{\{node .*|\s*;? NodeDef: .*|\s*;? Op<name=.*|\s*\[\[\{\{node .*| while building NodeDef .*)$`,
	)
})

func tidyInferenceError(err error) error {
	failure, ok := errors.AsType[*capi.Error](err)
	if !ok || errors.Is(err, capi.ErrAborted) {
		return err
	}
	message := scratchDetail().ReplaceAllString(failure.Message, "")
	return &capi.Error{Code: failure.Code, Message: strings.TrimRight(message, ". \n\t")}
}
