package checkpoint

import (
	"encoding/json"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// Keying is what the writer of a checkpoint says of its keys. It is kept in fields of the header that TensorFlow passes over.
type Keying string

// The keyings.
const (
	Unstated Keying = ""
	Scoped   Keying = "\xc0\x3e\x01" // a variable is under the user's name for what it is part of; field 1000 is 1
)

// Keying is what was given to [Write].
func (c *Checkpoint) Keying() Keying { return c.keying }

// originsTag begins field 1001, which holds JSON.
const originsTag = "\xca\x3e"

// ScopedWith is [Scoped], with the steps by which the variables of some keys were made.
func ScopedWith(origins map[string][]string) Keying {
	if len(origins) == 0 {
		return Scoped
	}
	encoded, _ := json.Marshal(origins) // strings cannot fail
	return Keying(protowire.AppendBytes([]byte(Scoped+originsTag), encoded))
}

// IsScoped reports whether k is [Scoped], with or without origins.
func (k Keying) IsScoped() bool { return strings.HasPrefix(string(k), string(Scoped)) }

// Origins gives what [ScopedWith] took, or nil.
func (k Keying) Origins() (origins map[string][]string) {
	field, found := strings.CutPrefix(string(k), string(Scoped+originsTag))
	if encoded, _ := protowire.ConsumeBytes([]byte(field)); !found || json.Unmarshal(encoded, &origins) != nil {
		return nil
	}
	return origins
}
