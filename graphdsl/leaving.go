package graphdsl

// WillCleanUp reports whether the running cell has a finally block to run, which is worth waiting for after an interrupt.
func (e *Engine) WillCleanUp() bool { return e.state.Thread.WillCleanUp() }
