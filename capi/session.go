package capi

/*
#include <string.h>
#include "tf.h"

// TensorFlow's own threads flush denormal numbers to zero, so the one that calls it must too.
#if defined(__x86_64__)
#include <xmmintrin.h>
static uint64_t tfr_float_mode(void) { return _mm_getcsr(); }
static void tfr_set_float_mode(uint64_t mode) { _mm_setcsr(mode); }
enum { TFR_FLUSH = 0x8040 };
#else
static uint64_t tfr_float_mode(void) { uint64_t mode; __asm__ volatile("mrs %0, fpcr" : "=r"(mode)); return mode; }
static void tfr_set_float_mode(uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
enum { TFR_FLUSH = 1 << 24 };
#endif

// names holds the feeds, fetches and targets, each ended by NUL. tensors holds the feeds, then room
// for the results. Returns NULL, or the status of a failure.
static TF_Status* tfr_run(TF_DeprecatedSession* session, const void* options, size_t options_size,
                          const char* names, TF_Tensor** tensors, const char* temporary,
                          int feeds, int fetches, int targets, TF_Buffer* metadata) {
  int count = feeds + fetches + targets;
  const char* few[64];
  const char** name = count <= 64 ? few : malloc(count * sizeof *name);
  for (int i = 0; i < count; i++, names += strlen(names) + 1) name[i] = names;
  TF_Buffer options_buffer = {options, options_size, NULL};
  TF_Status* status = TF_NewStatus();
  uint64_t mode = tfr_float_mode();
  tfr_set_float_mode(mode | TFR_FLUSH);
  TF_Run(session, options_size ? &options_buffer : NULL, name, tensors, feeds, name + feeds, tensors + feeds,
         fetches, name + feeds + fetches, targets, metadata, status);
  tfr_set_float_mode(mode);
  if (name != few) free(name);
  for (int i = 0; i < feeds; i++) {
    if (temporary[i]) TF_DeleteTensor(tensors[i]);
  }
  if (TF_GetCode(status)) return status;
  TF_DeleteStatus(status);
  return NULL;
}
*/
import "C"

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/tensor"
)

// Session runs GraphDefs. It is safe for concurrent use.
//
// It is built on the C API's session that takes a GraphDef directly. The one that takes a
// TF_Graph would hold another copy of every constant and infer every shape again.
type Session struct {
	mu     sync.Mutex
	c      *C.TF_DeprecatedSession
	owner  owner
	local  bool
	users  int
	closed bool
}

// SessionOptions says where and how a session runs. The zero value is local, with defaults.
type SessionOptions struct {
	Target string
	Config *tfpb.ConfigProto
}

var errClosed = &Error{Cancelled, "the session is closed"}

// NewSession makes a session with an empty graph.
func NewSession(options SessionOptions) (*Session, error) {
	c := C.TF_NewSessionOptions()
	defer C.TF_DeleteSessionOptions(c)
	C.TF_SetTarget(c, cString(options.Target))
	err := send(options.Config, func(data unsafe.Pointer, size C.size_t, status *C.TF_Status) {
		C.TF_SetConfig(c, data, size, status)
	})
	if err != nil {
		return nil, err
	}
	s := &Session{owner: newOwner(), local: options.Target == ""}
	s.owner.do(func() { err = check(func(status *C.TF_Status) { s.c = C.TF_NewDeprecatedSession(c, status) }) })
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Close cancels the runs in progress, as far as their ops allow, and does not wait for them.
// The session's memory is freed when the last has returned.
func (s *Session) Close() error {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return nil
	}
	s.closed = true
	s.users++
	s.mu.Unlock()
	defer s.leave()
	return check(func(status *C.TF_Status) { C.TF_CloseDeprecatedSession(s.c, status) })
}

func (s *Session) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.users++
	}
	return !s.closed
}

// A variable that is freed takes its name out of the session that made it, and TensorFlow does not
// keep that session from being freed at the same moment.
var freeingResources sync.Mutex

