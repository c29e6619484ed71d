// Checks with Porcupine that a history from client/registers.cc is linearizable.
//
//	linearizable HISTORY
//
// It prints a line for each register that is not, and draws it in HISTORY.ROW.html.
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

const timeout = 2 * time.Minute // For each register.

// An operation's input is the words of its line after the row.
var register = porcupine.Model{
	Init: func() any { return "-" },
	Step: func(state, input, _ any) (bool, any) {
		words := input.([]string)
		switch words[0] {
		case "read":
			return state == words[1], state
		case "write":
			return true, words[1]
		}
		if state == words[1] {
			return words[3] != "false", words[2]
		}
		return words[3] != "true", state
	},
	DescribeOperation: func(input, _ any) string { return strings.Join(input.([]string), " ") },
}

func number(word string) int64 {
	value, err := strconv.ParseInt(word, 10, 64)
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func read(path string) map[string][]porcupine.Operation {
	file, err := os.Open(path)
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	lengths := map[string]int{"read": 6, "write": 7, "cas": 8}
	histories := map[string][]porcupine.Operation{}
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		words := strings.Fields(lines.Text())
		if len(words) < 5 || len(words) != lengths[words[4]] {
			log.Fatalf("not an operation: %q", lines.Text())
		}
		histories[words[3]] = append(histories[words[3]], porcupine.Operation{
			ClientId: int(number(words[0])),
			Call:     number(words[1]),
			Return:   number(words[2]),
			Input:    words[4:],
		})
	}
	if lines.Err() != nil {
		log.Fatal(lines.Err())
	}
	return histories
}

// A call of unknown outcome may take effect at any later time. Taking effect after all other calls
// is the same as never.
func leaveUnknownOpen(history []porcupine.Operation) {
	var end int64
	for _, operation := range history {
		if operation.Return > end {
			end = operation.Return
		}
	}
	for i, operation := range history {
		if words := operation.Input.([]string); words[len(words)-1] == "unknown" {
			history[i].Return = end + 1
		}
	}
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: linearizable HISTORY")
	}
	for row, history := range read(os.Args[1]) {
		leaveUnknownOpen(history)
		switch result, info := porcupine.CheckOperationsVerbose(register, history, timeout); result {
		case porcupine.Unknown:
			fmt.Printf("register %s could not be checked in %v\n", row, timeout)
		case porcupine.Illegal:
			drawing := fmt.Sprintf("%s.%s.html", os.Args[1], row)
			fmt.Printf("register %s is not linearizable: see %s\n", row, drawing)
			if err := porcupine.VisualizePath(register, info, drawing); err != nil {
				log.Fatal(err)
			}
		}
	}
}
