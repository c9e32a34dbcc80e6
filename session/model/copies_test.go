package model_test

import (
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// shifted gives replacements that add 10 to each of nodes.
func (m loaded) shifted(nodes ...*graph.Node) map[*graph.Node]any {
	m.t.Helper()
	replacements := map[*graph.Node]any{}
	testenv.Must(m.t, m.s.Build(graph.Scope{}, func(b *graph.Builder) {
		for _, n := range nodes {
			replacements[n] = b.Op("AddV2", n, 10)
		}
	}))
	return replacements
}

func (m loaded) shift(nodes ...*graph.Node) loaded {
	m.t.Helper()
	edited, err := m.Replace(m.t.Context(), m.shifted(nodes...))
	testenv.Must(m.t, err)
	return loaded{edited, m.t, m.s}
}

// onPair gives a signature's only output for a query that is scaled and a document.
func (m loaded) onPair(name string, scale float64) *tensor.Tensor {
	m.t.Helper()
	s := m.Signature(name)
	inputs := map[string]any{"q": [][]float64{{scale, 0, -scale}}, "d": [][]float64{{0, 1, 1}}}
	outputs, err := s.Call(m.t.Context(), inputs)
	testenv.Must(m.t, err)
	return outputs[s.Outputs[0].Key]
}

func TestAnEditOfAnyTensorReachesASignatureThatRepeatsAnother(t *testing.T) {
	m := load(t, "testdata/shared")
	for _, op := range m.Default.Ops() {
		if op.Node().DType() != tensor.Float32 || op.Type() == "BiasAdd" || op.Type() == "MatMul" {
			continue
		}
		edited := m.shift(op.Node())
		wantClose(t, "serve, after "+op.Node().Name(), edited.onPair("serve", 1), edited.onPair("serving_default", 1))
		for _, n := range []*graph.Node{edited.Default.Outputs[0].Node, edited.Default.Inputs[0].Node} {
			again := edited.shift(n)
			wantClose(t, "serve, after two edits", again.onPair("serve", 1), again.onPair("serving_default", 1))
		}
	}
}

func TestAnEditReachesAnotherTraceOfTheModel(t *testing.T) {
	m := load(t, "testdata/shared_keras2")
	for _, n := range []*graph.Node{m.node("again#2"), m.node("dense_1"), m.Default.Outputs[0].Node} {
		edited := m.shift(n)
		wantClose(t, "halved, after "+n.Name(), edited.onPair("halved", 2), edited.onPair("serving_default", 1))
	}
	if m.Signature("halved").SameAs(m.Default) {
		t.Error("a signature that halves an input passes for the default one")
	}
}

func TestAnEditDoesNotGuessWhichCallASignatureMakes(t *testing.T) {
	m := load(t, "testdata/shared_keras2")
	replacements := m.shifted(m.node("tower#1"))
	_, err := m.Replace(t.Context(), replacements)
	testenv.WantError(t, err, "does not tell", "signature embed")

	own := m.Signature("embed").Layers()[0].Output
	replacements[own] = own
	edited, err := m.Replace(t.Context(), replacements)
	testenv.Must(t, err)
	document := [][]int{{0, 1, 1}}
	wantClose(t, "embed", loaded{edited, t, m.s}.call("embed", document)["vector"], m.call("embed", document)["vector"])
}

func TestARepeatedSignatureIsToldUntilItDiffers(t *testing.T) {
	m := load(t, "testdata/shared")
	if edited := m.shift(m.node("dense")); !edited.Signature("serve").SameAs(edited.Default) {
		t.Error("serve differs after an edit that reached it")
	}
	replacements := m.shifted(m.Default.Outputs[0].Node)
	kept := m.Signature("serve").Outputs[0].Node
	replacements[kept] = kept
	edited, err := m.Replace(t.Context(), replacements)
	if err != nil || edited.Signature("serve").SameAs(edited.Default) {
		t.Errorf("serve is the same after an edit that spared it (%v)", err)
	}
}
