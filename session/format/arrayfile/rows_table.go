package arrayfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tfrepl/tfrepl/tensor"
)

// tableRows reads a CSV or TSV file, whose layout and columns are those that its first block shows.
type tableRows struct {
	*table
	blocks  *textBlocks
	scanner rowScanner
	filter  dataFilter
	columns []Column
	find    func(column any) (position int, err error)
}

func openTableRows(file *input, usualSeparator byte, options Options) (Rows, error) {
	r := &tableRows{blocks: newTextBlocks(file)}
	head, rest, err := r.readHead()
	if err != nil {
		return nil, err
	}
	r.table, err = newTable(head, usualSeparator, options)
	if err != nil {
		return nil, forLoad(err)
	}
	r.scanner = rowScanner{dialect: r.dialect, text: r.text + rest}
	r.filter = dataFilter{table: r.table}
	r.describeColumns()
	return r, nil
}

// readHead gives enough lines to show the layout, and takes care not to end within a quoted cell.
func (r *tableRows) readHead() (head, rest string, err error) {
	for r.blocks.lines <= 2*maxTitleRows && !r.blocks.ended {
		block, err := r.blocks.next(max(blockSize, len(head)))
		if err != nil {
			return "", "", err
		}
		head += block
	}
	quotes := strings.Count(head, `"`)
	for end := len(head); !r.blocks.ended && end > len(head)/2; {
		if quotes%2 == 0 {
			return head[:end], head[end:], nil
		}
		start := strings.LastIndexByte(head[:end-1], '\n') + 1
		quotes -= strings.Count(head[start:end], `"`)
		end = start
	}
	return head, "", nil
}

// describeColumns leaves a bad row for Read to report, with its number.
func (r *tableRows) describeColumns() {
	ctx := r.blocks.file.ctx
	present, _ := r.present(ctx)
	r.find = r.finder(present)
	seen := make([]column, len(present))
	rows := 0
	_ = r.eachDataRow(ctx, func(cells []string, line int) error {
		for i, position := range present {
			seen[i].add(cells[position], parseCell(cells[position], r.decimalComma), line)
		}
		rows++
		if rows == sampleRows {
			return errEnough
		}
		return nil
	})
	for i, position := range present {
		dtype := seen[i].dtype()
		switch {
		case r.quotedText[position]:
			dtype = tensor.String
		case dtype == tensor.String && seen[i].isMostlyNumbers():
			dtype = tensor.Float64 // so that the odd cell is reported, and the column not passed over
		}
		r.columns = append(r.columns, Column{
			Name: r.name(position), DType: dtype, Shape: tensor.Shape{}, Flat: true, Spelled: dtype != tensor.String,
			Index: position == 0 && r.names[0] == "" && len(r.names) > 1 && r.names[1] != "",
		})
	}
}

func (r *tableRows) Columns() []Column { return r.columns }
func (r *tableRows) Share() float64    { return r.blocks.share(len(r.scanner.text)) }
func (r *tableRows) Close()            { r.blocks.file.Close() }

// Read gives text for a request with no dtype, since any later row may be the one that makes a column text.
func (r *tableRows) Read(limit int, requests []Request) (int, []*tensor.Tensor, error) {
	positions := make([]int, len(requests))
	gathered := make([]*typedCells, len(requests))
	room := min(limit, sampleRows)
	for i, request := range requests {
		var err error
		positions[i], err = r.find(request.Name)
		if err != nil {
			return 0, nil, err
		}
		if request.DType == tensor.Invalid {
			request.DType = tensor.String
		}
		gathered[i] = newTypedCells(request.DType, room)
	}
	lines := make([]int, 0, room)
	for len(lines) < limit {
		cells, err := r.nextCells()
		if errors.Is(err, io.EOF) {
			break
		}
		for i := 0; i < len(requests) && err == nil; i++ {
			err = r.addCell(gathered[i], cells, r.scanner.row.line, positions[i])
		}
		if err != nil {
			return 0, nil, &RowError{len(lines), forLoad(err)}
		}
		lines = append(lines, r.scanner.row.line)
	}
	values := make([]*tensor.Tensor, len(requests))
	for i, cells := range gathered {
		var row int
		var err error
		values[i], err = cells.tensor(tensor.Shape{len(lines)}, func(at []int) string {
			row = at[0]
			return r.place(lines[row], positions[i])
		})
		if err != nil {
			return 0, nil, &RowError{row, err}
		}
	}
	return len(lines), values, nil
}

// nextCells gives io.EOF after the last row of data.
func (r *tableRows) nextCells() ([]string, error) {
	for {
		err := r.scanner.next()
		needsMore := errors.Is(err, io.EOF) || errors.Is(err, errUnclosedQuote)
		if needsMore && !r.blocks.ended {
			block, err := r.blocks.next(max(blockSize, len(r.scanner.text)))
			if err != nil {
				return nil, err
			}
			r.scanner.text += block
			continue
		}
		if errors.Is(err, io.EOF) {
			return nil, cmp.Or(r.filter.end(), err)
		}
		if err != nil {
			return nil, err
		}
		cells, err := r.filter.cells(&r.scanner.row)
		if cells != nil || err != nil {
			return cells, err
		}
	}
}

// forLoad says where to give the option that an error asks for.
func forLoad(err error) error {
	if _, ambiguous := errors.AsType[ambiguity](err); ambiguous {
		return fmt.Errorf("%w to load, whose result is a data set too", err)
	}
	return err
}

// ParseCells gives what [Load] would make of a column of a table with these cells.
func ParseCells(cells []string) *tensor.Tensor {
	var c column
	for _, text := range cells {
		c.add(text, parseCell(text, false), 0)
	}
	if c.dtype() == tensor.String {
		return tensor.Vector(cells...)
	}
	return c.values()
}
