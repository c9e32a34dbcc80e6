package keys

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session/format/checkpoint"
	"github.com/tfrepl/tfrepl/tensor"
)

// write makes a checkpoint with these keys. Names, if not nil, gives the name that TensorFlow 2 records for each.
func write(t *testing.T, keying checkpoint.Keying, keys []string, names []string) *Stored {
	t.Helper()
	content := map[string]*tensor.Tensor{}
	objects := new(tfpb.TrackableObjectGraph)
	for i, key := range keys {
		content[key] = tensor.Scalar(1.0)
		if names != nil {
			attribute := &tfpb.TrackableObjectGraph_TrackableObject_SerializedTensor{
				Name:          "VARIABLE_VALUE",
				FullName:      names[i],
				CheckpointKey: key,
			}
			object := new(tfpb.TrackableObjectGraph_TrackableObject)
			object.Attributes = append(object.Attributes, attribute)
			objects.Nodes = append(objects.Nodes, object)
		}
	}
	encoded, err := proto.Marshal(objects)
	testenv.Must(t, err)
	content[checkpoint.ObjectGraphKey] = tensor.Scalar(string(encoded))
	prefix := filepath.Join(t.TempDir(), "c")
	testenv.Must(t, checkpoint.Write(t.Context(), prefix, content, keying))
	c, err := checkpoint.Open(prefix)
	testenv.Must(t, err)
	stored, err := In(c)
	testenv.Must(t, err)
	return stored
}

func TestKeysStayAsReleased(t *testing.T) {
	first, second := &Variable{Wants: "h/w", Name: "w"}, &Variable{Wants: "h/w", Name: "w"}
	variables := []*Variable{
		first, second, {Wants: "h/w_1", Name: "w_1"},
		{Wants: "y/Variable"}, {Wants: "y/Variable"},
		{Name: "t", IsTable: true},
		{Wants: "step", Role: "Adam", Owner: first}, {Wants: "step", Role: "Adam", Owner: first},
		{Wants: "d", Role: "beta1_power", Owner: first}, {Wants: "g", Role: "beta1_power", Owner: second},
	}
	assigned := Assign(variables)
	var got []string
	for _, v := range variables {
		got = append(got, assigned[v])
	}
	const want = "[h/w_2 h/w h/w_1 y/Variable y/Variable_1 t-keys h/w_2/Adam h/w_2/Adam_1 d/beta1_power g/beta1_power]"
	if fmt.Sprint(got) != want {
		t.Errorf("got %v", got)
	}
}

// build makes a variable for each layer, as the language describes them: it has an origin only if it shares its key.
func build(layers []string) (variables []*Variable) {
	for i, layer := range layers {
		name := layer[:1]
		sharesKey := func(other string) bool { return other != layer && other[:1] == name }
		v := &Variable{Wants: name, Name: name, HoldsName: !slices.ContainsFunc(layers[i:], sharesKey)}
		if slices.ContainsFunc(layers, sharesKey) {
			v.Origin = []string{"out=build", layer + "=dense", name}
		}
		variables = append(variables, v)
	}
	return variables
}

func TestNoLayerTakesAnothersKeyInSilence(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() []string {
		layers := []string{"w1", "w2", "w3", "b1", "b2"}
		random.Shuffle(len(layers), func(i, j int) { layers[i], layers[j] = layers[j], layers[i] })
		return layers[:1+random.IntN(len(layers))]
	}
	certain := 0
	for range 60 {
		savedLayers := pick()
		saved := build(savedLayers)
		assigned, layerOf := Assign(saved), map[string]string{}
		var keys []string
		for i, v := range saved {
			keys, layerOf[assigned[v]] = append(keys, assigned[v]), savedLayers[i]
		}
		stored := write(t, assigned.Keying(), keys, nil)
		for range 30 {
			layers := pick()
			variables := build(layers)
			pairing := stored.Pair(variables, false)
			if pairing.Refusals != nil || pairing.ByOrder != nil {
				continue
			}
			for i, v := range variables {
				key := pairing.Found[v]
				// A key that one variable on each side asks for is its own, whatever line made it.
				if key == "" || v.Origin == nil && stored.origins[key] == nil {
					continue
				}
				certain++
				if layerOf[key] != layers[i] {
					t.Fatalf("%s of %v took the key %s, of %s in %v", layers[i], layers, key, layerOf[key], savedLayers)
				}
			}
		}
	}
	if certain < 100 {
		t.Errorf("only %d pairings were certain", certain)
	}
}

func TestByNameFindsOneScope(t *testing.T) {
	stored := write(t, scopedField, []string{"m/a/w", "m/a/w/Adam", "m/b", "n/a/w", "xb"}, nil)
	if keys, err := stored.ByName([]string{"a/w", "b", "xb"}); err != nil ||
		fmt.Sprint(keys) != "map[a/w:m/a/w b:m/b xb:xb]" {
		t.Errorf("got %v, %v", keys, err)
	}
	if keys, err := stored.ByName([]string{"b", "c"}); keys != nil || err != nil {
		t.Errorf("got %v, %v", keys, err)
	}
	_, err := stored.ByName([]string{"a/w"})
	testenv.WantError(t, err, "more than once", "m/a/w", "n/a/w")
}

func TestRecordedNamesCountOnlyWhereTheyAreUnique(t *testing.T) {
	stored := write(t, checkpoint.Unstated, []string{"0", "1", "2"}, []string{"head/kernel", "bias", "bias"})
	if keys, err := stored.ByName([]string{"head/kernel"}); err != nil || keys["head/kernel"] != "0" {
		t.Errorf("got %v, %v", keys, err)
	}
	_, err := stored.ByName([]string{"head/kernel", "bias"})
	testenv.WantError(t, err, "more than once")

	kernel, bias := &Variable{Wants: "m/head/kernel", Name: "head/kernel"}, &Variable{Wants: "m/bias", Name: "bias"}
	if p := stored.Pair([]*Variable{kernel, bias}, false); p.Found[kernel] != "0" || p.Missing[bias] != "bias" {
		t.Errorf("got %+v", p)
	}
}

func TestWeightsAreNoStateOfTraining(t *testing.T) {
	got := Weights([]string{
		"h/w",
		"h/w/Adam_1",
		"d/beta2_power",
		"h/random_2",
		"global_step",
		"randomness/w",
		"Adam/w",
		"net/kernel/.OPTIMIZER_SLOT/optimizer/m" + attributeSuffix,
		"optimizer/_iterations" + attributeSuffix,
		"net/kernel" + attributeSuffix,
	})
	if fmt.Sprint(got) != "[h/w randomness/w Adam/w net/kernel]" {
		t.Errorf("got %v", got)
	}
}

func FuzzHeader(f *testing.F) {
	f.Add(`{"w":["a"],"w_1":[]}`)
	f.Add(`{"w":null}`)
	f.Fuzz(func(t *testing.T, origins string) {
		keying := scopedField + originsTag + string(protowire.AppendString(nil, origins))
		stored := write(t, checkpoint.Keying(keying), []string{"w", "w_1"}, nil)
		if p := stored.Pair(build([]string{"w1", "w2"}), false); p.Refusals == nil && len(p.Found) != 2 {
			t.Errorf("got %+v", p)
		}
		_, _ = stored.Counterparts(stored) // it must not panic
	})
}
