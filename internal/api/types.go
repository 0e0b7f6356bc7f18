// Package api holds the bodies of the HTTP API.
package api

import (
	"time"

	"github.com/stockledger/stockledger/internal/evidence"
	"github.com/stockledger/stockledger/internal/traffic"
	"github.com/stockledger/stockledger/ledger"
)

// Limits of the API.
const (
	MaxBodyBytes = 8 << 20
	MaxEvents    = 10_000
	MaxPage      = 1000
)

// Freshness says how up to date an answer is.
type Freshness struct {
	CurrentAsOf  time.Time `json:"currentAsOf" doc:"Everything committed before this time is in the answer."`
	StaleSeconds float64   `json:"staleSeconds" doc:"How long ago that was. It grows while the server cannot reach Kafka."`
}

// StockAnswer is one stock record.
type StockAnswer struct {
	ledger.Stock
	Freshness Freshness `json:"freshness"`
}

// A Page is part of a list.
type Page[T any] struct {
	Items      []T       `json:"items"`
	NextCursor string    `json:"nextCursor,omitempty" doc:"Absent on the last page."`
	Freshness  Freshness `json:"freshness"`
}

// A Key names one SKU of one seller.
type Key struct {
	SellerID string `json:"sellerId"`
	SKU      string `json:"sku"`
}

// BatchAnswer is the stock of many keys.
type BatchAnswer struct {
	Items     []ledger.Stock `json:"items"`
	Unknown   []Key          `json:"unknown"`
	Freshness Freshness      `json:"freshness"`
}

// Status is a flow's owners, lag and health.
type Status struct {
	Flow       string `json:"flow"`
	FlowID     string `json:"flowId"`
	InputTopic string `json:"inputTopic"`
	Version    string `json:"version"`
	Healthy    bool   `json:"healthy"`
	// Problems say, in words, why the flow is not healthy.
	Problems   []string          `json:"problems"`
	Processors []string          `json:"processors"`
	Partitions []PartitionStatus `json:"partitions"`
	Lag        int64             `json:"lag"`
	Traffic    traffic.Note      `json:"traffic"`
	LastReplay *ReplaySummary    `json:"lastReplay,omitempty"`
	LostInput  []evidence.Loss   `json:"lostInput"`
	ViewReady  bool              `json:"viewReady"`
	ViewBehind int64             `json:"viewBehind"`
	Freshness  Freshness         `json:"freshness"`
}

// PartitionStatus is one input partition and its loop partition.
type PartitionStatus struct {
	Partition int32  `json:"partition"`
	Owner     string `json:"owner"`
	Offset    int64  `json:"offset"`
	Lag       int64  `json:"lag"`
	LoopLag   int64  `json:"loopLag"`
}

// ReplaySummary is the head of a replay's evidence.
type ReplaySummary struct {
	ID        string    `json:"id"`
	Verdict   string    `json:"verdict"`
	Scope     string    `json:"scope"`
	StartedAt time.Time `json:"startedAt"`
}
