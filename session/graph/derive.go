package graph

// For gives a builder for a compiler's pass, whose ops have op's [Op.Source].
func (b *Builder) For(op *Op) *Builder {
	derived := *b
	derived.source = op.Source()
	return &derived
}
