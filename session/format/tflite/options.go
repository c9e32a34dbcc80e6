package tflite

import "strings"

// Options are the settings of an operator, by name. One that the file leaves out reads as zero.
type Options map[string]any

// Int gives a whole number or the number of an enum. A float is cut to one.
func (o Options) Int(name string) int {
	if value, isFloat := o[name].(float32); isFloat {
		return int(value)
	}
	value, _ := o[name].(int)
	return value
}

// Float gives any number.
func (o Options) Float(name string) float32 {
	if value, isFloat := o[name].(float32); isFloat {
		return value
	}
	return float32(o.Int(name))
}

// Bool gives a flag, which the options of a custom op may hold as a number.
func (o Options) Bool(name string) bool { return o[name] == true || o.Int(name) != 0 }

// Text gives a string.
func (o Options) Text(name string) string {
	value, _ := o[name].(string)
	return value
}

// readOptions decodes a table whose fields are listed as in [optionFields].
func (d *decoder) readOptions(op *Operator, t table, fields string) {
	op.Options = Options{}
	for i, field := range strings.Fields(fields) {
		switch name, kind, _ := strings.Cut(field, ":"); kind {
		case "bool":
			op.Options[name] = t.boolean(i)
		case "enum":
			op.Options[name] = t.enum(i)
		case "int":
			op.Options[name] = t.integer(i)
		case "rate": // an int that is 1 if it is left out
			op.Options[name] = int(t.GetInt32Slot(slotOf(i), 1))
		case "long":
			op.Options[name] = int(t.long(i))
		case "float":
			op.Options[name] = t.GetFloat32Slot(slotOf(i), 0)
		case "ints":
			op.Options[name] = append([]int{}, t.integers(i)...)
		case "floats":
			op.Options[name] = append([]float32{}, t.floats(i)...)
		case "text":
			op.Options[name] = t.text(i)
		case "dtype":
			op.Options[name] = pick(dtypes, t.enum(i), "type")
		case "subgraph":
			op.Calls = append(op.Calls, pick(d.subgraphs, t.integer(i), "subgraph"))
		}
	}
}
