package editor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// editOutside lends the terminal to the user's editor, and puts what that saves in the entry's place.
func (e *Editor) editOutside(ctx context.Context, entry *entry, signals <-chan os.Signal) error {
	e.screen.finish(nil)
	e.Restore()
	if code, err := runEditor(ctx, entry.code); err != nil {
		entry.note = err.Error()
	} else {
		entry.undo, entry.text = append(entry.undo, entry.text), atEnd(code)
	}
	for len(signals) > 0 { // a Ctrl-C was meant for the editor
		<-signals
	}
	return e.takeTerminal()
}

func runEditor(ctx context.Context, code string) (string, error) {
	file, err := os.CreateTemp("", "tfrepl-*.tfs")
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(code + "\n")
	err = errors.Join(err, file.Close())
	if err != nil {
		return "", err
	}
	// As git has it, the variable is a shell command, such as "code --wait".
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	command := exec.CommandContext(ctx, "/bin/sh", "-c", editor+` "$1"`, "sh", file.Name())
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := command.Run(); err != nil {
		return "", fmt.Errorf("%s: %w; the entry is as it was. EDITOR chooses the editor", editor, err)
	}
	saved, err := os.ReadFile(file.Name())
	return trimEntry(strings.TrimPrefix(plainLines(saved), "\uFEFF")), err
}
