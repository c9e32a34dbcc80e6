package flow

import "github.com/tfrepl/tfrepl/session"

// MustCompile is the attribute, of a call and of its function, that hands it to XLA.
const MustCompile = "_XlaMustCompile"

// Compile gives the results of body, whose ops XLA compiles together when they are first run
// with inputs of a new shape. A run fails if XLA cannot compile one of them.
func Compile(b *session.Builder, body func() []*session.Node) []*session.Node {
	start := session.Now()
	roots := body()
	outside := closeOver(start, roots)
	f := outside.function("compiled", nil, roots)
	f.Attrs = session.Attrs{MustCompile: true, "_noinline": true}
	op := b.After(outside.waits...).Apply(opType("PartitionedCall", "StatefulPartitionedCall", f), outside.values,
		session.Attrs{"f": f, "Tout": dtypesOf(f.Results), MustCompile: true})
	return outputsFor(op, roots)
}
