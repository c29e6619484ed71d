package main

import (
	"bytes"
	"fmt"
	"log"
	"math/rand/v2"
	"strconv"

	"cloud.google.com/go/bigtable"
	"cloud.google.com/go/bigtable/apiv2/bigtablepb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const (
	family     = "f"
	valueBytes = 100
	timestamp  = 1_700_000_000_000_000
	// Row i of the load has the id i*idSpacing. Single writes take the ids between those.
	idSpacing = 1000
	poolBits  = 16
)

// A row's key and cells follow from its id, so that any answer can be checked.
type dataset struct {
	order      []int // The indexes of the loaded rows, shuffled.
	qualifiers []string
	columns    []string
	pool       []byte // Of values.
}

func newDataset(cells, rows int) *dataset {
	random := rand.NewChaCha8([32]byte{})
	d := &dataset{pool: make([]byte, valueBytes<<poolBits)}
	for i := range cells {
		d.qualifiers = append(d.qualifiers, fmt.Sprintf("field%d", i))
		d.columns = append(d.columns, family+":"+d.qualifiers[i])
	}
	// Each value repeats its first half, so LZ4 about halves it.
	for rest := d.pool; len(rest) > 0; rest = rest[valueBytes:] {
		must(random.Read(rest[:valueBytes/2]))
		copy(rest[valueBytes/2:valueBytes], rest)
	}
	d.order = rand.New(random).Perm(rows) // Last, so that the values do not depend on `rows`.
	return d
}

func (d *dataset) rows() int { return len(d.order) }

// The id of the nth row to be written: first those of the load, then others among them.
func (d *dataset) nth(n int) int { return d.order[n%d.rows()]*idSpacing + n/d.rows() }

// Keys have 16 bytes, and sort as their ids do.
func key(id int) string { return strconv.Itoa(1e15 + id) }

func (d *dataset) value(id, cell int) []byte {
	hash := uint64(id*len(d.columns)+cell) * 0x9e3779b97f4a7c15
	return d.pool[hash>>(64-poolBits)*valueBytes:][:valueBytes]
}

func (d *dataset) mutation(id int) *bigtable.Mutation {
	mutation := bigtable.NewMutation()
	for cell, qualifier := range d.qualifiers {
		mutation.Set(family, qualifier, timestamp, d.value(id, cell))
	}
	return mutation
}

// Ends the program unless `row` is exactly what was written under `id`.
func (d *dataset) checkRow(row bigtable.Row, id int) {
	items := row[family]
	isRight := len(row) == 1 && len(items) == len(d.columns) && items[0].Row == key(id)
	for cell, item := range items {
		isRight = isRight && item.Column == d.columns[cell] && item.Timestamp == timestamp &&
			bytes.Equal(item.Value, d.value(id, cell))
	}
	if !isRight {
		log.Fatalf("expected the row %s, but got %v", key(id), row)
	}
}

// A ReadRowsResponse of one row, in the fewest bytes that the protocol allows.
func (d *dataset) encodedReply(id int) []byte {
	var chunks []*bigtablepb.ReadRowsResponse_CellChunk
	for cell, qualifier := range d.qualifiers {
		chunks = append(chunks, &bigtablepb.ReadRowsResponse_CellChunk{
			Qualifier:       wrapperspb.Bytes([]byte(qualifier)),
			TimestampMicros: timestamp,
			Value:           d.value(id, cell),
		})
	}
	first, last := chunks[0], chunks[len(chunks)-1]
	first.RowKey, first.FamilyName = []byte(key(id)), wrapperspb.String(family)
	last.RowStatus = &bigtablepb.ReadRowsResponse_CellChunk_CommitRow{CommitRow: true}
	return must(proto.Marshal(&bigtablepb.ReadRowsResponse{Chunks: chunks}))
}
