package repl_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

func TestAnAbortFromOutsideIsNotTakenForARunsOwn(t *testing.T) {
	s := openPrompt(t)
	s.send("endless = while_loop(lambda i: i >= 0, lambda i: i * 1, [const 0]); print(6 * 7); run(endless)\r")
	s.awaitText("42")
	process := s.command.Process.Pid
	for start := time.Now(); time.Since(start) < deadline; {
		threads := threadsInTensorFlow(process)
		time.Sleep(200 * time.Millisecond)
		for thread := range threadsInTensorFlow(process) {
			if threads[thread] { // so it is the run's, and not that of a short call before it
				testenv.Must(t, syscall.Tgkill(process, thread, syscall.SIGABRT))
				s.expectExit(134)
				return
			}
		}
	}
	t.Fatalf("the run did not start; the screen is\n%s", s.screen())
}

func threadsInTensorFlow(process int) map[int]bool {
	threads := map[int]bool{}
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/comm", process)) // the pattern is valid
	for _, path := range paths {
		name, _ := os.ReadFile(path) // the thread may have ended
		thread, err := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		if err == nil && strings.HasPrefix(string(name), "tf:") {
			threads[thread] = true
		}
	}
	return threads
}
