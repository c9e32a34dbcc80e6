package dataset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime/debug"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// Options adjust [Set.Bind]. The zero value suits most uses.
type Options struct {
	// Batch is the rows of a batch, unless a model is fixed to a size. With 0, a good one is chosen.
	Batch int
	// Whole makes one batch of arrays in memory that the models take as they are, if Batch is 0.
	// Their first axis may then be something other than rows, such as time.
	Whole bool
	// Partial lets the set lack some of the inputs.
	Partial bool
	// Rename gives the column for an input, in place of its key.
	Rename map[*graph.Node]string
	// Keep lists columns that each batch has beside its feeds.
	Keep []Keep

	Progress func(done, total int) // is told of rows after each batch; total is an estimate, or -1
	Notice   func(text string)     // is told what a user might not expect of a file
}

// Keep asks for a column.
type Keep struct {
	Name     string
	DType    tensor.DType // with none, a table gives its cells as text, and others what they store
	MayShare bool         // it may go to an input that no column names, as a label never may
}

// Reader gives a set to some signatures, the same rows to each.
type Reader struct {
	Notes  []string // what the inputs got, where their names do not say
	Unused []string // the columns that went nowhere

	set        *Set
	options    Options
	signatures []*model.Signature
	constants  []session.Feeds // for each signature, what every batch has
	feeds      [][]*feed       // for each signature, what is cut into rows
	requests   []arrayfile.Request
	kept       []int // among requests
	size       int
	fixed      bool
	noticed    map[string]bool
}

// Bind finds the columns for the inputs of each of one or more signatures.
func (s *Set) Bind(options Options, signatures ...*model.Signature) (*Reader, error) {
	if len(options.Keep) > 0 || !takesOnlyText(signatures[0]) {
		s = s.withFeatures()
	}
	r := &Reader{set: s, options: options, signatures: signatures, noticed: map[string]bool{}}
	for _, keep := range options.Keep {
		if err := r.keep(keep); err != nil {
			return nil, err
		}
	}
	choices := make([][]choice, len(signatures))
	for i, signature := range signatures {
		var err error
		choices[i], err = r.choose(signature, choices[0])
		if err != nil {
			return nil, err
		}
	}
	all := slices.Concat(choices...)
	r.describe(all)
	whole := r.staysWhole(all)
	r.constants, r.feeds = make([]session.Feeds, len(signatures)), make([][]*feed, len(signatures))
	for i := range signatures {
		if err := r.addFeeds(i, choices[i], whole); err != nil {
			return nil, err
		}
	}
	return r, r.chooseSize()
}

// takesOnlyText reports whether records would go to a signature as they are.
func takesOnlyText(signature *model.Signature) bool {
	required := filter(signature.Inputs, func(port model.Port) bool { return port.Required })
	return len(required) == 0 || len(required) == 1 && required[0].DType == tensor.String
}

func (r *Reader) keep(keep Keep) error {
	column, err := r.set.Column(keep.Name)
	if err != nil {
		return err
	}
	if column.Scalar != nil {
		return fmt.Errorf("%q is a scalar, not a value for each row", keep.Name)
	}
	r.kept = append(r.kept, r.request(column.Name, keep.DType))
	if r.set.images != nil && column.Name == LabelColumn {
		r.addNote(r.set.images.describeLabels())
	}
	return nil
}

// request gives the place of a column among those that are read.
func (r *Reader) request(name string, dtype tensor.DType) int {
	request := arrayfile.Request{Name: name, DType: dtype}
	if !slices.Contains(r.requests, request) {
		r.requests = append(r.requests, request)
	}
	return slices.Index(r.requests, request)
}

func (r *Reader) describe(all []choice) {
	for _, c := range all {
		r.addNote(c.note(r.options.Rename))
	}
	if r.set.images == nil && !isChosen("", all) {
		r.Unused = arrayfile.ColumnNames(r.left(all, false))
	}
}

func (r *Reader) addNote(note string) {
	if note != "" && !slices.Contains(r.Notes, note) {
		r.Notes = append(r.Notes, note)
	}
}

// staysWhole reports whether the arrays are fed as they are, in one batch.
func (r *Reader) staysWhole(all []choice) bool {
	if !r.set.InMemory() || len(r.kept) > 0 {
		return false
	}
	if slices.ContainsFunc(all, func(c choice) bool { return c.port.Whole != nil }) {
		return true
	}
	needsCutting := func(c choice) bool {
		t := r.set.array(c.columns[0].Name).tensor
		return len(c.columns) > 1 || c.encodes() || c.decodes() || t == nil || !t.Shape().Compatible(c.port.Shape)
	}
	return r.options.Whole && r.options.Batch == 0 && !slices.ContainsFunc(all, needsCutting)
}

func (r *Reader) addFeeds(i int, choices []choice, whole bool) error {
	signature := r.signatures[i]
	// Rows are separate examples, so none may start from the state that another left.
	states, err := signature.ZeroStates()
	if err != nil {
		return err
	}
	r.constants[i] = states
	for _, c := range choices {
		if err := r.fitExamples(signature, c); err != nil {
			return err
		}
		if whole || c.columns[0].Scalar != nil && !c.encodes() {
			value, err := r.constant(c)
			if err != nil {
				return &graph.FeedError{Node: c.port.Node, Err: err}
			}
			r.constants[i][c.port.Node] = value
			continue
		}
		f, err := r.newFeed(signature, c)
		if err != nil {
			return err
		}
		r.feeds[i] = append(r.feeds[i], f)
	}
	return nil
}

