package graphdsl

import "github.com/tfrepl/tfrepl/graphdsl/internal/lib/saving"

// WillCleanUp reports whether the running cell has a finally block to run, which is worth waiting for after an interrupt.
func (e *Engine) WillCleanUp() bool { return e.state.Thread.WillCleanUp() }

// Unsaved names the variables whose trained values are in no checkpoint. It gives none while a cell runs.
func (e *Engine) Unsaved() []string {
	if !e.state.Evaluating.TryRLock() {
		return nil
	}
	defer e.state.Evaluating.RUnlock()
	return saving.Unsaved(e.state)
}

// Free closes the session, for a process that goes on after the engine's last cell. [Engine.Close] must follow.
func (e *Engine) Free() error { return e.state.CloseSession() }
