package session

import (
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/internal/passes"
	"github.com/tfrepl/tfrepl/tensor"
)

// tiling splits a batch into tiles, each of which one core takes through the whole graph. Its tensors
// then stay in that core's cache, and no core waits for another between ops. The zero value is no tiling.
type tiling struct {
	rows, tileRows int
}

const (
	tileBytes   = 12 << 20 // at a run's peak
	minTileWork = 500e3
)

// tile makes c a compilation for one tile, if its rows are independent and it gains from that.
func (e *engine) tile(c *compiled, values []*tensor.Tensor) {
	first := slices.IndexFunc(values, func(t *tensor.Tensor) bool { return t.Rank() > 0 })
	if first < 0 || !c.Traits.Is(opinfo.Product|opinfo.Convolution) {
		return
	}
	rows, cores := values[first].Shape()[0], e.Cores()
	if rows < max(cores, 2) || c.Estimate.WorkWithTurns() < minTileWork*float64(cores) {
		return
	}
	// Each tile reads all the weights, which must not outweigh its own tensors by much.
	rounds := int(c.Estimate.Peak / int64(cores) / max(tileBytes, c.Estimate.WeightBytes/8))
	tiles := min(max(rounds, 1)*cores, rows)
	if tiles < 2 {
		return
	}
	t := tiling{rows, (rows + tiles - 1) / tiles}
	tile, err := e.shape(c.request, t.split(values)[0], c.Options)
	if err == nil && passes.RowsAreIndependent(c.Run, tile.Run, t.rows, t.tileRows) {
		tile.Estimate.Work = c.Estimate.Work // so that it is tuned as the whole would be
		c.Compilation, c.tiling = tile, t
		if tiles/cores >= hotAfterFolding { // each tile is a run of its own
			c.Tier = passes.Hot
		}
	}
}

// starts lists each tile's first row. The last overlaps the one before it, so that all have one shape.
func (t tiling) starts() (starts []int) {
	for start := 0; start < t.rows; start += t.tileRows {
		starts = append(starts, min(start, t.rows-t.tileRows))
	}
	return starts
}

// split gives the values for each tile. Those without the batch's rows are the same for all.
func (t tiling) split(values []*tensor.Tensor) (tiles [][]*tensor.Tensor) {
	for _, start := range t.starts() {
		tile := slices.Clone(values)
		for i, value := range tile {
			if value.Rank() > 0 && value.Shape()[0] == t.rows {
				tile[i] = value.Rows(start, start+t.tileRows)
			}
		}
		tiles = append(tiles, tile)
	}
	return tiles
}

// join puts together the first fetches of each tile's results.
func (t tiling) join(results []*tensor.Tensor, fetches int) (joined []*tensor.Tensor, err error) {
	starts := t.starts()
	joined = make([]*tensor.Tensor, fetches)
	for i := range joined {
		shape := slices.Concat(tensor.Shape{t.rows}, results[i].Shape()[1:])
		joined[i], err = tensor.Fill(results[i].DType(), shape, func(data []byte) error {
			for tile, start := range starts {
				results[tile*len(results)/len(starts)+i].ReadBytes(func(part []byte) {
					copy(data[start*len(part)/t.tileRows:], part)
				})
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return joined, nil
}
