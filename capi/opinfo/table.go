package opinfo

// table names ops without a version such as V2 or the prefix Experimental, and so with all of them.
// A * stands for any text, and a name after = is exact.
var table = []struct {
	traits Traits
	ops    string
}{
	{NeedsFeed | Placeholder | Aliases | Quick, `Placeholder`},
	{Placeholder | Aliases | Quick, `PlaceholderWithDefault`},
	{PassesOn | Aliases | Quick, `Identity RefIdentity StopGradient PreventGradient`},
	{PassesOn | Quick, `Snapshot`},
	{PassesOn | Aliases | Branches | Loops, `Enter RefEnter`},
	{Aliases | Branches | Quick, `Switch RefSwitch _SwitchN`},
	{Aliases | Quick, `Const NoOp IdentityN Reshape ExpandDims Squeeze EnsureShape Bitcast Merge`},
	{ReadsShape | Quick, `Shape ShapeN Size Rank`},
	{Calls, `PartitionedCall StatefulPartitionedCall`},
	{Chooses, `If StatelessIf Case StatelessCase`},
	{Loops, `While StatelessWhile For`},

	{
		Elementwise | Quick,
		`Add Sub Mul Div RealDiv DivNoNan MulNoNan FloorDiv FloorMod Pow Maximum Minimum SquaredDifference Atan2 Xlogy Xdivy
		Equal NotEqual Less LessEqual Greater GreaterEqual LogicalAnd LogicalOr LogicalNot BitwiseAnd BitwiseOr BitwiseXor Invert
		Neg Abs Sign Square Sqrt Rsqrt Reciprocal Inv Exp Expm1 Log Log1p Floor Ceil Round Rint IsNan IsInf IsFinite Cast
		Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Erf Erfc Sigmoid Relu Relu6 LeakyRelu Elu Selu Softplus Softsign
		SqrtGrad RsqrtGrad ReciprocalGrad TanhGrad SigmoidGrad ReluGrad Relu6Grad LeakyReluGrad EluGrad SeluGrad SoftplusGrad
		=SelectV2 ZerosLike OnesLike`,
	},
	{
		Elementwise,
		`Mod TruncateDiv TruncateMod LeftShift RightShift Xlog1py Complex Real Imag Conj ComplexAbs Lgamma Digamma Erfinv`,
	},
	{Slices | ReadsPart | Quick, `StridedSlice Slice`},
	{Slices | Quick, `Split Unpack`},
	{Slices, `SplitV TensorListGetItem`},
	{Local | Harmless | Quick, `DeepCopy`},
	{ReadsPart, `Gather GatherNd`},
	{
		Quick,
		`AddN =Select BiasAdd BiasAddGrad Sum Mean Prod Max Min All Any ArgMax ArgMin Cumsum Softmax LogSoftmax L2Loss
		SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits Fill Range BroadcastTo BroadcastArgs BroadcastGradientArgs
		Pack =ConcatV2 ConcatOffset Tile OneHot =ReverseV2 InvertPermutation ClipByValue StridedSliceGrad
		StatelessRandomUniform StatelessRandomNormal`,
	},
	{ChecksIntegers, `Div FloorDiv FloorMod Pow SparseSoftmaxCrossEntropyWithLogits InvertPermutation`},
	{
		Streams,
		`Add AddN Sub Mul Neg Abs Square Maximum Minimum Relu Relu6 ReluGrad Cast Fill ZerosLike OnesLike Sum Mean L2Loss BiasAdd
		Equal NotEqual Less LessEqual Greater GreaterEqual LogicalAnd LogicalOr LogicalNot =ConcatV2 Pack DeepCopy`,
	},
	{Product | Quick, `MatMul`},
	{Product, `*MatMul* Einsum`},
	{Convolution, `*Conv2* *Conv3* Conv`},
	{Pool, `MaxPool MaxPoolGrad MaxPool3D MaxPool3DGrad AvgPool AvgPoolGrad AvgPool3D AvgPool3DGrad`},
	{
		Decomposition,
		`Cholesky Eig LogMatrixDeterminant Lu MatrixDeterminant MatrixInverse MatrixLogarithm MatrixSolve MatrixSolveLs
		MatrixSquareRoot MatrixTriangularSolve Qr SelfAdjointEig Svd`,
	},
	{Decodes, `Decode*Jpeg DecodePng DecodeGif DecodeBmp DecodeImage IteratorGetNext*`},

	{
		Portable | ReadsState | Harmless | Quick,
		`VarHandleOp =HashTableV2 =MutableHashTableV2 =MutableHashTableOfTensorsV2`,
	},
	{ReadsVariable | Harmless | Aliases | Quick, `ReadVariableOp`},
	{ReadsVariable | Harmless | Quick, `VariableShape VarIsInitializedOp DisableCopyOnRead`},
	{ReadsVariable | Harmless | ReadsPart, `ResourceGather*`},
	{WritesVariable | Harmless | Quick | Aliases | FindsByName, `AssignVariableOp`},
	{WritesVariable | Harmless | Quick, `AssignAddVariableOp AssignSubVariableOp
		ResourceApplyAdam ResourceApplyGradientDescent ResourceApplyMomentum ResourceApplyKerasMomentum`},
	{
		WritesVariable | Harmless,
		`ResourceApply* ResourceSparseApply* ResourceScatter* ResourceStridedSliceAssign ResourceCountUpTo`,
	},
	{MovesStream | Harmless | Quick, `RngReadAndSkip`},
	{
		MovesStream | Harmless,
		`RngSkip StatefulUniform* StatefulStandardNormal StatefulTruncatedNormal StatefulRandomBinomial`,
	},
	{WritesRef, `Assign AssignAdd AssignSub Apply* SparseApply* StridedSliceAssign CountUpTo
		ScatterUpdate ScatterAdd ScatterSub ScatterMul ScatterDiv ScatterMin ScatterMax ScatterNdUpdate ScatterNdAdd ScatterNdSub
		ScatterNdMax ScatterNdMin`},
	{
		Draws,
		`RandomUniform RandomUniformInt RandomStandardNormal RandomGamma RandomPoisson RandomShuffle RandomCrop Multinomial
		TruncatedNormal ParameterizedTruncatedNormal NonDeterministicInts *CandidateSampler SampleDistortedBoundingBox
		StatefulUniform* StatefulStandardNormal StatefulTruncatedNormal StatefulRandomBinomial`,
	},
	{DrawsFromSeed, `StatelessRandomUniform* StatelessRandomNormal StatelessRandomGamma StatelessRandomPoisson
		StatelessRandomBinomial Stateless*TruncatedNormal StatelessMultinomial StatelessShuffle
		StatelessSampleDistortedBoundingBox`},
	{
		ReadsState | Harmless,
		`Variable *HashTable *HashTableOfTensors LookupTableFind LookupTableSize LookupTableExport Empty CudnnRNN*`,
	},
	{Local | Harmless | Quick, `Assert CheckNumerics`},
	{Local | Harmless | Prints, `Print`},
	{Local | Harmless, `TensorArray* Stack StackPush StackPop StackClose TemporaryVariable Timestamp
		TensorDataset TensorSliceDataset RangeDataset ReduceDataset DatasetToSingleElement`},
	{Local, `XlaCallModule`},
	{Stalls, `RandomPoisson StatelessRandomPoisson StatelessRandomBinomial StatefulRandomBinomial`},
	{HidesNaN, `Softmax`},
	{OverwritesInput, `InplaceUpdate InplaceAdd InplaceSub`},

	// A stranger's model may run no stateful op but the Harmless ones and those that read files.
	{Harmless, `DestroyResourceOp LookupTable* InitializeTable InitializeTableFromDataset
		If While Case StatefulPartitionedCall XlaIf XlaWhile XlaDequantize DeviceIndex GuaranteeConst DebugIdentity
		Mutex MutexLock ConsumeMutexLock *SparseToTensorsMap TakeManySparseFromTensorsMap
		FIFOQueue PaddingFIFOQueue PriorityQueue RandomShuffleQueue Queue* Barrier *ConditionalAccumulator ResourceAccumulator*
		MapStage MapUnstage* MapPeek MapSize MapIncompleteSize MapClear OrderedMap* Stage StagePeek StageSize StageClear Unstage
		RandomUniform RandomUniformInt RandomStandardNormal RandomGamma RandomPoisson RandomShuffle RandomCrop Multinomial
		TruncatedNormal ParameterizedTruncatedNormal NonDeterministicInts StatelessRandomGetAlg
		*CandidateSampler SampleDistortedBoundingBox BoostedTrees* IsBoostedTrees*
		SparseTensorSliceDataset ListDataset RandomDataset ShuffleDataset ShuffleAndRepeatDataset GroupByReducerDataset
		GeneratorDataset CacheDataset Iterator AnonymousIterator OneShotIterator MakeIterator DeleteIterator IteratorGetNext*
		IteratorToStringHandle IteratorFromStringHandle *SeedGenerator *MemoryCache DummyIterationCounter`},
	// Nor may it run these, many of which TensorFlow does not call stateful.
	{
		WritesFiles,
		`WriteFile Save SaveSlices SaveDataset DistributedSave MergeV2Checkpoints DatasetToTFRecord SnapshotDataset
		Create*Writer Write*Summary ImportEvent DumpTensor CalibrationStatisticsSaver SqlDataset LMDB*`,
	},
	{
		Connects,
		`DataServiceDataset RegisterDataset Rpc* RemoteCall Send Recv _Send _Recv _HostSend _HostRecv HostSend HostRecv
		Collective* DTensor* Nccl* FileSystemSetConfiguration SnapshotChunkDataset SnapshotNestedDatasetReader SnapshotDatasetReader
		ListSnapshotChunksDataset ImmutableConst`,
	},
	{
		LoadsCode,
		`PyFunc PyFuncStateless EagerPyFunc DatasetFromGraph XlaCallModule XlaCustomCall MlirPassthroughOp TfLiteSubgraphExecute`,
	},
	{EndsProcess, `Abort`},
}

