package inspect

import (
	"context"
	"slices"
	"sort"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/dataset"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/dryrun"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// Span is the rows of a data set that went into one run. It is zero for a set that was not cut.
type Span struct {
	Start, Rows int
	Padding     int // copies of the last row
}

func spanOf(batch *dataset.Batch) Span { return Span{batch.Start, batch.Rows, batch.Padding} }

// FirstIndex is where Value first is not finite. Its first axis counts over the whole data set, if that is the rows.
func (f *Fault) FirstIndex() []int {
	index := f.Value.Shape().Index(f.First)
	if f.Row != NoRow && len(index) > 0 && f.Batch.Start+index[0] == f.Row {
		index[0] = f.Row
	}
	return index
}

// ProbeSet is [Probe] over all the rows that a reader gives its first signature. A tensor's counts are summed
// over the batches, and so is its first axis where that is the rows. The fault is the first batch's that has one.
func ProbeSet(ctx context.Context, signature *model.Signature, reader *dataset.Reader) (*Report, error) {
	s, fetches := signature.Model().Session(), model.Nodes(signature.Outputs)
	var total *Report
	var varies func(*graph.Node) bool
	var hasRows []bool // for each reading
	rows, notice := 0, ""
	err := reader.Each(ctx, func(batch *dataset.Batch) error {
		report, err := Probe(ctx, s, fetches, batch.Feeds[0])
		if report != nil && report.Fault != nil {
			report.Fault.Batch = spanOf(batch)
		}
		if err != nil || batch.Whole {
			total, rows = report, 0
			return batch.Locate(err)
		}
		if varies == nil {
			varies = dependentOn(batch, fetches)
		}
		if batch.Padding > 0 {
			notice = paddedBatch{batch, s, fetches}.discount(ctx, report, varies)
		}
		if total == nil {
			total = report
			hasRows = slices.Repeat([]bool{true}, len(report.Readings))
		} else {
			total.addBatch(report, varies)
		}
		size := batch.Rows + batch.Padding
		for i, r := range report.Readings {
			hasRows[i] = hasRows[i] && len(r.Shape) > 0 && r.Shape[0] == size && batch.CouldBeRows(r.Node.Shape())
		}
		rows += batch.Rows
		return nil
	})
	if err != nil {
		if rows > 0 { // what the earlier batches gave says nothing of this error
			return nil, err
		}
		return total, err
	}
	for i := range hasRows {
		if r := &total.Readings[i]; hasRows[i] && varies(r.Node) && r.Node.Op().Enclosing() == nil {
			r.Shape = append(tensor.Shape{rows}, r.Shape[1:]...)
		}
	}
	if notice != "" {
		reader.Notice(notice)
	}
	return total, nil
}

func (r *Report) addBatch(next *Report, varies func(*graph.Node) bool) {
	if r.Fault == nil {
		r.Fault = next.Fault
	}
	for i, reading := range next.Readings {
		sum := &r.Readings[i]
		isInside := reading.Node.Op().Enclosing() != nil
		if isInside || varies(reading.Node) || sum.Runs == 0 {
			sum.add(reading)
		}
		if !isInside {
			sum.Runs = min(sum.Runs, 1) // the batches stand for one run
		}
	}
}

// dependentOn gives a test for the nodes outside any function that follow from the rows of a batch.
func dependentOn(batch *dataset.Batch, fetches []*graph.Node) func(*graph.Node) bool {
	isFed := graph.MemberOf(batch.RowInputs(0))
	dependent := map[*graph.Op]bool{}
	follows := func(n *graph.Node) bool { return isFed(n) || dependent[n.Op()] }
	for _, op := range graph.Needed(fetches, isFed) {
		dependent[op] = slices.ContainsFunc(op.Inputs(), follows)
	}
	return follows
}

// FindNaNInSet is [FindNaN] over the rows that a reader gives its first signature. It stops at the first fault.
func FindNaNInSet(ctx context.Context, signature *model.Signature, reader *dataset.Reader) (*Fault, error) {
	s, fetches := signature.Model().Session(), model.Nodes(signature.Outputs)
	var found *Fault
	err := reader.Each(ctx, func(batch *dataset.Batch) error {
		fault, dry, err := findNaN(ctx, s, fetches, batch.Feeds[0])
		if fault == nil || err != nil {
			return batch.Locate(err)
		}
		fault.Batch = spanOf(batch)
		fault.Row = firstRow(ctx, fault, batch, dry, fetches)
		found = fault
		return dataset.Stop
	})
	if err != nil {
		return nil, err
	}
	return found, ctx.Err()
}

// firstRow finds the shortest start of a batch that makes the same fault. It runs the rows, and does not
// read an index off the faulty tensor, whose axes may be in any order or have the rows mixed into them.
func firstRow(ctx context.Context, fault *Fault, batch *dataset.Batch, dry *dryrun.Runner, fetches []*graph.Node) int {
	rows := batch.CommonRows(0)
	outer := outsideAll([]*graph.Node{fault.Node})[0]
	switch {
	case rows == 0 || !dependentOn(batch, fetches)(outer):
		return NoRow
	case rows > 1 && !canRepeat(inspectorFor(dry.Session, fetches, batch.Feeds[0]).effects):
		return NoRow
	}
	makesFault := func(feeds session.Feeds) bool {
		again, _ := (&search{dry, fetches, feeds}).find(ctx, dry) // another failure is not this fault
		return again != nil && again.Node == fault.Node
	}
	var failure error
	last := sort.Search(rows-1, func(last int) bool {
		feeds, err := batch.Filled(0, last, last)
		if err != nil {
			failure = err
		}
		return err != nil || makesFault(feeds)
	})
	if failure != nil {
		return NoRow
	}
	return batch.Start + last
}
