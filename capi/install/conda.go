package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// findConda gives a conda client, or "". Their shell hooks define a function and a
// variable, and often leave the program itself off PATH.
func findConda() string {
	candidates := slices.Concat([]string{program("micromamba", "mamba", "conda")}, pathsIn("MAMBA_EXE"),
		pathsIn("CONDA_EXE"))
	if i := slices.IndexFunc(candidates, isFile); i >= 0 {
		return candidates[i]
	}
	return ""
}

// fromConda is the way to install packages of conda-forge, which take about the given size.
func (j job) fromConda(size string, packages ...string) way {
	return func(ctx context.Context, folder string) error {
		conda := findConda()
		if conda == "" {
			return errors.New("there is no micromamba, mamba or conda")
		}
		fmt.Fprintf(j.progress, "Installing %s from conda-forge with %s. It takes about %s in %s.\n", j.what,
			filepath.Base(conda), size, j.cache)
		create := []string{
			"create",
			"--yes",
			"--quiet",
			"--prefix",
			folder,
			"--override-channels",
			"--channel",
			"conda-forge",
		}
		return j.run(ctx, conda, append(create, packages...)...)
	}
}

func (j job) run(ctx context.Context, program string, args ...string) error {
	command := Command(ctx, program, args...)
	command.Dir = j.cache
	// Should this process be killed, the next setup still waits for the program to end.
	command.ExtraFiles = []*os.File{j.lock}
	return Run(command)
}

// Command is [exec.CommandContext], but cancelling also stops the program's children, so that what they write can be removed.
func Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, program, args...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = time.Second
	return command
}

// Run runs a command quietly. An error ends with the last lines that it printed.
func Run(command *exec.Cmd) error {
	output, err := command.CombinedOutput()
	if err == nil {
		return nil
	}
	const linesShown = 10
	lines := strings.Split(strings.TrimSpace(string(output)), "\n")
	return fmt.Errorf("%s failed (%w):\n%s",
		filepath.Base(command.Path), err, strings.Join(lines[max(len(lines)-linesShown, 0):], "\n"))
}