var pathInputs = map[string][]int{
	"ReadFile": {0}, "MatchingFiles": {0}, "MatchingFilesDataset": {0}, "GenerateVocabRemapping": {0, 1},
	"InitializeTableFromTextFile": {1}, "Restore": {0}, "RestoreSlice": {0}, "LoadAndRemapMatrix": {0},
	"TextLineDataset": {0}, "TFRecordDataset": {0}, "CSVDataset": {0}, "FixedLengthRecordDataset": {0},
}

var anonymous = map[string]string{
	"VarHandleOp":                 "VarHandleOp",
	"HashTableV2":                 "AnonymousHashTable",
	"MutableHashTableV2":          "AnonymousMutableHashTable",
	"MutableHashTableOfTensorsV2": "AnonymousMutableHashTableOfTensors",
}

var (
	forward        = ImagePorts{Inputs: []int{0}, Output: true}
	towardsInput   = ImagePorts{Inputs: []int{2}, Sizes: true, Output: true}
	towardsFilter  = ImagePorts{Inputs: []int{0, 2}}
	throughMaximum = ImagePorts{Inputs: []int{0, 1, 2}, Output: true}
	throughMean    = ImagePorts{Inputs: []int{1}, Sizes: true, Output: true}
	throughNorm    = ImagePorts{Inputs: []int{0, 1}, Output: true}
)

