package capi

// #include "tf.h"
import "C"

import (
	"errors"
	"fmt"
	"unsafe"

	"google.golang.org/protobuf/proto"
)

// Code is TensorFlow's status code.
type Code int

// The status codes.
const (
	OK Code = iota
	Cancelled
	Unknown
	InvalidArgument
	DeadlineExceeded
	NotFound
	AlreadyExists
	PermissionDenied
	ResourceExhausted
	FailedPrecondition
	Aborted
	OutOfRange
	Unimplemented
	Internal
	Unavailable
	DataLoss
	Unauthenticated
)

// Error is a failure that TensorFlow reported.
type Error struct {
	Code    Code
	Message string
}

func (e *Error) Error() string { return e.Message }

// CodeOf gives the code of the *Error in err's chain: OK for nil and Unknown if there is none.
func CodeOf(err error) Code {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure.Code
	}
	if err != nil {
		return Unknown
	}
	return OK
}

// check makes a call with a fresh status and returns what it reported.
func check(call func(status *C.TF_Status)) error {
	status := C.TF_NewStatus()
	call(status)
	return takeStatus(status)
}

func takeStatus(status *C.TF_Status) error {
	defer C.TF_DeleteStatus(status)
	if code := Code(C.TF_GetCode(status)); code != OK {
		return &Error{Code: code, Message: C.GoString(C.TF_Message(status))}
	}
	return nil
}

// send makes a call with the encoding of message.
func send(message proto.Message, call func(data unsafe.Pointer, size C.size_t, status *C.TF_Status)) error {
	encoded, err := proto.Marshal(message)
	if err != nil {
		return fmt.Errorf("encoding %T: %w", message, err)
	}
	return sendBytes(encoded, call)
}

func sendBytes(encoded []byte, call func(data unsafe.Pointer, size C.size_t, status *C.TF_Status)) error {
	return check(func(status *C.TF_Status) {
		call(unsafe.Pointer(unsafe.SliceData(encoded)), C.size_t(len(encoded)), status)
	})
}

// receive decodes what a call writes to a buffer.
func receive(message proto.Message, call func(buffer *C.TF_Buffer, status *C.TF_Status)) error {
	buffer := C.TF_NewBuffer()
	err := check(func(status *C.TF_Status) { call(buffer, status) })
	return errors.Join(err, takeBuffer(buffer, message))
}

// takeBuffer decodes and frees a buffer, which may be nil.
func takeBuffer(buffer *C.TF_Buffer, message proto.Message) error {
	if buffer == nil {
		return nil
	}
	defer C.TF_DeleteBuffer(buffer)
	return proto.Unmarshal(unsafe.Slice((*byte)(buffer.data), buffer.length), message)
}