// fitExamples gives the records from [model.Example] the types that the model parses, as a call does.
func (r *Reader) fitExamples(signature *model.Signature, c choice) error {
	if !r.set.InMemory() || c.port.Features == nil || c.encodes() {
		return nil
	}
	a := r.set.array(c.columns[0].Name)
	feeds, err := signature.Feeds(map[string]any{c.port.Key: a.Values})
	if err == nil {
		a.tensor, a.err = tensor.From(feeds[c.port.Node], tensor.String)
	}
	return err
}

// constant gives a column that is not cut.
func (r *Reader) constant(c choice) (*tensor.Tensor, error) {
	column := c.columns[0]
	t := column.Scalar
	if r.set.InMemory() {
		a := r.set.array(column.Name)
		if a.err != nil {
			return nil, a.err
		}
		t = a.tensor
	}
	t, err := tensor.Convert(t, (&feed{choice: c}).dtypeFor(column))
	if err != nil {
		return nil, err
	}
	if warning := checkClipping(context.Background(), c.port, t); warning != nil {
		r.Notice(warning.Error())
	}
	return model.ToStored(c.port.Node, t)
}

// Gives reports whether the set feeds an input of the signature at a place among those bound.
func (r *Reader) Gives(signature int, input *graph.Node) bool {
	_, isConstant := r.constants[signature][input]
	return isConstant || slices.ContainsFunc(r.feeds[signature], func(f *feed) bool { return f.port.Node == input })
}

// Stop may be returned to [Reader.Each], which then ends with no error.
var Stop = errors.New("no more batches are needed") //nolint:errname,staticcheck // named as fs.SkipAll is

// batchesAhead keeps the reading going while the first batch waits for its graph to be compiled.
const batchesAhead = 2

// readAhead is a batch, or the error that came in its place.
type readAhead struct {
	batch   *Batch
	total   int
	notices []string
	err     error
	fault   any // a panic, to be raised where the caller can recover from it
}

// Each gives use the batches in order, and reads the next one meanwhile.
func (r *Reader) Each(ctx context.Context, use func(*Batch) error) error {
	err := r.each(ctx, use)
	if errors.Is(err, Stop) {
		return nil
	}
	return err
}

func (r *Reader) each(ctx context.Context, use func(*Batch) error) error {
	if len(r.requests) == 0 {
		batch := r.newBatch(0, 0)
		batch.Whole = true
		return use(batch)
	}
	reading, cancel := context.WithCancel(ctx)
	results := make(chan readAhead, batchesAhead)
	go r.readAll(reading, results)
	defer func() {
		cancel()
		for range results { //nolint:revive // it waits for the files to be closed
		}
	}()
	for result := range results {
		for _, text := range result.notices {
			r.Notice(text)
		}
		if result.fault != nil {
			panic(result.fault)
		}
		if ctx.Err() != nil {
			break
		}
		if result.batch == nil {
			return result.err
		}
		if err := use(result.batch); err != nil {
			return err
		}
		if r.options.Progress != nil {
			r.options.Progress(result.batch.Start+result.batch.Rows, result.total)
		}
	}
	return ctx.Err()
}

// Notice tells [Options.Notice] each thing once, however often the set is read.
func (r *Reader) Notice(text string) {
	if !r.noticed[text] && r.options.Notice != nil {
		r.options.Notice(text)
	}
	r.noticed[text] = true
}

// readAll sends each batch, and then a result with none.
func (r *Reader) readAll(ctx context.Context, results chan<- readAhead) {
	defer func() {
		if fault := recover(); fault != nil {
			results <- readAhead{fault: fmt.Sprintf("%v\n%s", fault, debug.Stack())}
		}
		close(results)
	}()
	var result readAhead
	notice := func(text string) { result.notices = append(result.notices, text) }
	rows := r.set.open(ctx, notice)
	defer rows.Close()
	for start := 0; ctx.Err() == nil; {
		batch, err := r.read(ctx, rows, start, notice)
		if batch == nil {
			result.err = r.locate(start, err)
			results <- result
			return
		}
		start += batch.Rows
		result.batch, result.total = batch, -1
		if share := rows.Share(); share > 0 {
			result.total = max(start, int(math.Round(float64(start)/share)))
		}
		results <- result
		result = readAhead{}
	}
}

// read gives nil after the last batch.
func (r *Reader) read(ctx context.Context, rows arrayfile.Rows, start int, notice func(string)) (*Batch, error) {
	count, values, err := rows.Read(r.size, r.requests)
	switch {
	case err != nil:
		return nil, err
	case count == 0 && start == 0:
		return nil, ErrNoRows
	case count == 0:
		return nil, nil
	}
	for i, request := range r.requests {
		values[i], err = convertRows(values[i], request)
		if err != nil {
			return nil, err
		}
	}
	batch := r.newBatch(start, count)
	if r.fixed {
		batch.Padding = r.size - count
	}
	for _, at := range r.kept {
		batch.Kept = append(batch.Kept, values[at])
	}
	warn := func(warning error) { notice(r.locate(start, warning).Error()) }
	for i, feeds := range r.feeds {
		for _, f := range feeds {
			batch.Feeds[i][f.port.Node], err = f.value(ctx, values, count+batch.Padding, warn)
			if err != nil {
				return nil, err
			}
		}
	}
	return batch, nil
}

func (r *Reader) newBatch(start, rows int) *Batch {
	batch := &Batch{Start: start, Rows: rows, Fixed: r.fixed, reader: r}
	for _, constants := range r.constants {
		batch.Feeds = append(batch.Feeds, maps.Clone(constants))
	}
	return batch
}

// locate numbers the row of an error in the whole set.
func (r *Reader) locate(start int, err error) error {
	if inFile, ok := errors.AsType[*RowError](err); ok {
		inFile.Row += start
		return inFile
	}
	if bad, ok := errors.AsType[*arrayfile.RowError](err); ok {
		return r.set.RowError(start+bad.Row, bad.Err)
	}
	return err
}
