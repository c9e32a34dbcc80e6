package arrayfile

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/tensor"
)

// streamed reads all the columns of a file some rows at a time, in the dtypes that its start shows.
func streamed(t testing.TB, name, content string, limit int) (Object, error) {
	path := filepath.Join(t.TempDir(), name)
	testenv.Must(t, os.WriteFile(path, []byte(content), 0o666))
	rows, err := OpenRows(t.Context(), path, nil)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var requests []Request
	for _, column := range rows.Columns() {
		requests = append(requests, Request{column.Name, column.DType})
	}
	parts := make([][]*tensor.Tensor, len(requests))
	for done := 0; ; {
		count, values, err := rows.Read(limit, requests)
		if bad, ok := errors.AsType[*RowError](err); ok {
			err = fmt.Errorf("row %d: %w", done+bad.Row, err)
		}
		if err != nil {
			return nil, err
		}
		if count == 0 {
			break
		}
		for i, value := range values {
			parts[i] = append(parts[i], value)
		}
		done += count
	}
	var columns Object
	for i := 0; i < len(requests) && parts[i] != nil; i++ {
		joined, err := tensor.Concat(parts[i]...)
		if err != nil {
			return nil, err
		}
		columns = append(columns, Field{requests[i].Name, joined})
	}
	return columns, nil
}

// longTable has several blocks, and cells with quotes and line breaks that lie across their ends.
func longTable(random *rand.Rand) Object {
	const rows = 6000
	texts, numbers := make([]string, rows), make([]float64, rows)
	for i := range texts {
		for range 40 {
			texts[i] += []string{"word ", "\n", `"`, "é,", "longer words "}[random.IntN(5)]
		}
		numbers[i] = random.NormFloat64()
	}
	return Object{{"text", tensor.Vector(texts...)}, {"x", tensor.Vector(numbers...)}}
}

func TestAStreamGivesWhatLoadGives(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	table := longTable(random)
	csv := saved(t, "a.csv", table)
	if len(csv) < 2*blockSize {
		t.Fatalf("the table has only %d bytes", len(csv))
	}
	for name, content := range map[string]string{
		"plain.csv": csv,
		"crlf.csv":  "\ufeffTitle\r\n\r\n" + strings.ReplaceAll(csv, "\n", "\r\n"),
		"cr.csv":    strings.ReplaceAll(csv, "\n", "\r"),
		"a.tsv":     saved(t, "a.tsv", table),
		"a.npz":     saved(t, "a.npz", table),
	} {
		got, err := streamed(t, name, content, 1+random.IntN(2000))
		if err != nil || spell(got) != spell(table) {
			t.Errorf("%s was read as another table (%v)", name, err)
		}
	}
}

func TestAStreamNamesTheBadRow(t *testing.T) {
	lines := func(line string) string { return strings.Repeat(line+"\n", 150_000) }
	npz := []byte(saved(t, "a.npz", Object{{"x", tensor.Vector(make([]int32, 1000)...)}}))
	npz[1000]++
	records := saved(t, "a.tfrecord", tensor.Vector("a", "b", "c"))
	for _, c := range []struct{ name, content, want string }{
		{"a.csv", "a,b\n" + lines("1,20") + "1,2,3\n", "row 150000: line 150002 has 3 cells"},
		{"a.csv", "a,b\n" + lines("1,20") + "1,\"2\n", "row 150000: line 150002 has a stray or unclosed quote"},
		{"a.csv", "a,b\n" + lines("1,20") + "1,\xff\n", "line 150002 is not UTF-8"},
		{"a.csv", "a,b\n1,2\n,\n3,4\n", `empty_rows="drop" to load`},
		{"a.csv", "a,b\nx,2\nTotal,2\n", `totals="keep" to load`},
		{"a.jsonl", lines("1000") + "[1]\n", "row 150000: "},
		{"a.jsonl", `{"a": 1}` + "\n\n" + `{"a": 1`, "row 1: line 3: the JSON ends too early"},
		{"a.npz", string(npz), "checksum"},
		{"a.tfrecord", records[:len(records)-1], "row 2: record 2"},
		{"a.json", "[1]", "a data set is"},
	} {
		_, err := streamed(t, c.name, c.content, 4096)
		testenv.WantError(t, err, c.want)
	}
}

