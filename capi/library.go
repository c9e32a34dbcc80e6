// Package capi binds TensorFlow's C library, which it loads at run time.
//
// Call [Load] before anything else. A [Graph] or [Session] is freed by its Close method. A
// tensor that a run returns is freed by Go's collector, which is told of its size.
package capi

/*
#cgo CFLAGS: -O2
#cgo linux LDFLAGS: -ldl
#include "heap.h"
#include "tf.h"
*/
import "C"

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"unsafe"
)

var library struct {
	sync.Mutex
	path      string
	tunesHeap C.int
}

// TuneHeap makes [Load] set up the C heap for TensorFlow, which takes a fifth off its start-up and
// keeps large tensors from being mapped anew each time. That is for a main package to decide.
func TuneHeap() {
	library.Lock()
	defer library.Unlock()
	library.tunesHeap = 1
}

// TrimHeap gives back to the system what TensorFlow has freed.
func TrimHeap() { C.tfr_trim_heap() }

// Load opens the library file at path: libtensorflow, or Python's libtensorflow_cc.
// A process holds one library, so once a call has succeeded later ones do nothing.
func Load(path string) error {
	library.Lock()
	defer library.Unlock()
	if library.path != "" {
		return nil
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	if err := setDefaultEnvironment(); err != nil {
		return err
	}
	startSpareThreads()
	if message := C.tfr_load(cString(path), library.tunesHeap); message != nil {
		defer C.free(unsafe.Pointer(message))
		return errors.New(C.GoString(message))
	}
	library.path = path
	return catchFaults(false)
}

const oneDNNSetting = "TF_ENABLE_ONEDNN_OPTS"

// setDefaultEnvironment makes the settings that TensorFlow takes only from the environment.
func setDefaultEnvironment() error {
	settings := map[string]string{
		"TF_CPP_MIN_LOG_LEVEL": "3",
		// Otherwise the first session fixes the number of intra-op threads for all others.
		"TF_OVERRIDE_GLOBAL_THREADPOOL": "1",
	}
	if runtime.GOARCH == "amd64" {
		settings[oneDNNSetting] = "1" // TensorFlow leaves it off without AVX-512, where it is faster too
	}
	// oneDNN brings a pool for large tensors. Without one, their aligned blocks scatter glibc's heap.
	if on, err := strconv.ParseBool(os.Getenv(oneDNNSetting)); err == nil && !on {
		settings["TF_CPU_ALLOCATOR_USE_BFC"], settings["TF_CPU_BFC_MEM_LIMIT_IN_MB"] = "true", strconv.Itoa(1<<24)
	}
	for name, value := range settings {
		if _, set := os.LookupEnv(name); !set {
			if err := os.Setenv(name, value); err != nil {
				return err
			}
		}
	}
	return nil
}

// Path is the file that [Load] opened, or "" before it has.
func Path() string {
	library.Lock()
	defer library.Unlock()
	return library.path
}

// Version is the loaded library's release, such as "2.19.1".
func Version() string { return C.GoString(C.TF_Version()) }

// cString gives s in Go memory, for C to read during one call.
func cString(s string) *C.char { return (*C.char)(unsafe.Pointer(unsafe.StringData(s + "\x00"))) }

// startSpareThreads leaves Go some idle threads. No thread can be made during dlopen, so
// without them the rest of the program, a prompt for one, stands still until it returns.
func startSpareThreads() {
	const spare = 6
	var started, idle sync.WaitGroup
	started.Add(spare)
	for range spare {
		idle.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			started.Done()
			started.Wait()
		})
	}
	idle.Wait()
	// This stops the world, and so waits for a thread that is still being made. It would hold up any collection.
	runtime.ReadMemStats(new(runtime.MemStats))
}
