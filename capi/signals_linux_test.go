package capi_test

import (
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/tensor"
)

// openProducts gives a session with a pool of threads, and a function that multiplies the same matrices on it.
func openProducts(t *testing.T) (multiply func() []float32) {
	t.Helper()
	s := must(capi.NewSession(capi.SessionOptions{
		Config: &tfpb.ConfigProto{IntraOpParallelismThreads: 2, InterOpParallelismThreads: -1},
	}))
	t.Cleanup(func() { _ = s.Close() })
	def := parse(new(tfpb.GraphDef), `
		node { name: "a" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
		node { name: "b" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
		node { name: "y" op: "MatMul" input: ["a", "b"] attr { key: "T" value { type: DT_FLOAT } } }`)
	if err := s.Extend(must(proto.Marshal(def))); err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	matrix := func(shape ...int) *tensor.Tensor {
		values := make([]float32, tensor.Shape(shape).Len())
		for i := range values {
			values[i] = float32(random.IntN(5)) // so that sums are exact in any order
		}
		return tensor.Of(shape, values)
	}
	feeds := []*tensor.Tensor{matrix(784, 576), matrix(576, 96)}
	step := capi.NewStep([]string{"a:0", "b:0"}, []string{"y:0"}, nil)
	return func() (product []float32) {
		tensor.Read(must(s.Run(step, feeds, capi.RunOptions{}))[0], func(y []float32) { product = slices.Clone(y) })
		return product
	}
}

// poolThreads gives the mask of blocked signals of each thread that has a session's name, by its id.
func poolThreads() map[int]uint64 {
	masks := map[int]uint64{}
	for _, thread := range must(os.ReadDir("/proc/self/task")) {
		status, _ := os.ReadFile("/proc/self/task/" + thread.Name() + "/status") // it may have ended
		if strings.HasPrefix(string(status), "Name:\ttf:") {
			_, rest, _ := strings.Cut(string(status), "SigBlk:")
			masks[must(strconv.Atoi(thread.Name()))] = must(strconv.ParseUint(strings.Fields(rest)[0], 16, 64))
		}
	}
	return masks
}

func TestPoolsBlockSignalsFromOutside(t *testing.T) {
	openProducts(t)() // a thread that has yet to start blocks everything
	masks := poolThreads()
	if len(masks) < 2 {
		t.Fatalf("found %d threads of the pool", len(masks))
	}
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGWINCH, syscall.SIGCHLD, syscall.SIGPROF} {
		for thread, mask := range masks {
			if mask&(1<<(signal-1)) == 0 {
				t.Errorf("thread %d takes the signal %q", thread, signal)
			}
		}
	}
}

func TestSignalsDoNotDamageAProduct(t *testing.T) {
	multiply := openProducts(t)
	want, threads := multiply(), poolThreads()
	go func() {
		pause := syscall.Timespec{Nsec: 50_000}
		for t.Context().Err() == nil {
			for thread := range threads {
				_ = syscall.Tgkill(os.Getpid(), thread, syscall.SIGPROF) // it may have ended
			}
			_ = syscall.Nanosleep(&pause, nil)
		}
	}()
	for i := range 200 {
		if !slices.Equal(multiply(), want) {
			t.Fatalf("product %d is wrong", i)
		}
	}
}
