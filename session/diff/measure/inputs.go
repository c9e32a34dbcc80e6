package measure

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/dataset"
	"github.com/tfrepl/tfrepl/session/diff/pair"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// Inputs is what to run a pair of signatures on: a data set, with made-up values for the inputs that it lacks.
type Inputs struct {
	Reader  *dataset.Reader // nil if there is no data set
	Missing []model.Port    // the inputs that are made up
	// Flags has, by side, the values of the boolean inputs that have no rows, once the signatures have been run.
	Flags [2]map[*graph.Node]bool

	pair *pair.Signatures
}

// MadeUp gives inputs that are all made up.
func MadeUp(p *pair.Signatures) *Inputs {
	in := &Inputs{pair: p}
	in.findMissing()
	return in
}

// Bind gives the inputs that a data set holds. Unless options.Partial is set, it must hold them all.
func Bind(p *pair.Signatures, data *dataset.Set, options dataset.Options) (*Inputs, error) {
	// Inputs that are paired under different keys get the same column, whichever key names it.
	options.Rename = map[*graph.Node]string{}
	for _, match := range p.Inputs.Matches {
		for side, port := range match.Ports {
			if match.By != pair.ByKey && slices.Contains(data.Columns(), port.Key) {
				options.Rename[match.Ports[1-side].Node] = port.Key
				break
			}
		}
	}
	reader, err := data.Bind(options, p.Sides[0], p.Sides[1])
	if err != nil {
		return nil, err
	}
	in := &Inputs{Reader: reader, pair: p}
	in.findMissing()
	return in, nil
}

func (in *Inputs) gives(side int, port model.Port) bool {
	return in.Reader != nil && in.Reader.Gives(side, port.Node)
}

func (in *Inputs) findMissing() {
	for side := range in.pair.Sides {
		for _, port := range in.pair.Inputs.All(side) {
			isListed := slices.ContainsFunc(in.Missing, func(other model.Port) bool { return other.Key == port.Key })
			if port.Required && !in.gives(side, port) && !isListed {
				in.Missing = append(in.Missing, port)
			}
		}
	}
}

func (in *Inputs) generates() bool { return len(in.Missing) > 0 }

// dataError is a fault in the data that was given, and not in one of the models.
type dataError struct{ error }

func (e dataError) Unwrap() error { return e.error }

// each calls use for every batch. What is made up is in the given style.
func (in *Inputs) each(ctx context.Context, style style, use func(*batch) error) error {
	if in.Reader == nil {
		made, err := in.generate(ctx, style)
		if err != nil {
			return err
		}
		in.noteFlags(made)
		return use(&batch{feeds: made, generated: true})
	}
	var useErr error
	err := in.Reader.Each(ctx, func(read *dataset.Batch) error {
		b := &batch{read: read, start: read.Start, rows: read.Rows, generated: in.generates()}
		if read.Whole && isEmpty(read.Feeds[0]) {
			return dataset.ErrNoRows
		}
		if read.Whole {
			b.rows = commonRows(in.pair.Sides[0], read.Feeds[0])
		}
		b.feeds, useErr = in.generate(ctx, style.beside(b.rows+read.Padding))
		if useErr != nil {
			return dataset.Stop
		}
		for side := range b.feeds {
			maps.Copy(b.feeds[side], read.Feeds[side])
		}
		if err := in.shareRealValues(b.feeds); err != nil {
			return read.Locate(err)
		}
		in.noteFlags(b.feeds)
		useErr = use(b)
		if useErr != nil {
			return dataset.Stop
		}
		return nil
	})
	if err != nil {
		return dataError{err}
	}
	return useErr
}

// isEmpty reports that there are arrays among feeds, and that none has a row.
func isEmpty(feeds session.Feeds) (empty bool) {
	for _, fed := range feeds {
		value, isTensor := fed.(*tensor.Tensor)
		if !isTensor || value.Rank() == 0 {
			continue
		}
		if value.Shape()[0] > 0 {
			return false
		}
		empty = true
	}
	return empty
}

