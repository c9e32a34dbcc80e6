package model_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
)

func TestLayersAreThoseOfKerasSummary(t *testing.T) {
	const towers = "tower#1 Dense [?, 2] 8; tower#2 Dense [?, 2] 0; sum Add [?, 2] 0; again#1 Dense [?, 2] 6; " +
		"again#2 Dense [?, 2] 0; dense Dense [?, 2] 6; dense_1 Dense [?, 2] 6"
	for name, want := range map[string]string{
		"convolutional": "conv Conv2D [?, 6, 6, 3] 30; norm BatchNormalization [?, 6, 6, 3] 12; pool MaxPooling2D [?, 3, 3, 3] 0; " +
			"depthwise DepthwiseConv2D [?, 2, 2, 3] 15; mean Mean [?, 3] 0; head Dense [?, 2] 8",
		"attention":     "attend Attention [?, 3, 4] 80; norm Normalization [?, 3, 4] 8; head Dense [?, 3, 3] 15",
		"lstm":          "memory LSTM [?, 3] 72; head Dense [?, 2] 8",
		"embedding":     "words Embedding [?, 3, 3] 30; mean Mean [?, 3] 0; head Dense [?, 2] 8",
		"training":      "each Normalization [?, 4] 8; norm Normalization [?, 4] 16; drop Dropout [?, 4] 0",
		"shared":        towers,
		"shared_keras2": towers,
	} {
		var rows []string
		for _, layer := range load(t, "testdata/"+name).Layers() {
			rows = append(rows, fmt.Sprint(layer.Name, " ", layer.Kind, " ", layer.Shape, " ", layer.Parameters))
		}
		if got := strings.Join(rows, "; "); got != want {
			t.Errorf("the layers of %s are %s", name, got)
		}
	}
}

func TestMultiplyAdds(t *testing.T) {
	const steps, heads, width = 3, 2, 4
	for name, want := range map[string][]int64{
		"convolutional": {6 * 6 * 3 * 9, 0, 0, 2 * 2 * 3 * 4, 0, 3 * 2},
		"attention":     {4*steps*width*width + 2*heads*steps*steps*2, 0, steps * width * 3},
		"lstm":          {4 * (2 + 3) * 4 * 3, 3 * 2},
	} {
		var got []int64
		for _, layer := range load(t, "testdata/"+name).Layers() {
			got = append(got, layer.MultiplyAdds)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s has %v, want %v", name, got, want)
		}
	}
}

func TestAKernelOfBytesIsAWeight(t *testing.T) {
	const shape = "tensor_shape { dim { size: 3 } dim { size: 2 } }"
	layers := load(t, writeGraph(t,
		placeholder("x", "DT_FLOAT"),
		node("dense/kernel", "Const", "dtype=type: DT_INT8", "value=tensor { dtype: DT_INT8 "+shape+" int_val: 1 }"),
		node("dense/Cast", "Cast", "dense/kernel", "SrcT=type: DT_INT8", "DstT=type: DT_FLOAT"),
		node("dense/MatMul", "MatMul", "x", "dense/Cast", float),
	)).Layers()
	if len(layers) != 1 || layers[0].Parameters != 6 || layers[0].Bytes != 6 {
		t.Errorf("the layers are %+v", layers)
	}
}

func TestANameThatCouldMeanTwoListsBoth(t *testing.T) {
	m := load(t, "testdata/shared")
	layers := map[string]*graph.Node{}
	for _, layer := range m.Layers() {
		layers[layer.Name] = layer.Output
	}
	for name, want := range map[string][]*graph.Node{
		"tower":        {layers["tower#1"], layers["tower#2"]},
		"tower/Tanh":   {layers["tower#1"], layers["tower#2"]},
		"dense_1/Relu": {layers["dense_1"], layers["dense"]}, // whose scope is dense_1
	} {
		_, err := m.Node(t.Context(), name)
		several, ok := errors.AsType[*model.AmbiguousError](err)
		if !ok || len(several.Matches) != len(want) {
			t.Fatalf("%s gives %v", name, err)
		}
		for i, match := range several.Matches {
			match, _, _ = strings.Cut(match, " ")
			if m.node(match) != want[i] {
				t.Errorf("%s lists %s, which is not %v", name, match, want[i])
			}
		}
	}
}

func TestAnOpAndALayerOfOneNameAreBothListed(t *testing.T) {
	m := load(t, writeGraph(t,
		placeholder("x", "DT_FLOAT"), node("conv1", "Neg", "x", float), node("conv1/Relu", "Relu", "conv1", float)))
	_, err := m.Node(t.Context(), "conv1")
	testenv.WantError(t, err, "conv1:0, conv1/Relu (the output of the layer conv1)")
}

// wantEveryTensorFetchable holds that each tensor of m has a name that gives that very tensor.
func wantEveryTensorFetchable(t *testing.T, m *model.Model) {
	t.Helper()
	for _, s := range append([]*model.Signature{m.Default}, m.Signatures...) {
		for op := range graph.WithBodies(s.Ops()) {
			for _, n := range op.Outputs() {
				if v := n.Variable(); v != nil {
					n = v.Value
				}
				if found, err := m.Node(t.Context(), m.NameOf(n)); found != n {
					t.Errorf("%v is named %q, which gives %v (%v)", n, m.NameOf(n), found, err)
				}
				if !m.Edited && model.Loaded(op) && model.FetchName(n) != m.NameOf(n) {
					t.Errorf("%v is named both %q and %q", n, m.NameOf(n), model.FetchName(n))
				}
			}
		}
	}
}

func TestEveryTensorHasANameThatFetchesIt(t *testing.T) {
	for _, name := range append([]string{"shared", "shared_keras2", "training", "signatures"}, networks...) {
		wantEveryTensorFetchable(t, load(t, "testdata/"+name).Model)
	}
	m := load(t, "testdata/shared")
	wantEveryTensorFetchable(t, m.shift(m.node("tower#2"), m.node("dense")).Model)
}

func TestFindingAnOpTypeGivesOnlyThoseOps(t *testing.T) {
	nodes, err := load(t, "testdata/embedding").Find(t.Context(), "GatherV2")
	if err != nil || len(nodes) != 1 || nodes[0].Op().Type() != "GatherV2" {
		t.Errorf("got %v, %v", nodes, err)
	}
}
