package refusal

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARefusalSaysItsCauseAndThenItsWayOut(t *testing.T) {
	err := New("Free 10% of it", "the disk at %s is full", "/data")
	require.EqualError(t, err, "the disk at /data is full. Free 10% of it")
}

func TestIsLooksThroughWrappingButNotAtText(t *testing.T) {
	refused := New(NewFlow, "the input is gone")
	require.True(t, Is(refused))
	require.True(t, Is(fmt.Errorf("partition 3: %w", refused)))
	require.True(t, Is(errors.Join(io.EOF, refused)))
	require.False(t, Is(errors.New(refused.Error())))
	require.False(t, Is(nil))
}
