package install

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const condaPackage = "libtensorflow=2.19.1=cpu*"

// findConda gives a conda client, or "". Their shell hooks define a function and a
// variable, and often leave the program itself off PATH.
func findConda() string {
	candidates := slices.Concat([]string{program("micromamba", "mamba", "conda")}, pathsIn("MAMBA_EXE"), pathsIn("CONDA_EXE"))
	if i := slices.IndexFunc(candidates, isFile); i >= 0 {
		return candidates[i]
	}
	return ""
}

func installFromConda(ctx context.Context, conda, folder string, lock *os.File, progress io.Writer) error {
	client := filepath.Base(conda)
	fmt.Fprintf(progress, "Installing TensorFlow from conda-forge with %s. It takes about 650 MB in %s.\n", client, filepath.Dir(folder))
	command := exec.CommandContext(ctx, conda,
		"create", "--yes", "--quiet", "--prefix", folder, "--override-channels", "--channel", "conda-forge", condaPackage)
	command.Dir = filepath.Dir(folder)
	// Should this process be killed, the next setup still waits for the client to end.
	command.ExtraFiles = []*os.File{lock}
	// The client's own children must stop writing too before the folder is removed.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = time.Second
	if output, err := command.CombinedOutput(); err != nil {
		const linesShown = 10
		lines := strings.Split(strings.TrimSpace(string(output)), "\n")
		return fmt.Errorf("%s failed (%w):\n%s", client, err, strings.Join(lines[max(len(lines)-linesShown, 0):], "\n"))
	}
	return nil
}
