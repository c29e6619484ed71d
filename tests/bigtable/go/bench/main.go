// The client that bench/bigtable_api.py drives, and one of its bare servers.
//
//	bench call CELLS ROWS
//	    Calls the server at BIGTABLE_EMULATOR_HOST. Each line of its input is a command of
//	    workloads.go, "NAME TABLE CALLERS SECONDS", and is answered with a line of JSON.
//	bench reply CELLS
//	    Prints the encoded answer to a read of the first row.
//	bench bare REPLY_FILE
//	    Prints its port, and gives that answer to every ReadRows on loopback.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"cloud.google.com/go/bigtable"
	"google.golang.org/api/option"
)

// The clients retry until their deadline.
const commandTimeout = 5 * time.Minute

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func call(data *dataset) {
	// Without it, the client would look for credentials and call Google.
	if os.Getenv("BIGTABLE_EMULATOR_HOST") == "" {
		log.Fatal("BIGTABLE_EMULATOR_HOST is not set")
	}
	ctx := context.Background()
	config := bigtable.ClientConfig{MetricsProvider: bigtable.NoopMetricsProvider{}}
	client := must(bigtable.NewClientWithConfig(ctx, "p", "i", config))
	admin := must(bigtable.NewAdminClient(ctx, "p", "i", option.WithoutAuthentication()))
	d := driver{dataset: data, admin: admin}

	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var name string
		var seconds float64
		must(fmt.Sscan(lines.Text(), &name, &d.tableID, &d.callers, &seconds))
		command, isKnown := commands[name]
		if !isKnown {
			log.Fatalf("no such command: %s", name)
		}
		d.table, d.length = client.Open(d.tableID), time.Duration(seconds*float64(time.Second))
		ctx, cancel := context.WithTimeout(ctx, d.length+commandTimeout)
		check(json.NewEncoder(os.Stdout).Encode(command(&d, ctx)))
		cancel()
	}
}

func main() {
	switch words := os.Args[1:]; {
	case len(words) == 3 && words[0] == "call":
		call(newDataset(must(strconv.Atoi(words[1])), must(strconv.Atoi(words[2]))))
	case len(words) == 2 && words[0] == "reply":
		must(os.Stdout.Write(newDataset(must(strconv.Atoi(words[1])), 1).encodedReply(0)))
	case len(words) == 2 && words[0] == "bare":
		serveBare(must(os.ReadFile(words[1])))
	default:
		log.Fatal("usage: bench call CELLS ROWS | reply CELLS | bare REPLY_FILE")
	}
}
