package modelfile

import "github.com/tfrepl/tfrepl/tensor"

// Type gives a stored tensor's dtype and shape, and reports whether [Checkpoint.Read] can read it.
func (c *Checkpoint) Type(key string) (tensor.DType, tensor.Shape, bool) {
	entry := c.entries[key]
	return tensor.DType(entry.GetDtype()), entry.GetShape().Decode(), c.canRead(key)
}
