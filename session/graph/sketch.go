package graph

import "github.com/tfrepl/tfrepl/tensor"

// Sketch makes a graph that needs no TensorFlow, and can only be looked at. Its ops are not checked, and
// have the types that are declared for them. An op that defs lacks is known only by its name.
func Sketch(defs []*OpDef) *Graph {
	g := &Graph{sketched: map[string]*opDef{}}
	for _, def := range defs {
		g.sketched[def.GetName()] = newOpDef(def)
	}
	return g
}

func (g *Graph) lookup(name string) (*opDef, error) {
	if g.sketched == nil {
		return lookupOp(name)
	}
	if g.sketched[name] == nil {
		g.sketched[name] = newOpDef(&OpDef{Name: name})
	}
	return g.sketched[name], nil
}

// sketchedTypes serves the ops whose types need no declaring: reads of variables, and those that pass their inputs on.
func (op *Op) sketchedTypes() []Type {
	if op.Type() == "ReadVariableOp" && len(op.inputs) == 1 {
		return []Type{{DType: op.DTypeAttr("dtype"), Shape: attrAs[tensor.Shape](op.inputs[0].op, "shape")}}
	}
	return typesOf(op.inputs)
}
