package model

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
)

// kinds has the first match win. A kind needs ops of all its types, and may have a part of an op's name in their place.
// A %d stands for the number of spatial axes.
var kinds = []struct{ kind, needs string }{
	{"Bidirectional", "/backward_"},
	{"ConvLSTM", "lstm_cell Conv2D"},
	{"LSTM", "lstm_cell"},
	{"GRU", "gru_cell"},
	{"RNN", "rnn_cell"},
	{"Attention", "Softmax Einsum"},
	{"Attention", "Softmax BatchMatMulV2 Transpose"},
	{"SeparableConv%dD", "DepthwiseConv2dNative Conv2D"},
	{"DepthwiseConv%dD", "DepthwiseConv2dNative"},
	{"Conv%dDTranspose", "Conv2DBackpropInput"},
	{"Conv3DTranspose", "Conv3DBackpropInputV2"},
	{"Conv%dD", "Conv2D"},
	{"Conv3D", "Conv3D"},
	{"Dense", "MatMul"},
	{"Dense", "BatchMatMulV2 VarHandleOp"},
	{"Dense", "Einsum VarHandleOp"},
	{"Features", "input_layer/"},
	{"Features", "linear_model/"},
	{"Embedding", "ResourceGather"},
	{"Embedding", "GatherV2 VarHandleOp"},
	{"Normalization", "Mean Rsqrt"},
	{"BatchNormalization", "/batchnorm/"},
	{"BatchNormalization", "FusedBatchNormV3"},
	{"BatchNormalization", "FusedBatchNorm"},
	{"MaxPooling%dD", "MaxPool"},
	{"AveragePooling%dD", "AvgPool"},
	{"Dropout", "RandomUniform"},
	{"Dropout", "/stateless_dropout/"},
	{"Silu", "Sigmoid Mul IdentityN"},
	{"Gelu", "/Gelu/"},
	{"Concatenate", "ConcatV2 /concat"},
}

func kindOf(layer Layer) string {
	types := map[string]bool{}
	var names strings.Builder
	for op := range graph.WithBodies(layer.Ops) {
		types[op.Type()] = true
		names.WriteString(PlainName(op.Node()) + "\n")
	}
	// A layer's second call has the first one's variables.
	for _, weight := range layer.Weights {
		if v := weight.Variable(); v != nil {
			types[v.Handle.Op().Type()] = true
			names.WriteString(weight.Name() + "\n")
		}
	}
	lacks := func(need string) bool {
		if unicode.IsUpper(rune(need[0])) {
			return !types[need]
		}
		return !strings.Contains(names.String(), need)
	}
	for _, k := range kinds {
		if slices.ContainsFunc(strings.Fields(k.needs), lacks) {
			continue
		}
		axes := "2"
		if len(layer.Shape) == 3 {
			axes = "1"
		}
		return strings.Replace(k.kind, "%d", axes, 1)
	}
	op := layer.Output.Op()
	for opinfo.Named(op.Type()).Is(opinfo.PassesOn) || op.Type() == "IdentityN" {
		if len(op.Inputs()) == 0 || layerOf(op.Inputs()[0].Op()) != layerOf(op) {
			break
		}
		op = op.Inputs()[0].Op()
	}
	return strings.TrimSuffix(op.Type(), "V2")
}
