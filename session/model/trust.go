package model

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tfrepl/tfrepl/internal/modelfile"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// UntrustedError reports something that a model may do only with [Options.Trust].
type UntrustedError struct {
	Subject string // an op's type, or an asset
	Reason  string
}

func (e *UntrustedError) Error() string {
	return fmt.Sprintf("refused: %s %s\n%s", e.Subject, e.Reason, trustAdvice)
}

const (
	trustAdvice = "if you trust this model, load it with trust=True"

	writesFiles  = "writes files"
	connects     = "can open connections"
	loadsCode    = "runs code that cannot be checked"
	notKnownSafe = "is not known to be harmless"
)

// opPattern matches whole op names, with or without a version such as V2.
func opPattern(alternatives string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(Experimental)?(` + strings.Join(strings.Fields(alternatives), "|") + `)(V\d)?$`)
	})
}

// harmful ops are refused whether or not TensorFlow calls them stateful, which many of them it does not.
var harmful = []struct {
	ops    func() *regexp.Regexp
	reason string
}{
	{opPattern(`WriteFile Save SaveSlices SaveDataset DistributedSave MergeV2Checkpoints DatasetToTFRecord SnapshotDataset
		Create\w+Writer Write\w*Summary ImportEvent DumpTensor CalibrationStatisticsSaver SqlDataset LMDB\w+`), writesFiles},
	{opPattern(`DataServiceDataset RegisterDataset Rpc\w* RemoteCall _?(Host)?(Send|Recv) Collective\w+ DTensor\w+ Nccl\w+
		FileSystemSetConfiguration Snapshot\w+Dataset SnapshotDatasetReader ImmutableConst`), connects},
	{opPattern(`(Eager)?PyFunc(Stateless)? DatasetFromGraph XlaCallModule XlaCustomCall MlirPassthroughOp TfLiteSubgraphExecute`), loadsCode},
	{opPattern(`Abort`), "ends the process"},
}

// harmless are the stateful ops that touch nothing but memory. Any other is refused.
var harmless = opPattern(`
	Variable TemporaryVariable VarHandleOp VarIsInitializedOp VariableShape ReadVariableOp Assign(Add|Sub)?VariableOp
	DisableCopyOnRead DestroyResourceOp Resource(Sparse)?Apply\w+ Resource(Gather|Scatter)\w* ResourceStridedSliceAssign ResourceCountUpTo
	(Anonymous)?(Mutable)?(Dense)?HashTable(OfTensors)? LookupTable\w+ InitializeTable InitializeTableFromDataset
	If While Case StatefulPartitionedCall Xla(If|While|Dequantize) DeviceIndex
	Assert CheckNumerics Print Timestamp Empty DeepCopy GuaranteeConst
	TensorArray\w* Stack(Push|Pop|Close)? Mutex(Lock)? ConsumeMutexLock \w+SparseToTensorsMap TakeManySparseFromTensorsMap
	(Padding)?FIFOQueue PriorityQueue RandomShuffleQueue Queue\w+ Barrier (Resource|Sparse)?ConditionalAccumulator ResourceAccumulator\w+
	(Ordered)?Map(Stage|Unstage|UnstageNoKey|Peek|Size|IncompleteSize|Clear) Stage(Peek|Size|Clear)? Unstage
	Random(Uniform|UniformInt|StandardNormal|Gamma|Poisson|Shuffle|Crop) (Parameterized)?TruncatedNormal Multinomial
	Stateful(Uniform\w*|StandardNormal|TruncatedNormal|RandomBinomial) Rng(ReadAnd)?Skip NonDeterministicInts StatelessRandomGetAlg
	\w+CandidateSampler SampleDistortedBoundingBox (Is)?BoostedTrees\w+ CudnnRNN\w*
	(Tensor|TensorSlice|SparseTensorSlice|Range|List|Random|Shuffle|ShuffleAndRepeat|Reduce|GroupByReducer|Generator|Cache)Dataset
	DatasetToSingleElement (Anonymous|OneShot|Make|Delete)?Iterator IteratorGetNext(Sync|AsOptional)? Iterator(To|From)StringHandle
	(Anonymous|Dummy|Delete)((Random)?SeedGenerator|MemoryCache) DummyIterationCounter
	DebugIdentity`)

// pathInputs gives the inputs through which ops are told of files to read. Reading is
// allowed, but TensorFlow takes URLs such as gs://... for paths too.
var pathInputs = map[string][]int{
	"ReadFile": {0}, "MatchingFiles": {0}, "MatchingFilesDataset": {0}, "GenerateVocabRemapping": {0, 1},
	"InitializeTableFromTextFile": {1}, "InitializeTableFromTextFileV2": {1},
	"Restore": {0}, "RestoreSlice": {0}, "RestoreV2": {0}, "LoadAndRemapMatrix": {0},
	"TextLineDataset": {0}, "TFRecordDataset": {0}, "TFRecordDatasetV2": {0}, "CSVDataset": {0}, "CSVDatasetV2": {0},
	"FixedLengthRecordDataset": {0}, "FixedLengthRecordDatasetV2": {0},
}

const urlMark = "://"

// refusalOf says why an untrusted model may not run n, or gives "".
func refusalOf(n *modelfile.Node, def *session.OpDef) string {
	has := func(attr string) bool { return len(n.Attrs[attr].GetList().GetS()) > 0 }
	stream, descriptors := n.Text("output_stream"), n.Text("descriptor_source")
	switch {
	case has("debug_urls") || has("debug_ops_spec"):
		return "writes files or opens connections"
	case strings.Contains(stream, urlMark):
		return writesFiles
	case strings.Contains(n.Text("vocab_file"), urlMark),
		strings.Contains(descriptors, urlMark) && !hasAnyPrefix(descriptors, "local://", "bytes://"):
		return connects
	case n.Is("CacheDataset", "CacheDatasetV2") && !slices.Equal(n.Input(1).Node.Strings(), []string{""}):
		return writesFiles
	}
	return refusalOfType(def)
}

var refusals sync.Map // op type → reason

func refusalOfType(def *session.OpDef) string {
	name := def.GetName()
	if known, ok := refusals.Load(name); ok {
		return known.(string)
	}
	reason := ""
	if def.GetIsStateful() && pathInputs[name] == nil && !harmless().MatchString(name) {
		reason = notKnownSafe
	}
	for _, group := range harmful {
		if group.ops().MatchString(name) {
			reason = group.reason
		}
	}
	refusals.Store(name, reason)
	return reason
}

// guard makes spec refuse to run, or refuse URLs among its paths, as an untrusted op must.
func guard(b *session.Builder, n *modelfile.Node, def *session.OpDef, spec *session.OpSpec) {
	reason := refusalOf(n, def)
	for _, i := range pathInputs[spec.Type] {
		if i >= len(spec.Inputs) || spec.Inputs[i].DType() != tensor.String {
			continue // the op cannot be built
		}
		if paths := spec.Inputs[i].Constant(); paths == nil {
			spec.Inputs[i] = withoutURLs(b.In(session.Scope{Device: b.Scope().Device}), n, spec.Inputs[i])
		} else if slices.ContainsFunc(tensor.Values[string](paths), func(path string) bool { return strings.Contains(path, urlMark) }) {
			reason = "reads a URL, which opens a connection"
		}
	}
	if reason != "" {
		spec.Refusal = &UntrustedError{Subject: n.Op, Reason: reason}
	}
}

// withoutURLs checks paths that are known only during a run. It also blanks them, since
// TensorFlow's optimiser may run an op on constant inputs without waiting for the check.
func withoutURLs(b *session.Builder, n *modelfile.Node, paths *session.Node) *session.Node {
	const url = "(?s).*" + urlMark + ".*"
	refusal := &UntrustedError{Subject: n.Op, Reason: "was given a URL, which opens a connection"}
	constant := constantsBeside(b, paths)
	isURL := b.Op("StaticRegexFullMatch", b.Op("Reshape", paths, constant([]int{-1})), session.Attrs{"pattern": url})
	message := constant(strings.ReplaceAll(refusal.Error(), "\n", "; "))
	check := b.Op("Assert", b.Op("LogicalNot", b.Op("Any", isURL, constant(0))), []any{message})
	return b.After(check).Op("StaticRegexReplace", paths, session.Attrs{"pattern": url, "rewrite": ""})
}

// constantsBeside makes constants that are inside whatever TensorFlow 1 loop n is in.
func constantsBeside(b *session.Builder, n *session.Node) func(value any) *session.Node {
	beside := b.After(b.Op("Identity", n))
	return func(value any) *session.Node { return beside.Const(value, tensor.Invalid) }
}
