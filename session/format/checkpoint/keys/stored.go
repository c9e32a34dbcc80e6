package keys

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tfrepl/tfrepl/session/format/checkpoint"
)

// What tfrepl says of its keys is kept in two fields of a checkpoint's header that TensorFlow passes over.
const (
	scopedField = "\xc0\x3e\x01" // field 1000 is 1: the keys are those of [Assign]
	originsTag  = "\xca\x3e"     // field 1001 is JSON: the origin of each key that has one
)

// Keying is what the header of a checkpoint with these keys says of them.
func (m Map) Keying() checkpoint.Keying {
	origins := map[string][]string{}
	for v, key := range m {
		if v.Origin != nil {
			origins[key] = v.Origin
		}
	}
	if len(origins) == 0 {
		return scopedField
	}
	encoded, _ := json.Marshal(origins) // strings cannot fail
	return checkpoint.Keying(protowire.AppendBytes([]byte(scopedField+originsTag), encoded))
}

// Stored is the keys of a checkpoint, with all that it says of them.
type Stored struct {
	c        *checkpoint.Checkpoint
	isScoped bool
	origins  map[string][]string
	byName   map[string][]string // the keys of the variables that TensorFlow 2 knew by each name
}

// In reads what c says of its keys.
func In(c *checkpoint.Checkpoint) (*Stored, error) {
	s := &Stored{c: c, byName: map[string][]string{}}
	rest, isScoped := strings.CutPrefix(string(c.Keying()), scopedField)
	s.isScoped = isScoped
	if field, found := strings.CutPrefix(rest, originsTag); found {
		encoded, _ := protowire.ConsumeBytes([]byte(field))
		if json.Unmarshal(encoded, &s.origins) != nil {
			s.origins = nil // pairings then have notices
		}
	}
	objects, err := c.Objects()
	for _, object := range objects {
		for _, attribute := range object.GetAttributes() {
			if name := attribute.GetFullName(); name != "" && attribute.GetName() == "VARIABLE_VALUE" {
				s.byName[name] = append(s.byName[name], attribute.GetCheckpointKey())
			}
		}
	}
	return s, err
}

// attributeSuffix ends the key of a variable in a checkpoint of TensorFlow 2.
const attributeSuffix = "/.ATTRIBUTES/VARIABLE_VALUE"

// find gives the stored key that a variable's key stands for, or "". In a checkpoint of
// TensorFlow 2 that is the attribute of that name, or else the only variable of that name.
func (s *Stored) find(key string) string {
	switch {
	case s.c.Has(key):
		return key
	case s.c.Has(key + attributeSuffix):
		return key + attributeSuffix
	case len(s.byName[key]) == 1 && s.c.Has(s.byName[key][0]):
		return s.byName[key][0]
	}
	return ""
}

func (s *Stored) has(key string) bool { return s.find(key) != "" }

// HasTables reports whether the checkpoint holds a table.
func (s *Stored) HasTables() bool {
	return slices.ContainsFunc(s.c.Keys(), func(key string) bool { return s.c.Has(ValuesOf(key)) })
}

// Others lists the keys that are not among those taken, or the values of a table among them.
func (s *Stored) Others(taken []string) []string {
	isTaken := map[string]bool{}
	for _, key := range taken {
		isTaken[key], isTaken[ValuesOf(key)] = true, true
	}
	return slices.DeleteFunc(s.c.Keys(), func(key string) bool { return isTaken[key] })
}

// trainingState matches the keys of slots, random streams and counters, as tfrepl, TensorFlow and Keras write them.
// It decides only whether a key that nothing takes is worth a notice.
const trainingState = `(^|/)(beta[12]_power|global_step|save_counter|optimizer|keras_api|\.OPTIMIZER_SLOT)(_\d+)?(/|$)` +
	`|(^|/)(random|Adam|Momentum|RMSProp|Adagrad|Adadelta|Ftrl|ExponentialMovingAverage)(_\d+)?$` +
	`|/_?seed_generator/`

// Weights lists those of keys that are part of a model, and not of the state of its training.
func Weights(keys []string) (weights []string) {
	if len(keys) == 0 {
		return nil
	}
	isTrainingState := regexp.MustCompile(trainingState).MatchString
	for _, key := range keys {
		if !isTrainingState(key) {
			weights = append(weights, strings.TrimSuffix(key, attributeSuffix))
		}
	}
	return weights
}
