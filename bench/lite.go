package main

import (
	"fmt"
	"os"
)

// convert gives the path of MobileNetV2 as a TFLite file, which it makes the first time, along with images.npy
// and image.npy.
func (b *bench) convert(form string) string {
	path := "MobileNetV2_" + form + ".tflite"
	if _, err := os.Stat(path); err != nil {
		output(b.tool("python", "peer/lite.py", "convert", b.export("MobileNetV2"), form))
	}
	return path
}

const (
	liteStart = `m = load_model(%q)
x = load("image.npy")
norm = float(sqrt(reduce_sum(m(x)["output_0"] ** 2)))
`
	liteWarmCalls = `seconds = []
for i in range(301):
    start = time()
    m(x)
    seconds.append(time() - start)
print(sorted(seconds)[150], norm)
`
	// liteDiff prints the time of a comparison and that of 30 calls of the source, on the same images.
	liteDiff = `source, converted, x = load_model("MobileNetV2"), load_model(%q), load("images.npy")
source(x)
start = time()
for i in range(30):
    source(x)
calls = time() - start
start = time()
assert diff(source, converted, x).worst_layer
print(time() - start, calls)
`
)

// liteContests are against TFLite's interpreter in Python, with XNNPACK and a thread for each core.
func (b *bench) liteContests() (contests []contest) {
	timed := func(words []string) turn { return turn{figures: []float64{number(words[0])}, result: number(words[1])} }
	for _, form := range []string{"float32", "int8"} {
		start := func() string { return fmt.Sprintf(liteStart, b.convert(form)) }
		rough := form == "int8"
		contests = append(contests, contest{
			rows: []row{
				{
					title:  "TFLite: process start to a first prediction, MobileNetV2 in " + form,
					target: 10,
					rough:  rough,
				},
			},
			ours: func() turn { return firstResult(b.ours("tfrepl", "-e", start()+"print(norm)")) },
			peer: func() turn { return firstResult(b.tool("python", "peer/lite.py", "first", b.convert(form))) },
		}, contest{
			rows: []row{{title: "TFLite: a warm call, MobileNetV2 in " + form, rough: rough}},
			ours: func() turn { return timed(output(b.ours("tfrepl", "-e", start()+liteWarmCalls))) },
			peer: func() turn { return timed(output(b.tool("python", "peer/lite.py", "warm", b.convert(form)))) },
		})
	}
	var words []string
	return append(contests, contest{
		rows: []row{{title: "TFLite: `diff` of MobileNetV2 and its int8 form on 32 images", target: 1}},
		ours: func() turn {
			words = output(b.ours("tfrepl", "-e", fmt.Sprintf(liteDiff, b.convert("int8"))))
			return turn{figures: []float64{number(words[0])}}
		},
		peer: func() turn { return turn{figures: []float64{number(words[1])}, form: "30 of our own calls"} },
	})
}
