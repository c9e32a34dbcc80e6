package capi

// #include "tf.h"
import "C"

// Device is something that ops can run on.
type Device struct {
	Name        string // such as "/job:localhost/replica:0/task:0/device:CPU:0"
	Type        string // such as "CPU"
	MemoryBytes int64
	Incarnation uint64 // changes when the device's process restarts
}

// Devices lists the session's devices: those of the whole cluster if it has a target.
func (s *Session) Devices() ([]Device, error) {
	if !s.enter() {
		return nil, errClosed
	}
	defer s.leave()
	var list *C.TF_DeviceList
	err := check(func(status *C.TF_Status) { list = C.TF_DeprecatedSessionListDevices(s.c, status) })
	defer C.TF_DeleteDeviceList(list)
	if err != nil {
		return nil, err
	}
	var devices []Device
	err = check(func(status *C.TF_Status) {
		for i := range C.TF_DeviceListCount(list) {
			devices = append(devices, Device{
				Name:        C.GoString(C.TF_DeviceListName(list, i, status)),
				Type:        C.GoString(C.TF_DeviceListType(list, i, status)),
				MemoryBytes: int64(C.TF_DeviceListMemoryBytes(list, i, status)),
				Incarnation: uint64(C.TF_DeviceListIncarnation(list, i, status)),
			})
		}
	})
	return devices, err
}