// commonRows gives the length that all the arrays of some feeds have, or 0.
func commonRows(signature *model.Signature, feeds session.Feeds) (rows int) {
	for _, port := range signature.Inputs {
		value, isFed := feeds[port.Node].(*tensor.Tensor)
		switch {
		case !isFed || value.Rank() == 0:
		case port.Whole != nil || rows > 0 && !hasRows(value, rows):
			return 0
		default:
			rows = value.Shape()[0]
		}
	}
	return rows
}

func (in *Inputs) noteFlags(feeds [2]session.Feeds) {
	for side := range feeds {
		in.Flags[side] = map[*graph.Node]bool{}
		for n, fed := range feeds[side] {
			value, isTensor := fed.(*tensor.Tensor)
			if isTensor && value.DType() == tensor.Bool && value.Rank() == 0 {
				in.Flags[side][n] = tensor.Values[bool](value)[0]
			}
		}
	}
}

// shareRealValues gives a quantised input what its partner gets, if that is not quantised. Otherwise
// integers in the data would be real values to one model and stored ones to the other.
func (in *Inputs) shareRealValues(feeds [2]session.Feeds) error {
	for _, match := range in.pair.Inputs.Matches {
		for side, port := range match.Ports {
			partner := match.Ports[1-side].Node
			value, isFed := feeds[1-side][partner].(*tensor.Tensor)
			own, _ := feeds[side][port.Node].(*tensor.Tensor)
			if model.QuantizationOf(port.Node) == nil || !partner.DType().IsFloat() || !isFed || own == nil {
				continue
			}
			stored, err := model.ToStored(port.Node, value)
			if err != nil {
				return err
			}
			if stored.Len() == own.Len() {
				feeds[side][port.Node] = stored.Reshape(own.Shape())
			}
		}
	}
	return nil
}

// batch is the feeds of both sides for some rows.
type batch struct {
	feeds       [2]session.Feeds
	read        *dataset.Batch // nil if all is made up
	start, rows int            // in the whole set; there are no rows if the arrays have none in common
	generated   bool           // some input is made up
	isPiece     bool           // of the batch that was read
}

// trim drops the rows that only fill the batch up.
func (b *batch) trim(side int, value *tensor.Tensor) *tensor.Tensor {
	if b.read == nil {
		return value
	}
	return b.read.Trim(side, value)
}

// locate says which rows a detail is about, unless they are all that there are.
func (b *batch) locate(detail string) string {
	if b.read == nil || b.read.Whole && !b.isPiece {
		return detail
	}
	return fmt.Sprintf("in rows %d to %d, %s", b.start, b.start+b.rows-1, detail)
}

// blame takes the failure of a run. If both models failed on what was given, that is the data's fault.
func (b *batch) blame(err error) error {
	if _, oneSided := errors.AsType[oneSidedError](err); oneSided {
		return oneSidedError{errors.New(b.locate(err.Error()))}
	}
	_, isBadFeed := errors.AsType[*graph.FeedError](err)
	if b.read != nil && (isBadFeed || !b.generated) {
		return dataError{b.read.Locate(err)}
	}
	return err
}

// isDivisible reports whether both signatures take any number of b's rows, and keep them apart.
func (b *batch) isDivisible(p *pair.Signatures) bool {
	if b.generated {
		return false
	}
	for side, signature := range p.Sides {
		for _, port := range signature.Inputs {
			value, isFed := b.feeds[side][port.Node].(*tensor.Tensor)
			if !isFed || value.Rank() == 0 {
				continue
			}
			isOpen := len(port.Shape) == 0 || port.Shape[0] < 0
			if !isOpen || port.Whole != nil || !hasRows(value, b.rows) {
				return false
			}
		}
		if len(signature.RowMixingOps()) > 0 {
			return false
		}
	}
	return true
}

// slice gives some rows of a batch that is divisible, or the whole of any.
func (b *batch) slice(start, end int) *batch {
	if end-start == b.rows {
		return b
	}
	piece := &batch{read: b.read, start: b.start + start, rows: end - start, isPiece: true}
	for side, feeds := range b.feeds {
		piece.feeds[side] = maps.Clone(feeds)
		for n, fed := range feeds {
			if value, isTensor := fed.(*tensor.Tensor); isTensor && value.Rank() > 0 {
				piece.feeds[side][n] = value.Rows(start, end)
			}
		}
	}
	return piece
}
