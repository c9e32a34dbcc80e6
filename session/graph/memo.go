package graph

// Remember keeps one value for as long as op lives, in place of any earlier one. The value may refer
// to op, and so to a whole model, which a cache outside the graph could never let go of.
func (op *Op) Remember(value any) { op.memo.Store(&value) }

// Remembered is what [Op.Remember] was last given, or nil.
func (op *Op) Remembered() any {
	value := op.memo.Load()
	if value == nil {
		return nil
	}
	return *value
}
