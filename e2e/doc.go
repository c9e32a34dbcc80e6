// Package e2e tests how tfrepl is built, packed and installed. It has no code of its own.
package e2e
