package modelfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/tensor"
)

// IsPipelineEnd reports whether n gives a model its inputs from a queue or an iterator.
func (n *Node) IsPipelineEnd() bool {
	return strings.HasPrefix(n.Op, "QueueDequeue") || n.Is("IteratorGetNext", "IteratorGetNextSync")
}

func (n *Node) isSource() bool { return n.has(opinfo.Placeholder) || n.IsPipelineEnd() }

// guessSignature takes for outputs those of all the signatures. Where there are none, it takes the last tensors
// that depend on an input, once the machinery of training, saving and logging is set aside.
func (f *File) guessSignature() *Signature {
	var ends []Ref
	for _, s := range f.Signatures {
		for _, port := range s.Outputs {
			ends = append(ends, port.Ref)
		}
	}
	if len(f.Signatures) == 0 && !f.HasObjects() {
		ends = f.lastTensors()
	}
	s, seen := new(Signature), map[Ref]bool{}
	add := func(ports *[]*Port, ref Ref) {
		if !seen[ref] {
			seen[ref] = true
			*ports = append(*ports, &Port{Key: TensorName(ref.Node.Name, ref.Index), Ref: ref})
		}
	}
	for _, end := range ends {
		add(&s.Outputs, end)
	}
	for _, n := range f.Top.Sort(NodesOf(s.Outputs)) {
		if n.has(opinfo.Placeholder) {
			delete(seen, Ref{Node: n}) // it may be an output too
			add(&s.Inputs, Ref{Node: n})
		}
		for _, input := range n.Inputs {
			if input.Node.IsPipelineEnd() {
				add(&s.Inputs, input)
			}
		}
	}
	return s
}

type nodeSet = map[*Node]bool

func (n *Node) takesAny(set nodeSet) bool {
	return slices.ContainsFunc(n.Inputs, func(input Ref) bool { return set[input.Node] })
}

func (f *File) lastTensors() []Ref {
	saver, _, _ := strings.Cut(f.Meta.GetSaverDef().GetRestoreOpName(), "/")
	all, aside, fed := f.Top.Sort(f.Top.Nodes), nodeSet{}, nodeSet{}
	for _, n := range all {
		aside[n] = n.isMachinery() || strings.HasPrefix(n.Name, saver+"/") || n.takesAny(aside) ||
			slices.ContainsFunc(n.Controls, savesCheckpoint)
		fed[n] = n.isSource() || n.Is("Exit") || n.takesAny(fed) // what a loop's body reads is met only later
	}
	var ends []Ref
	if slices.ContainsFunc(all, (*Node).trains) {
		ends = f.unused(f.withoutLoss(all, aside, fed), fed)
	}
	if !slices.ContainsFunc(ends, func(end Ref) bool { return fed[end.Node] }) {
		ends = f.unused(aside, fed)
	}
	// Each of these is left out unless nothing else would remain.
	averaging := averagingSteps(all)
	needsNoInput := func(end Ref) bool { return !fed[end.Node] }
	onlyAverages := func(end Ref) bool { return averaging[end.Node] }
	for _, isDoubtful := range []func(Ref) bool{needsNoInput, onlyAverages, isLeftOver} {
		if rest := slices.DeleteFunc(slices.Clone(ends), isDoubtful); len(rest) > 0 {
			ends = rest
		}
	}
	return ends
}

// unused lists the results of the nodes that are not set aside, and that none of those needs.
func (f *File) unused(aside, fed nodeSet) (ends []Ref) {
	// An update that the outputs wait for is a part of the model.
	users := f.Top.Sort(slices.DeleteFunc(slices.Clone(f.Top.Nodes), func(n *Node) bool { return aside[n] || !fed[n] }))
	for _, n := range f.Top.Nodes {
		if !aside[n] || savesCheckpoint(n) || n.Is("RestoreV2", "ShardedFilespec") {
			users = append(users, n)
		}
	}
	used := nodeSet{}
	for _, n := range users {
		for _, input := range n.Inputs {
			used[input.Node] = true
		}
		for _, control := range n.Controls {
			used[control] = true
		}
	}
	for _, n := range f.Top.Nodes {
		if aside[n] || used[n] || n.isSource() || n.makesPipeline() || n.Is("NextIteration") {
			continue
		}
		for i := range f.resultCount(n) {
			ends = append(ends, Ref{Node: n, Index: i})
		}
	}
	return ends
}

// resultCount is how many of n's outputs may be a model's: all of a call's, and the first of any other op's.
func (f *File) resultCount(n *Node) int {
	if !n.has(opinfo.Calls) && !f.HasFunction(n.Op) {
		return 1
	}
	callees := f.Callees(n)
	if len(callees) == 0 {
		return 0
	}
	body, err := f.Function(callees[0])
	if err != nil {
		return 1 // so that loading says why it cannot be read
	}
	return len(body.Results)
}