func TestColumnNumbersAreNotTakenForData(t *testing.T) {
	for _, content := range []string{"0,1,2\n5,6,7\n", "0\n5\n", ",0,1\n0,5,6\n"} {
		_, err := loadContent(t, "a.csv", content, Options{})
		testenv.WantError(t, err, "header=True")
	}
	counting := tensor.Of(tensor.Shape{2, 2}, []int64{0, 1, 2, 3})
	got, err := loadContent(t, "a.csv", saved(t, "a.csv", counting), Options{DType: tensor.Int64})
	if spell(got) != spell(counting) {
		t.Errorf("a saved table came back as %s (%v)", spell(got), err)
	}
}

func TestJSONMayHoldWhatPythonWrites(t *testing.T) {
	for _, name := range []string{"a.json", "a.jsonl"} {
		got, err := loadContent(t, name, `[NaN, -Infinity, Infinity, "NaN \"Infinity"]`, Options{})
		if !strings.Contains(fmt.Sprint(got), `[NaN -Inf +Inf NaN "Infinity]`) {
			t.Errorf("%s gave %v (%v)", name, got, err)
		}
	}
}

func TestPlainRecordsAreShuffledWhole(t *testing.T) {
	var paths, want []string
	for _, size := range []int{3, 100_000} { // on either side of the reader's buffer
		records := make([]string, 20)
		for i := range records {
			records[i] = fmt.Sprintf("%0*d", size, i)
		}
		paths, want = append(paths, filepath.Join(t.TempDir(), "a.tfrecord")), append(want, records...)
		testenv.Must(t, Save(t.Context(), paths[len(paths)-1], tensor.Vector(records...)))
	}
	var notices string
	open := func() (Records, error) {
		return OpenRecords(t.Context(), paths, rand.New(rand.NewPCG(1, 2)), func(text string) { notices += text })
	}
	records, err := open()
	testenv.Must(t, err)
	got, err := records.Take(100)
	records.Close()
	isPermutation := slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
	if err != nil || slices.Equal(got, want) || !isPermutation || notices != "" {
		t.Errorf("got %d records (%v), and the notices %q", len(got), err, notices)
	}

	testenv.Must(t, os.Truncate(paths[1], 250_000))
	_, err = open()
	testenv.WantError(t, err, "record 2", "cut off")

	paths[1] += ".gz"
	testenv.Must(t, Save(t.Context(), paths[1], tensor.Vector("a")))
	records, err = open()
	testenv.Must(t, err)
	records.Close()
	if !strings.Contains(notices, "a.tfrecord.gz is compressed") {
		t.Errorf("got the notices %q", notices)
	}
}

func FuzzRows(f *testing.F) {
	f.Add("a.csv", "Title\n\n\"a\";b;\n1,5;\"x\ny\";\n")
	f.Add("a.jsonl", `{"a": [1, NaN], "b": "x"}`+"\n"+`{"a": [null, 2.5], "b": ""}`)
	f.Add("a.npy", saved(f, "a.npy", tensor.Vector("a", "bc")))
	f.Add("a.npz", saved(f, "a.npz", Object{{"x", tensor.Vector(1.0, 2.0)}}))
	f.Fuzz(func(t *testing.T, name, content string) {
		if !slices.Contains([]string{"a.csv", "a.jsonl", "a.npy", "a.npz"}, name) || len(content) > 1<<12 {
			return
		}
		whole, err := streamed(t, name, content, 1<<12)
		if err != nil {
			return
		}
		cut, err := streamed(t, name, content, 1)
		if err == nil && spell(cut) != spell(whole) {
			t.Errorf("row by row it is %s, and at once %s", spell(cut), spell(whole))
		}
	})
}
