package session

import "github.com/tfrepl/tfrepl/tensor"

// Fixed gives the value of a constant, or nil for any other node. The ops that b adds from now on
// may have that value built into them, so a run of them that feeds n is refused.
func (b *Builder) Fixed(n *Node) *tensor.Tensor { return n.Constant() }

// FixedShape gives n's shape, for ops that will have it, or the shape of any node that n is made
// from, built into them. A run of them is refused if feeding a constant changes one of those shapes.
func (b *Builder) FixedShape(n *Node) tensor.Shape { return n.Shape() }