func (s *Session) leave() {
	s.mu.Lock()
	s.users--
	last := s.closed && s.users == 0
	s.mu.Unlock()
	if last {
		if s.local {
			freeingResources.Lock()
			defer freeingResources.Unlock()
		}
		_ = check(func(status *C.TF_Status) { C.TF_DeleteDeprecatedSession(s.c, status) }) // always reports OK
	}
}

// Extend adds the nodes and functions of an encoded GraphDef.
func (s *Session) Extend(graphDef []byte) error {
	return s.owner.check(func() error {
		if !s.enter() {
			return errClosed
		}
		defer s.leave()
		return sendBytes(graphDef, func(data unsafe.Pointer, size C.size_t, status *C.TF_Status) {
			C.TF_ExtendGraph(s.c, data, size, status)
		})
	})
}

// Step names what a run feeds, fetches and runs for its effects. Make one and run it many times.
type Step struct {
	names                   string
	feeds, fetches, targets int
}

// NewStep takes the names of tensors, such as "x:0", and of target operations.
func NewStep(feeds, fetches, targets []string) Step {
	names := strings.Join(slices.Concat(feeds, fetches, targets), "\x00") + "\x00"
	return Step{names, len(feeds), len(fetches), len(targets)}
}

// RunOptions are the optional parts of a run.
type RunOptions struct {
	Options  *tfpb.RunOptions
	Metadata *tfpb.RunMetadata // filled in by the run
	// CopyResults is for graphs with reference variables, which change in place after they are fetched.
	CopyResults bool
}

// Start is [Session.Run] on another goroutine, where an abort gives [ErrAborted].
func (s *Session) Start(step Step, feeds []*tensor.Tensor, options RunOptions) <-chan Outcome {
	return s.owner.start(func() ([]*tensor.Tensor, error) { return s.Run(step, feeds, options) })
}

// Run gives one tensor for each of the step's fetches. An abort ends the process.
func (s *Session) Run(step Step, feeds []*tensor.Tensor, options RunOptions) ([]*tensor.Tensor, error) {
	if len(feeds) != step.feeds {
		return nil, &Error{InvalidArgument, fmt.Sprintf("%d tensors for %d feeds", len(feeds), step.feeds)}
	}
	var encodedOptions []byte
	if options.Options != nil {
		var err error
		encodedOptions, err = proto.Marshal(options.Options)
		if err != nil {
			return nil, err
		}
	}
	if !s.enter() {
		return nil, errClosed
	}
	defer s.leave()

	tensors := make([]*C.TF_Tensor, step.feeds+step.fetches)
	temporary := make([]bool, len(feeds))
	for i, feed := range feeds {
		var err error
		tensors[i], temporary[i], err = toC(feed)
		if err != nil {
			deleteTensors(tensors[:i], temporary)
			return nil, err
		}
	}
	var metadata *C.TF_Buffer
	if options.Metadata != nil {
		metadata = C.TF_NewBuffer()
	}
	failure := C.tfr_run(s.c, unsafe.Pointer(unsafe.SliceData(encodedOptions)), C.size_t(len(encodedOptions)),
		(*C.char)(unsafe.Pointer(unsafe.StringData(step.names))), unsafe.SliceData(tensors),
		(*C.char)(unsafe.Pointer(unsafe.SliceData(temporary))),
		C.int(step.feeds), C.int(step.fetches), C.int(step.targets), metadata)
	defer runtime.KeepAlive(feeds)

	results := make([]*tensor.Tensor, step.fetches)
	for i, c := range tensors[step.feeds:] {
		if c != nil {
			results[i] = fromC(c, options.CopyResults, feeds)
		}
	}
	err := takeBuffer(metadata, options.Metadata)
	if failure != nil {
		return nil, takeStatus(failure)
	}
	return results, err
}

func deleteTensors(tensors []*C.TF_Tensor, chosen []bool) {
	for i, c := range tensors {
		if chosen[i] {
			C.TF_DeleteTensor(c)
		}
	}
}
