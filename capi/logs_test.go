package capi_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/tfpb"
)

const childVariable = "CAPI_TEST_CHILD"

// TestLogs runs itself again as a child, which logs, prints, survives a fault in Go, and then aborts.
func TestLogs(t *testing.T) {
	if os.Getenv(childVariable) != "" {
		printThenAbort()
	}
	child := exec.Command(os.Args[0], "-test.run=^TestLogs$")
	child.Env = append(os.Environ(), childVariable+"=1", "TF_CPP_MIN_LOG_LEVEL=1")
	output, _ := child.CombinedOutput()
	const want = "printed \\x1b\nheard a flaw\nprinted meanwhile\nrecovered\nlast words\n" +
		"TensorFlow crashed: Abort_op intentional failure; out of luck\n  while running line 3\n"
	if string(output) != want || child.ProcessState.ExitCode() != 134 {
		t.Errorf("%v with output\n%s\nwant status 134 with\n%s", child.ProcessState, output, want)
	}
}

func printThenAbort() {
	must(0, capi.CaptureLogs())
	s := openSession(parse(new(tfpb.GraphDef), `
		node { name: "text" op: "Const" attr { key: "dtype" value { type: DT_STRING } }
		       attr { key: "value" value { tensor { dtype: DT_STRING string_val: "printed \033" } } } }
		node { name: "print" op: "PrintV2" input: "text" }
		node { name: "abort" op: "Abort" attr { key: "error_msg" value { s: "out of luck" } } }`))
	must(s.Run(capi.NewStep(nil, nil, []string{"print"}), nil, capi.RunOptions{}))
	capi.FlushLogs()
	fmt.Fprintln(os.Stderr, "heard", capi.Overhear(func() { must(syscall.Write(2, []byte("a flaw\n"))) }))
	capi.Overhear(func() {
		defer capi.Printing()()
		must(syscall.Write(2, []byte("printed meanwhile\n")))
	})
	func() {
		defer func() {
			if recover() != nil {
				fmt.Fprintln(os.Stderr, "recovered")
			}
		}()
		var absent *strings.Builder
		fmt.Println(absent.Len())
	}()
	capi.SetActivity("line 3")
	capi.OnCrash(func(string) { fmt.Fprintln(os.Stderr, "last words") })
	must(s.Run(capi.NewStep(nil, nil, []string{"abort"}), nil, capi.RunOptions{}))
}
