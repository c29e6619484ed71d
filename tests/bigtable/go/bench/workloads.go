package main

import (
	"context"
	"errors"
	"log"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"cloud.google.com/go/bigtable"
)

const (
	batchRows     = 1000
	shortScanRows = 50
)

type sample map[string]float64

type driver struct {
	*dataset
	admin *bigtable.AdminClient
	// The rows that the table has been given are nth(0) to nth(written-1).
	written int

	// From the present command.
	tableID string
	table   *bigtable.Table
	callers int
	length  time.Duration
}

// A table's commands come in this order, though any may be left out after "bulk-write".
var commands = map[string]func(*driver, context.Context) sample{
	"create":      (*driver).create,
	"bulk-write":  (*driver).bulkWrite,
	"full-scan":   (*driver).fullScan,
	"short-scan":  (*driver).shortScan,
	"point-read":  (*driver).pointRead,
	"canned-read": (*driver).cannedRead,
	"write":       (*driver).write,
	"verify":      (*driver).verify,
	"drop":        (*driver).drop,
}

// Has each caller make calls, one at a time, while `more` holds. They are numbered from 0, without
// gaps, and each returns the rows that it read or wrote.
func (d *driver) measure(more func(n int) bool, call func(n int) int) sample {
	var next, rows atomic.Int64
	var group sync.WaitGroup
	latencies := make([][]time.Duration, d.callers)
	start := time.Now()
	for caller := range d.callers {
		group.Go(func() {
			for n := next.Load(); more(int(n)); n = next.Load() {
				if next.CompareAndSwap(n, n+1) {
					began := time.Now()
					rows.Add(int64(call(int(n))))
					latencies[caller] = append(latencies[caller], time.Since(began))
				}
			}
		})
	}
	group.Wait()
	seconds := time.Since(start).Seconds()
	all := slices.Concat(latencies...)
	slices.Sort(all)
	return sample{
		"ops":     float64(rows.Load()),
		"calls":   float64(len(all)),
		"seconds": seconds,
		"p50":     all[len(all)/2].Seconds(),
		"p99":     all[len(all)*99/100].Seconds(),
	}
}

// Holds until the command's time is up, and for at least a call for each caller.
func (d *driver) inTime() func(n int) bool {
	end := time.Now().Add(d.length)
	return func(n int) bool { return n < d.callers || time.Now().Before(end) }
}

func (d *driver) create(ctx context.Context) sample {
	check(d.admin.CreateTable(ctx, d.tableID))
	check(d.admin.CreateColumnFamily(ctx, d.tableID, family))
	return sample{}
}

func (d *driver) drop(ctx context.Context) sample {
	check(d.admin.DeleteTable(ctx, d.tableID))
	return sample{}
}

func (d *driver) bulkWrite(ctx context.Context) sample {
	d.written = d.rows()
	return d.measure(func(n int) bool { return n*batchRows < d.rows() }, func(n int) int {
		keys, mutations := make([]string, 0, batchRows), make([]*bigtable.Mutation, 0, batchRows)
		for i := n * batchRows; i < min((n+1)*batchRows, d.rows()); i++ {
			keys, mutations = append(keys, key(d.nth(i))), append(mutations, d.mutation(d.nth(i)))
		}
		check(errors.Join(must(d.table.ApplyBulk(ctx, keys, mutations))...))
		return len(keys)
	})
}

func (d *driver) write(ctx context.Context) sample {
	inTime := d.inTime()
	more := func(n int) bool { return inTime(n) && d.written+n < d.rows()*idSpacing }
	result := d.measure(more, func(n int) int {
		id := d.nth(d.written + n)
		check(d.table.Apply(ctx, key(id), d.mutation(id)))
		return 1
	})
	d.written += int(result["ops"])
	return result
}

// Reads a range that must hold `count` rows, the ith of which has the id `id(i)`.
func (d *driver) scan(ctx context.Context, keys bigtable.RowRange, count int, id func(int) int) int {
	seen := 0
	check(d.table.ReadRows(ctx, keys, func(row bigtable.Row) bool {
		if seen < count {
			d.checkRow(row, id(seen))
		}
		seen++
		return true
	}))
	if seen != count {
		log.Fatalf("expected %d rows in %v, but got %d", count, keys, seen)
	}
	return count
}

func (d *driver) fullScan(ctx context.Context) sample {
	return d.measure(d.inTime(), func(int) int {
		return d.scan(ctx, bigtable.InfiniteRange(""), d.rows(), func(i int) int {
			return i * idSpacing
		})
	})
}

// The range has an end. The emulator would gather and sort all the rows before it applied a limit.
func (d *driver) shortScan(ctx context.Context) sample {
	return d.measure(d.inTime(), func(int) int {
		first := rand.IntN(d.rows()-shortScanRows+1) * idSpacing
		keys := bigtable.NewRange(key(first), key(first+shortScanRows*idSpacing))
		return d.scan(ctx, keys, shortScanRows, func(i int) int { return first + i*idSpacing })
	})
}

func (d *driver) read(ctx context.Context, answer func(id int) int) sample {
	return d.measure(d.inTime(), func(int) int {
		id := rand.IntN(d.rows()) * idSpacing
		d.checkRow(must(d.table.ReadRow(ctx, key(id))), answer(id))
		return 1
	})
}

func (d *driver) pointRead(ctx context.Context) sample {
	return d.read(ctx, func(id int) int { return id })
}

// The same requests, to a bare server.
func (d *driver) cannedRead(ctx context.Context) sample {
	return d.read(ctx, func(int) int { return 0 })
}

// The table must hold all that was written, and nothing else.
func (d *driver) verify(ctx context.Context) sample {
	ids := make([]int, d.written)
	for n := range ids {
		ids[n] = d.nth(n)
	}
	slices.Sort(ids)
	d.scan(ctx, bigtable.InfiniteRange(""), len(ids), func(i int) int { return ids[i] })
	return sample{}
}
