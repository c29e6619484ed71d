package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	bt "cloud.google.com/go/bigtable"
	"google.golang.org/grpc/codes"
)

// Each takes the name of a table that it may create.
var scenarios = map[string]func(string){
	"schema":       schema,
	"writes":       writes,
	"bulk":         bulk,
	"ranges":       ranges,
	"filters":      filters,
	"big_values":   bigValues,
	"transactions": transactions,
	"aggregates":   aggregates,
	"sampling":     sampling,
	"drop_range":   dropRange,
	"errors":       errors,
	"cancel":       cancel,
	"resume":       resume,
}

var everything = bt.InfiniteRange("")

func schema(name string) {
	rules := func() map[string]string {
		found := map[string]string{}
		for _, family := range must(admin.TableInfo(ctx, name)).FamilyInfos {
			found[family.Name] = family.GCPolicy
		}
		return found
	}
	nested := bt.UnionPolicy(bt.MaxVersionsPolicy(5), bt.IntersectionPolicy(bt.MaxAgePolicy(time.Hour), bt.MaxVersionsPolicy(2)))
	check(admin.CreateTableFromConf(ctx, &bt.TableConf{
		TableID:        name,
		ColumnFamilies: map[string]bt.Family{"f": {GCPolicy: nested}, "g": {}},
	}))
	equal(rules(), map[string]string{"f": "(versions() > 5 || (age() > 1h && versions() > 2))", "g": ""})
	equal(slices.Contains(must(admin.Tables(ctx)), name), true)

	check(admin.CreateColumnFamily(ctx, name, "h"))
	check(admin.SetGCPolicy(ctx, name, "g", bt.MaxVersionsPolicy(1)))
	check(admin.DeleteColumnFamily(ctx, name, "f"))
	equal(rules(), map[string]string{"g": "versions() > 1", "h": "<never>"})
	table := client.Open(name)
	check(table.Apply(ctx, "r", set("g", "q", 1000, "old")))
	check(table.Apply(ctx, "r", set("g", "q", 2000, "new")))
	check(admin.WaitForReplication(ctx, name))
	equal(cells(table, "r"), "g:q@2=new")

	check(admin.UpdateTableWithDeletionProtection(ctx, name, bt.Protected))
	equal(must(admin.TableInfo(ctx, name)).DeletionProtection, bt.Protected)
	refused(admin.DeleteTable(ctx, name), codes.FailedPrecondition)
	check(admin.UpdateTableWithDeletionProtection(ctx, name, bt.Unprotected))
	check(admin.DeleteTable(ctx, name))
	equal(slices.Contains(must(admin.Tables(ctx)), name), false)
}

func writes(name string) {
	table := create(name)
	check(client.PingAndWarm(ctx))
	mutation := set("g", "", 0, "")
	for millis := range bt.Timestamp(4) {
		mutation.Set("f", "q", millis*1000, fmt.Append(nil, millis))
	}
	check(table.Apply(ctx, "r\x00\xff", mutation))
	equal(cells(table, "r\x00\xff"), "f:q@3=3 f:q@2=2 f:q@1=1 f:q@0=0 g:@0=")

	mutation = bt.NewMutation()
	mutation.DeleteTimestampRange("f", "q", 1000, 3000)
	mutation.DeleteCellsInFamily("g")
	check(table.Apply(ctx, "r\x00\xff", mutation))
	equal(cells(table, "r\x00\xff"), "f:q@3=3 f:q@0=0")

	mutation = bt.NewMutation()
	mutation.DeleteRow()
	mutation.Set("f", "q", 1000, []byte("after"))
	check(table.Apply(ctx, "r\x00\xff", mutation))
	equal(cells(table, "r\x00\xff"), "f:q@1=after")

	check(table.Apply(ctx, "now", set("f", "q", bt.ServerTime, "v")))
	stamp := must(table.ReadRow(ctx, "now"))["f"][0].Timestamp
	equal(stamp%1000, 0)
	equal(time.Since(stamp.Time()).Abs() < time.Minute, true)
	equal(must(table.ReadRow(ctx, "absent")), nil)
}

func bulk(name string) {
	table := create(name, "01000", "03000")
	var written []string
	for i := range 5000 {
		written = append(written, fmt.Sprintf("%05d", i*7%5000))
	}
	fill(table, written...)
	slices.Sort(written)
	equal(keys(table, everything), strings.Join(written, " "))

	failures := must(table.ApplyBulk(ctx, []string{"x", "y"}, []*bt.Mutation{set("nope", "q", 0, ""), set("f", "q", 0, "")}))
	refused(failures[0], codes.NotFound)
	check(failures[1])
	equal(keys(table, bt.InfiniteRange("x")), "y")
}

