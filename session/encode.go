package session

import (
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/lower"
)

// Encoding says how [Encoding.GraphDef] writes a graph.
type Encoding struct {
	// Name is called for each op, oldest first, and must give valid, distinct names.
	Name func(*graph.Op) string
	// NameBody does the same for the ops of one function, whose parameters and results are arg0, result0 and so on.
	// If it is nil, they are numbered.
	NameBody func([]*graph.Op) []string
	// Together lists groups of roots that will each be fetched in one run, and so should read variables before
	// writing them. No two groups may share an op that writes.
	Together [][]*graph.Node
	// Devices keeps the ops' devices.
	Devices bool
}

// GraphDef encodes the ops that roots need, for any TensorFlow program to read. It also gives
// the name of each root's tensor, such as "y:0", or of its op if it has no value.
func (e Encoding) GraphDef(roots []*graph.Node) (graphDef []byte, names []string, err error) {
	return lower.File(roots, e.Together, e.Name, e.NameBody, e.Devices)
}
