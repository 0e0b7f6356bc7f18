//go:build race

package simulator_test

import (
	"fmt"
	"testing"
)

func TestMain(*testing.M) {
	fmt.Println("skipped: the simulator has one goroutine, so the race detector would only slow it down")
}
