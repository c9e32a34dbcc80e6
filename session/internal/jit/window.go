package jit

import (
	"fmt"
	"math"
	"slices"
)

// Window is a convolution over images whose channels come last. Its pairs are for the height and the width.
// Padding is zeros that are multiplied like any other pixel.
type Window struct {
	Strides, Dilations [2]int
	Same               bool   `json:",omitempty"` // pads as TensorFlow's SAME does
	Before, After      [2]int // the padding otherwise
	Depthwise          bool   `json:",omitempty"`
}

// Suits reports whether the numbers are those of a convolution.
func (w *Window) Suits() bool {
	steps, pads := slices.Concat(w.Strides[:], w.Dilations[:]), slices.Concat(w.Before[:], w.After[:])
	return slices.Min(steps) > 0 && slices.Min(pads) >= 0 && max(slices.Max(steps), slices.Max(pads)) <= math.MaxInt16
}

// nest also gives the number of groups, each of which has its own channels.
func (w *Window) nest(image, filter []int, isExpanded bool) (n *nest, groups int, err error) {
	if len(image) != 4 || len(filter) != 4 {
		return nil, 0, fmt.Errorf("the input and the filter must have 4 axes, but have shapes %v and %v", image, filter)
	}
	channels, depth, outputs := image[3], filter[2], filter[3]
	if w.Depthwise {
		depth, outputs = 1, filter[2]*filter[3]
	}
	if elements(filter) == 0 || channels == 0 || channels%depth != 0 || outputs%(channels/depth) != 0 ||
		w.Depthwise && channels != filter[2] {
		return nil, 0, fmt.Errorf("a filter of shape %v does not suit an input of %d channels", filter, channels)
	}

	p := &padding{image: [2]int(image[1:3]), channels: channels, before: w.Before}
	shape := []int{image[0], 0, 0, outputs}
	for i, size := range p.image {
		stride, extent := w.Strides[i], (filter[i]-1)*w.Dilations[i]+1
		total := w.Before[i] + w.After[i]
		if w.Same {
			total = max((ceilDiv(size, stride)-1)*stride+extent-size, 0)
			p.before[i] = total / 2
		}
		p.padded[i] = size + total
		shape[1+i] = (p.padded[i] - extent + stride) / stride
		if shape[1+i] < 0 {
			return nil, 0, fmt.Errorf("a filter of shape %v is larger than an input of shape %v", filter, image)
		}
	}

	line := p.padded[1] * channels
	n = nestOver(shape)
	n.axes[0].strides[left] = p.padded[0] * line
	n.axes[1].strides[left] = w.Strides[0] * line
	n.axes[2].strides[left] = w.Strides[1] * channels
	n.axes[3].strides[right] = 1
	n.terms = []level{{filter[0], w.Dilations[0] * line}, {filter[1], w.Dilations[1] * channels}, {depth, 1}}
	n.termStride = outputs
	if p.padded != p.image || isExpanded {
		p.depth, p.minRows = depth, 2*(filter[0]-1)*w.Dilations[0]*shape[2]/w.Strides[0]
		if isExpanded { // line by line
			p.minRows = max(p.minRows, 2*shape[2])
		}
		n.padding = p
	}
	return n, channels / depth, nil
}

// padding is the zeros around each image of a batch. The whole never exists: each task copies the part that it reads.
type padding struct {
	image, padded, before [2]int
	channels              int
	depth                 int // the channels that one sum reads
	minRows               int // of a task, so that it shares few of those lines with the next
}

// sourceOf gives the line of the batch that is in a line of the padded one, or -1.
func (p *padding) sourceOf(line int) int {
	image, y := line/p.padded[0], line%p.padded[0]-p.before[0]
	if y < 0 || y >= p.image[0] {
		return -1
	}
	return image*p.image[0] + y
}

// copyPart fills part with the padded batch from an offset on. Of each pixel, it needs only so many channels.
func (p *padding) copyPart(part, batch []float32, offset, channels int) {
	line, channel := p.padded[1]*p.channels, offset%p.channels
	start, end := offset-channel, offset-channel+roundUp(len(part), p.channels)
	// put writes the pixels of a span that are in the part: those of the source or, without one, zeros.
	put := func(from, to int, source []float32) {
		first, last := max(from, start), min(to, end)
		step, length := p.channels, channels
		if channels == p.channels {
			step, length = last-first, last-first
		}
		for at := first; at < last; at += step {
			if target := part[at-start:][:length]; source == nil {
				clear(target)
			} else {
				copy(target, source[at-from+channel:])
			}
		}
	}
	width := p.image[1] * p.channels
	for y := start / line; y*line < end; y++ {
		source := p.sourceOf(y)
		if source < 0 {
			put(y*line, (y+1)*line, nil)
			continue
		}
		inside := y*line + p.before[1]*p.channels
		put(y*line, inside, nil)
		put(inside, inside+width, batch[source*width:])
		put(inside+width, (y+1)*line, nil)
	}
}