// makesPipeline is true for an op that gives a data set or an iterator, which is no tensor to hand out.
func (n *Node) makesPipeline() bool {
	family := strings.TrimRight(n.Op, "V0123456789")
	return strings.HasSuffix(family, "Dataset") && family != "ReduceDataset" || strings.HasSuffix(family, "Iterator") ||
		family == "IteratorToStringHandle"
}

// averagingSteps marks the arithmetic by which a moving average follows a value: average -= (average - value) * decay.
func averagingSteps(nodes []*Node) nodeSet {
	steps := nodeSet{}
	for _, n := range nodes {
		if !n.Is("AssignSub", "AssignSubVariableOp") || len(n.Inputs) != 2 || !n.Inputs[1].Node.Is("Mul") {
			continue
		}
		product := n.Inputs[1].Node
		steps[product] = true
		for _, factor := range product.Inputs {
			steps[factor.Node] = factor.Node.Is("Sub")
		}
	}
	return steps
}

// withoutLoss also sets aside what a training graph does with its predictions: all that needs the labels, which
// are the inputs that are trained on and never meet a weight, and the arithmetic that only leads to a loss.
func (f *File) withoutLoss(all []*Node, machinery, fed nodeSet) nodeSet {
	weights, weighs, aside := nodeSet{}, nodeSet{}, nodeSet{}
	for _, n := range all {
		weights[n] = n.IsVariable() || !fed[n] && n.takesAny(weights) && !n.Is("L2Loss", "Sum", "Mean")
		weighs[n] = fed[n] && !machinery[n] && n.takesAny(weights)
	}
	inputsBehind := func(wanted func(*Node) bool) map[Ref]bool {
		found := map[Ref]bool{}
		for _, n := range f.Top.Sort(slices.DeleteFunc(slices.Clone(all), func(n *Node) bool { return !wanted(n) })) {
			for _, input := range n.Inputs {
				found[input] = input.Node.isSource()
			}
		}
		return found
	}
	features, trained := inputsBehind(func(n *Node) bool { return weighs[n] }), inputsBehind((*Node).trains)
	// An input that only controls, such as "training", is a flag or has a default.
	isLabel := func(input Ref) bool {
		return trained[input] && !features[input] && !input.Node.Is("PlaceholderWithDefault") &&
			input.Node.DType("dtype") != tensor.Bool
	}
	for _, n := range all {
		aside[n] = machinery[n] || n.takesAny(aside) || slices.ContainsFunc(n.Inputs, isLabel)
	}
	feedsAside, feedsKept := nodeSet{}, nodeSet{}
	for _, n := range slices.Backward(all) {
		onlyLeadsToLoss := (feedsAside[n] || n.Is("Mean", "Sum")) && !feedsKept[n]
		aside[n] = aside[n] || onlyLeadsToLoss && !weighs[n] && !n.mayBePrediction()
		for _, input := range n.Inputs {
			feedsAside[input.Node] = feedsAside[input.Node] || aside[n]
			feedsKept[input.Node] = feedsKept[input.Node] || !aside[n]
		}
	}
	return aside
}

// mayBePrediction is true for an op that often ends a network, and for one that its author named.
func (n *Node) mayBePrediction() bool {
	name := strings.ReplaceAll(strings.ToLower(strings.TrimRight(n.Name, "_0123456789")), "_", "")
	isLoss := slices.ContainsFunc([]string{"loss", "cost", "entropy", "truediv", "clipby"}, func(word string) bool {
		return strings.Contains(name, word)
	})
	isNamed := !strings.Contains(name, "/") && !strings.HasPrefix(strings.ToLower(n.Op), name) && name != "div" &&
		!n.Is("Mean", "Sum")
	return !isLoss && (isNamed || n.Is("Softmax", "Sigmoid", "Tanh", "Relu"))
}

// isLeftOver is true for the unused nodes that TensorFlow 1's cond and while_loop leave behind.
func isLeftOver(end Ref) bool {
	n := end.Node
	return n.Is("Exit", "Switch", "RefSwitch") || n.Is("Identity") && cmp.Or(at(n.Inputs, 0).Node, n).Is("Switch") ||
		strings.HasSuffix(n.Name, "/pred_id")
}

func savesCheckpoint(n *Node) bool { return n.Is("Save", "SaveV2", "SaveSlices", "MergeV2Checkpoints") }

func (n *Node) trains() bool {
	return strings.HasPrefix(n.Name, "gradients") || strings.Contains(n.Name, "/gradients/") ||
		strings.Contains(n.Name, "gradient_tape/")
}

func (n *Node) isMachinery() bool {
	for _, part := range []string{"Assign", "Apply", "Restore", "Summary", "Initialize", "Assert", "TableImport", "Enqueue", "PrintV2", "QueueClose", "QueueSize"} {
		if strings.Contains(n.Op, part) {
			return true
		}
	}
	return savesCheckpoint(n) || n.trains() || n.Is("NoOp", "MakeIterator", "WriteFile")
}
