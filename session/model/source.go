package model

import "github.com/tfrepl/tfrepl/session"

// Of gives the load that op came from, or nil.
func Of(op *session.Op) *Model {
	if o := originOf(op); o != nil {
		return o.model
	}
	return nil
}