var images = map[string]ImagePorts{
	"Conv2D":                              forward,
	"Conv2DBackpropInput":                 towardsInput,
	"Conv2DBackpropFilter":                towardsFilter,
	"Conv3D":                              forward,
	"Conv3DBackpropInputV2":               towardsInput,
	"Conv3DBackpropFilterV2":              towardsFilter,
	"DepthwiseConv2dNative":               forward,
	"DepthwiseConv2dNativeBackpropInput":  towardsInput,
	"DepthwiseConv2dNativeBackpropFilter": towardsFilter,
	"MaxPool":                             forward,
	"MaxPoolGrad":                         throughMaximum,
	"MaxPool3D":                           forward,
	"MaxPool3DGrad":                       throughMaximum,
	"AvgPool":                             forward,
	"AvgPoolGrad":                         throughMean,
	"AvgPool3D":                           forward,
	"AvgPool3DGrad":                       throughMean,
	"FusedBatchNorm":                      forward,
	"FusedBatchNormV2":                    forward,
	"FusedBatchNormV3":                    forward,
	"FusedBatchNormGrad":                  throughNorm,
	"FusedBatchNormGradV2":                throughNorm,
	"FusedBatchNormGradV3":                throughNorm,
	"DepthToSpace":                        forward,
	"SpaceToDepth":                        forward,
}
