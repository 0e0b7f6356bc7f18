package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/stockledger/stockledger/internal/refusal"
)

// A NewTopic describes a topic to create. It gets three replicas, or as many as the cluster can hold.
type NewTopic struct {
	Name       string
	Partitions int32
	// Needed settings are left out only if the cluster forbids them and its default is the same.
	Needed Settings
	// Preferred settings are left out if the cluster forbids them.
	Preferred Settings
}

// EnsureTopic is EnsureTopics for one topic.
func (c *Client) EnsureTopic(ctx context.Context, name string, partitions int32, needed Settings) (Topic, error) {
	topics, err := c.EnsureTopics(ctx, NewTopic{Name: name, Partitions: partitions, Needed: needed})
	return topics[name], err
}

// EnsureTopics describes topics, and first creates those that are missing.
//
// It creates none until the cluster has said that it would take each. It never
// deletes one, because another process may be using it by then.
func (c *Client) EnsureTopics(ctx context.Context, wanted ...NewTopic) (map[string]Topic, error) {
	requests, err := c.planMissing(ctx, wanted)
	if err != nil {
		return nil, err
	}
	if err := c.createAll(ctx, requests); err != nil {
		return nil, err
	}
	topics := map[string]Topic{}
	for _, want := range wanted {
		err := retry(ctx, func() (err error) {
			topics[want.Name], err = c.Topic(ctx, want.Name)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return topics, nil
}

// A topicRequest is exactly what the cluster is asked for.
type topicRequest struct {
	name       string
	partitions int32
	replicas   int16
	settings   Settings
}

func (c *Client) planMissing(ctx context.Context, wanted []NewTopic) (requests []topicRequest, err error) {
	for _, want := range wanted {
		_, err := c.Topic(ctx, want.Name)
		if err == nil {
			continue
		}
		if !Missing(err) {
			return nil, err
		}
		request, err := c.plan(ctx, want)
		if forbidden(err) {
			return nil, refusal.New("Nothing was created. Ask the cluster's operator to allow it; see docs/topics.md",
				"Kafka will not create the topic %s: %v", want.Name, err)
		}
		if err != nil {
			return nil, fmt.Errorf("create topic %s: %w", want.Name, err)
		}
		requests = append(requests, request)
	}
	return requests, nil
}

func (c *Client) createAll(ctx context.Context, requests []topicRequest) error {
	var made []string
	for _, request := range requests {
		_, err := request.send(ctx, c.admin.CreateTopics)
		if err != nil && len(made) > 0 {
			err = fmt.Errorf("%w; the next try will use the topics already made: %s", err, strings.Join(made, ", "))
		}
		if err != nil {
			return fmt.Errorf("create topic %s: %w", request.name, err)
		}
		made = append(made, request.name)
	}
	return nil
}

// plan returns a request that the cluster would accept.
func (c *Client) plan(ctx context.Context, want NewTopic) (request topicRequest, err error) {
	// Only the controller knows how many replicas there can be: the list of
	// brokers leaves out one that is restarting.
	for replicas := int16(3); replicas > 0; replicas-- {
		request = topicRequest{name: want.Name, partitions: want.Partitions, replicas: replicas}
		request.settings = durableSettings(replicas)
		maps.Copy(request.settings, want.Preferred)
		maps.Copy(request.settings, want.Needed)
		_, err = request.send(ctx, c.admin.ValidateCreateTopics)
		if forbidden(err) {
			request, err = c.planWithFewerSettings(ctx, request, want.Needed, err)
		}
		if !errors.Is(err, kerr.InvalidReplicationFactor) {
			break
		}
	}
	return request, err
}

// durableSettings are those with which a topic loses no acknowledged record.
func durableSettings(replicas int16) Settings {
	settings := Settings{
		"unclean.leader.election.enable": "false",
		"max.message.bytes":              "1048588",
		"min.insync.replicas":            "1",
	}
	if replicas == 3 {
		settings["min.insync.replicas"] = "2"
	}
	return settings
}

// planWithFewerSettings leaves out as few settings as it can. A policy gives its
// reason as free text, so only trying shows which of them it forbids.
func (c *Client) planWithFewerSettings(
	ctx context.Context, request topicRequest, needed Settings, firstReason error,
) (topicRequest, error) {
	lastReason := firstReason
	for _, fewer := range subsets(request.settings)[1:] {
		request.settings = fewer
		if !meets(request.settings, needed) {
			continue
		}
		answer, err := request.send(ctx, c.admin.ValidateCreateTopics)
		switch {
		case forbidden(err):
			lastReason = err
		case err != nil:
			return request, err
		case meets(reportedSettings(answer, request.settings), needed):
			return request, nil
		}
	}
	if lastReason.Error() == firstReason.Error() {
		return request, firstReason
	}
	return request, fmt.Errorf("%w, and with fewer settings: %w", firstReason, lastReason)
}

// subsets returns every choice from the settings, the largest first.
func subsets(settings Settings) []Settings {
	all := []Settings{{}}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		for _, without := range all {
			with := maps.Clone(without)
			with[name] = settings[name]
			all = append(all, with)
		}
	}
	slices.SortStableFunc(all, func(a, b Settings) int { return len(b) - len(a) })
	return all
}

// apacheDefaults stand in for the settings that a cluster does not report.
var apacheDefaults = Settings{
	"cleanup.policy":                 "delete",
	"retention.bytes":                "-1",
	"unclean.leader.election.enable": "false",
}

// meets reports whether a topic with these settings, and otherwise the defaults, has the needed ones.
func meets(settings, needed Settings) bool {
	for name, want := range needed {
		got, isSet := settings[name]
		if !isSet {
			got = apacheDefaults[name]
		}
		if !strings.EqualFold(got, want) {
			return false
		}
	}
	return true
}

// reportedSettings adds to the settings asked for those that the cluster says the topic would have.
func reportedSettings(answer kadm.CreateTopicResponse, asked Settings) Settings {
	settings := maps.Clone(asked)
	for name, setting := range answer.Configs {
		settings[name] = setting.MaybeValue()
	}
	return settings
}

// forbidden reports whether the cluster's rules for topics refuse a request.
func forbidden(err error) bool {
	return isAny(err, kerr.PolicyViolation, kerr.InvalidConfig, kerr.InvalidRequest)
}

// A createCall creates topics, or only asks whether it could.
type createCall func(context.Context, int32, int16, map[string]*string, ...string) (kadm.CreateTopicResponses, error)

// send returns an error with the broker's own reason. A topic that someone else has just made is no error.
func (r topicRequest) send(ctx context.Context, call createCall) (kadm.CreateTopicResponse, error) {
	configs := map[string]*string{}
	for name, value := range r.settings {
		configs[name] = &value
	}
	answers, err := call(ctx, r.partitions, r.replicas, configs, r.name)
	if err != nil {
		return kadm.CreateTopicResponse{}, err
	}
	answer := answers[r.name]
	if answer.Err == nil || errors.Is(answer.Err, kerr.TopicAlreadyExists) {
		return answer, nil
	}
	if answer.ErrMessage == "" {
		return answer, answer.Err
	}
	return answer, fmt.Errorf("%w The broker says %q", answer.Err, answer.ErrMessage)
}