func ranges(name string) {
	table := create(name, "b2")
	fill(table, "a", "b1", "b2", "b3", "c", "d")
	equal(keys(table, bt.NewRange("b1", "c")), "b1 b2 b3")
	equal(keys(table, bt.NewOpenClosedRange("b1", "c")), "b2 b3 c")
	equal(keys(table, bt.PrefixRange("b")), "b1 b2 b3")
	equal(keys(table, bt.RowList{"d", "absent", "a", "d"}), "a d")
	equal(keys(table, bt.RowRangeList{bt.InfiniteRange("b3"), bt.NewClosedRange("b2", "c")}), "b2 b3 c d")
	equal(keys(table, everything, bt.LimitRows(2)), "a b1")
	equal(keys(table, bt.InfiniteReverseRange("b3"), bt.ReverseScan(), bt.LimitRows(3)), "b3 b2 b1")

	var stats bt.ReadIterationStats
	keep := bt.WithFullReadStats(func(all *bt.FullReadStats) { stats = all.ReadIterationStats })
	equal(keys(table, everything, bt.RowFilter(bt.ValueFilter("b.")), keep), "b1 b2 b3")
	equal([]int64{stats.RowsReturnedCount, stats.CellsReturnedCount}, []int64{3, 3})
	equal(stats.RowsSeenCount >= 3, true)
}

func filters(name string) {
	table := create(name)
	mutation := set("f", "a", 1000, "x")
	mutation.Set("f", "a", 2000, []byte("y"))
	mutation.Set("f", "b", 1000, []byte("z"))
	mutation.Set("g", "c", 3000, []byte("x"))
	check(table.Apply(ctx, "r", mutation))
	expect := func(filter bt.Filter, want string) { equal(cells(table, "r", bt.RowFilter(filter)), want) }

	expect(bt.FamilyFilter("g"), "g:c@3=x")
	expect(bt.ChainFilters(bt.RowKeyFilter("r.*"), bt.ColumnFilter("a|c"), bt.LatestNFilter(1)), "f:a@2=y g:c@3=x")
	expect(bt.ChainFilters(bt.LatestNFilter(1), bt.ValueFilter("x")), "g:c@3=x")
	expect(bt.ColumnRangeFilter("f", "b", ""), "f:b@1=z")
	expect(bt.ValueRangeFilter([]byte("y"), []byte("z")), "f:a@2=y")
	expect(bt.TimestampRangeFilter(time.UnixMilli(2), time.UnixMilli(3)), "f:a@2=y")
	expect(bt.ChainFilters(bt.CellsPerRowOffsetFilter(1), bt.CellsPerRowLimitFilter(2), bt.StripValueFilter()), "f:a@1= f:b@1=")
	expect(bt.InterleaveFilters(bt.ValueFilter("x"), bt.FamilyFilter("g")), "f:a@1=x g:c@3=x g:c@3=x")
	expect(bt.InterleaveFilters(
		bt.ChainFilters(bt.ValueFilter("z"), bt.LabelFilter("one")),
		bt.ChainFilters(bt.ValueFilter("y"), bt.LabelFilter("two")),
	), "f:a@2=y#two f:b@1=z#one")
	expect(bt.ConditionFilter(bt.ValueFilter("z"), bt.FamilyFilter("g"), bt.PassAllFilter()), "g:c@3=x")
	expect(bt.ConditionFilter(bt.BlockAllFilter(), bt.PassAllFilter(), nil), "")
}

// This client takes messages of up to 4 MiB from a local server, so rows must not share one.
func bigValues(name string) {
	table := create(name)
	value := make([]byte, 4<<20-1000)
	must(rand.NewChaCha8([32]byte{}).Read(value))
	sizes := map[string]int{"a": 900 << 10, "b": len(value), "c": 1, "d": 3 << 20, "e": 3 << 20}
	for key, size := range sizes {
		check(table.Apply(ctx, key, set("f", "q", 0, string(value[:size]))))
	}
	check(table.ReadRows(ctx, everything, func(row bt.Row) bool {
		equal(bytes.Equal(row["f"][0].Value, value[:sizes[row.Key()]]), true)
		delete(sizes, row.Key())
		return true
	}))
	equal(len(sizes), 0)
}

