package passes

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
)

// channelsLast runs the ops that ask for NCHW as NHWC, since a CPU has those only with oneDNN, if at all.
// The transposes between two such ops cancel.
func channelsLast(c *Compilation) work.Request {
	transposed := map[*graph.Node]*graph.Node{}
	return c.rewrite(func(b *graph.Builder, _, op *graph.Op) []*graph.Node {
		format := op.StringAttr("data_format")
		if !work.Is(op, opinfo.HasLayout) || format != "NCHW" && format != "NCDHW" {
			return nil
		}
		b = beside(b, op.Inputs()[0])
		rank := len(format)
		axes := []int{0, 1, 2, 3, 4}[:rank]
		last, first := moveChannels(axes, 1), slices.Concat([]int{0, rank - 1}, axes[1:rank-1])
		ports := opinfo.Images(op.Type())
		inputs := slices.Clone(op.Inputs())
		for _, i := range ports.Inputs {
			inputs[i] = transposed[inputs[i]]
			if inputs[i] == nil {
				inputs[i] = b.Op("Transpose", op.Inputs()[i], last)
			}
		}
		if ports.Sizes && inputs[0].Shape().Len() != rank-2 {
			inputs[0] = b.Op("GatherV2", inputs[0], last, 0)
		}
		attrs := graph.Attrs{"data_format": "N" + strings.TrimPrefix(format, "NC") + "C"}
		for name, perAxis := range map[string]int{"strides": 1, "ksize": 1, "dilations": 1, "explicit_paddings": 2} {
			if numbers := op.IntsAttr(name); len(numbers) == rank*perAxis {
				attrs[name] = moveChannels(numbers, perAxis)
			}
		}
		var outputs []*graph.Node
		if b.Try(func() { outputs = like(b, op, inputs, attrs).Outputs() }) != nil {
			return nil // its inputs do not suit it, as the run will say
		}
		if ports.Output {
			image := outputs[0]
			outputs[0] = b.Op("Transpose", image, first)
			transposed[outputs[0]] = image
		}
		return outputs
	})
}

// moveChannels moves the numbers for the second axis to the end.
func moveChannels(numbers []int, perAxis int) []int {
	return slices.Concat(numbers[:perAxis], numbers[2*perAxis:], numbers[perAxis:2*perAxis])
}
