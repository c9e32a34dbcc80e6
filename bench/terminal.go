package main

import (
	"bytes"
	"log"
	"os"
	"os/exec"

	"github.com/creack/pty"
)

// terminal is a prompt on a pseudo-terminal.
type terminal struct {
	command *exec.Cmd
	pty     *os.File
}

// openTerminal returns when the prompt shows.
func openTerminal(command *exec.Cmd) terminal {
	command.Env = append(os.Environ(), "TERM=xterm-256color")
	t := terminal{command, must(pty.StartWithSize(command, &pty.Winsize{Rows: 50, Cols: 100}))}
	t.await("In [")
	return t
}

func (t terminal) await(text string) {
	var seen []byte
	for buffer := make([]byte, 1<<16); !bytes.Contains(seen, []byte(text)); {
		n, err := t.pty.Read(buffer)
		if err != nil {
			log.Panicf("%v never showed %q: %v\n%s", t.command, text, err, seen)
		}
		seen = append(seen[max(len(seen)-1024, 0):], buffer[:n]...)
	}
}

// enter runs one line and returns when it has finished.
func (t terminal) enter(line string) {
	must(t.pty.WriteString(line + `; print("fin" + "ished")` + "\r"))
	t.await("finished")
}

func (t terminal) close() {
	check(t.command.Process.Kill())
	_ = t.command.Wait() // reports the kill
	check(t.pty.Close())
}
