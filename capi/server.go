package capi

// #include "tf.h"
import "C"

import (
	"unsafe"

	"github.com/tfrepl/tfrepl/capi/tfpb"
)

// StartServer starts a worker of TensorFlow's distributed runtime and gives its target.
//
// The worker listens on every interface, whatever host def names, and runs any graph for
// anyone. TensorFlow cannot stop one, so it lasts as long as the process.
func StartServer(def *tfpb.ServerDef) (target string, err error) {
	withoutSignals(func() { target, err = startServer(def) })
	return target, err
}

func startServer(def *tfpb.ServerDef) (target string, err error) {
	var server *C.TF_Server
	err = send(def, func(data unsafe.Pointer, size C.size_t, status *C.TF_Status) {
		server = C.TF_NewServer(data, size, status)
	})
	if err != nil {
		return "", err
	}
	if err := check(func(status *C.TF_Status) { C.TF_ServerStart(server, status) }); err != nil {
		return "", err
	}
	return C.GoString(C.TF_ServerTarget(server)), nil
}
