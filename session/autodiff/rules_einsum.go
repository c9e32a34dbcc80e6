package autodiff

import "strings"

const ellipsis = "..."

func (rules table) addEinsum() { rules["Einsum"] = einsum }

func einsum(g *step) []node {
	equation := strings.ReplaceAll(g.StringAttr("equation"), " ", "")
	if _, output, _ := strings.Cut(equation, "->"); !strings.Contains(output, ellipsis) {
		equation = strings.ReplaceAll(equation, ellipsis, "") // it can only stand for no axes
	}
	left, output, _ := strings.Cut(equation, "->")
	inputs := strings.Split(left, ",")
	return g.perInput(func(i int) node {
		operands, given := []node{g.dy}, output
		if len(inputs) == 2 {
			operands, given = append(operands, g.conj(g.in[1-i])), given+","+inputs[1-i]
		}
		return einsumOperand(g, g.in[i], inputs[i], operands, given)
	})
}

func (a algebra) einsum(inputs, output string, operands ...node) node {
	return a.op("Einsum", operands, attrs{"equation": inputs + "->" + output})
}

// einsumOperand gives the gradient of x, whose subscripts are own, from operands with the given subscripts.
func einsumOperand(g *step, x node, own string, operands []node, given string) node {
	labels := strings.Replace(own, ellipsis, "", 1)
	var batch string
	if strings.Contains(given, ellipsis) {
		batch = ellipsis
	}
	// The gradient is the same all along an axis that was summed within x alone.
	var shared, alone string
	var sizes []node
	for _, label := range strings.Split(labels, "") {
		switch {
		case strings.Contains(shared+alone, label):
		case strings.Contains(given, label):
			shared += label
		default:
			alone, sizes = alone+label, append(sizes, g.size(x, axisOfLabel(own, label)))
		}
	}
	var d node
	if alone == "" {
		d = g.einsum(given, batch+labels, operands...)
	} else {
		ones := g.op("Fill", sizes, g.b.Const(1, x.DType()))
		d = g.einsum(batch+shared+","+alone, batch+labels, g.einsum(given, batch+shared, operands...), ones)
	}
	switch {
	case batch == "":
		return d
	case own == labels || own == batch+labels:
		return g.unbroadcast(d, x, nil)
	}
	return g.einsum(batch+labels, own, g.unbroadcast(d, g.einsum(own, batch+labels, x), nil))
}

// axisOfLabel counts from the end for a label after the ellipsis.
func axisOfLabel(subscripts, label string) int {
	axis := strings.Index(subscripts, label)
	if strings.Contains(subscripts[:axis], ellipsis) {
		return axis - len(subscripts)
	}
	return axis
}
