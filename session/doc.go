// Package session builds TensorFlow graphs and runs them, on state that lasts.
//
//	s, err := session.New(session.Options{})
//	var x, y *session.Node
//	err = s.Build(session.Scope{}, func(b *session.Builder) {
//		x = b.Placeholder(tensor.Int32, nil)
//		y = b.Op("AddV2", x, 2)
//	})
//	out, err := s.Run(ctx, []*session.Node{y}, session.Feeds{x: 3})
//
// The graph is ordinary Go data, so nodes that nothing refers to are collected. TensorFlow
// checks each op as it is added, but sees a graph only when one is run, and then only the ops
// which that run needs. A bad node therefore spoils nothing, and a run costs the same however
// many other nodes exist. Variables and tables live outside those graphs and survive
// errors, time-outs and cancellation.
//
// A [Session] is safe for concurrent use. Nodes belong to the Session that built them.
package session
