package kafka

import (
	"context"
	"fmt"
)

// Brokers counts the cluster's brokers. It leaves out any that is down.
func (c *Client) Brokers(ctx context.Context) (int, error) {
	described, err := c.admin.BrokerMetadata(ctx)
	if err != nil {
		return 0, fmt.Errorf("list the brokers: %w", err)
	}
	return len(described.Brokers), nil
}