func transactions(name string) {
	table := create(name)
	for _, want := range []bool{false, true} {
		var matched bool
		mutation := bt.NewCondMutation(bt.ValueFilter("first"), set("g", "q", 0, "second"), set("f", "q", 0, "first"))
		check(table.Apply(ctx, "r", mutation, bt.GetCondMutationResult(&matched)))
		equal(matched, want)
	}
	equal(cells(table, "r"), "f:q@0=first g:q@0=second")

	rules := bt.NewReadModifyWrite()
	rules.Increment("f", "n", -7)
	rules.AppendValue("g", "q", []byte("!"))
	must(table.ApplyReadModifyWrite(ctx, "r", rules))
	row := must(table.ApplyReadModifyWrite(ctx, "r", rules))
	equal(number(row["f"][0]), -14)
	equal(string(row["g"][0].Value), "second!!")
}

func aggregates(name string) {
	families := map[string]bt.Family{}
	for family, aggregator := range map[string]bt.Aggregator{"sum": bt.SumAggregator{}, "min": bt.MinAggregator{}, "max": bt.MaxAggregator{}} {
		families[family] = bt.Family{ValueType: bt.AggregateType{Input: bt.Int64Type{}, Aggregator: aggregator}}
	}
	check(admin.CreateTableFromConf(ctx, &bt.TableConf{TableID: name, ColumnFamilies: families}))
	for _, family := range must(admin.TableInfo(ctx, name)).FamilyInfos {
		equal(family.ValueType.(bt.AggregateType).Aggregator, families[family.Name].ValueType.(bt.AggregateType).Aggregator)
	}
	table := client.Open(name)
	for family := range families {
		mutation := bt.NewMutation()
		mutation.AddIntToCell(family, "q", 1000, 5)
		mutation.AddIntToCell(family, "q", 1000, -3)
		mutation.MergeBytesToCell(family, "q", 1000, binary.BigEndian.AppendUint64(nil, 4))
		check(table.Apply(ctx, "r", mutation))
	}
	row := must(table.ReadRow(ctx, "r"))
	equal([]int64{number(row["sum"][0]), number(row["min"][0]), number(row["max"][0])}, []int64{6, -3, 5})
	refused(table.Apply(ctx, "r", set("sum", "q", 0, "v")), codes.InvalidArgument)
}

func sampling(name string) {
	table := create(name, "g", "p")
	fill(table, "a", "h", "z")
	equal(must(table.SampleRowKeys(ctx)), []string{"g", "p"}) // The client drops the empty key.
}

func dropRange(name string) {
	table := create(name, "b2")
	fill(table, "a", "b1", "b2", "c")
	check(admin.DropRowRange(ctx, name, "b"))
	equal(keys(table, everything), "a c")
	check(admin.DropAllRows(ctx, name))
	fill(table, "b1")
	equal(keys(table, everything), "b1")
}

// A code that the client retried would end as DeadlineExceeded.
func errors(name string) {
	table := create(name)
	read := func(table *bt.Table, rows bt.RowSet, options ...bt.ReadOption) error {
		return table.ReadRows(ctx, rows, func(bt.Row) bool { return true }, options...)
	}
	refused(admin.CreateTable(ctx, name), codes.AlreadyExists)
	refused(read(client.Open("absent"), everything), codes.NotFound)
	refused(read(table, everything, bt.RowFilter(bt.ValueFilter("("))), codes.InvalidArgument)
	refused(table.Apply(ctx, "r", set("nope", "q", 0, "v")), codes.NotFound)
	refused(table.Apply(ctx, "", set("f", "q", 0, "v")), codes.InvalidArgument)
	refused(table.Apply(ctx, "r", bt.NewMutation()), codes.InvalidArgument)

	fill(table, "r")
	rules := bt.NewReadModifyWrite()
	rules.Increment("f", "q", 1)
	_, err := table.ApplyReadModifyWrite(ctx, "r", rules)
	refused(err, codes.FailedPrecondition)
	_, err = client.PrepareStatement(ctx, "SELECT 1", nil)
	refused(err, codes.Unimplemented)
}

func cancel(string) {
	table := client.Open("long")
	for i := range 100 {
		first, got := fmt.Sprintf("%04d", i), ""
		check(table.ReadRows(ctx, bt.InfiniteRange(first), func(row bt.Row) bool {
			got = row.Key()
			return false
		}))
		equal(got, first)
	}
}

func resume(string) {
	count := 0
	check(client.Open("long").ReadRows(ctx, everything, func(row bt.Row) bool {
		equal(row.Key(), fmt.Sprintf("%04d", count))
		if count++; count == 10 {
			restartServer()
		}
		return true
	}))
	equal(count, 3001)
}
