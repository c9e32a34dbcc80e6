// Package repl runs the language in a terminal: scripts, and the interactive prompt.
package repl
