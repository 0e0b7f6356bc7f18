package folder

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"

	"github.com/stockledger/stockledger/internal/flow"
	"github.com/stockledger/stockledger/internal/store"
)

// StoreName names a view's copy of a topic. It holds the topic's id, so a derived topic
// that is made again gets a new copy.
func StoreName(topic, topicID string) string {
	id, _ := base64.RawURLEncoding.DecodeString(topicID) // flow.TopicID wrote it
	return fmt.Sprintf("%s-%.4x", topic, id)
}

// PartitionStoreName names a view's copy of one partition of the stock's topic.
func PartitionStoreName(topic, topicID string, partition int32) string {
	return fmt.Sprintf("%s-%d", StoreName(topic, topicID), partition)
}

// StoreNames returns the names of all the copies of a topic in a folder.
func StoreNames(dir *store.Dir, topic string) []string { return dir.Names(topic + "-") }

// find returns the path of a flow's view in the --data-dir of `serve` or `dev`. That may also be the path itself.
func find(dataDir string, name flow.Name) (string, error) {
	if _, err := os.Stat(dataDir); err != nil {
		return "", err
	}
	if store.IsDir(dataDir) {
		return dataDir, nil
	}
	switch found := foldersOf(dataDir, "serve", name); {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return "", fmt.Errorf("%s has several copies of flow %s; give one of %q", dataDir, name, found)
	case len(foldersOf(dataDir, "process", name)) > 0:
		return "", notAServers(dataDir)
	}
	var others []string
	for _, parent := range foldersIn(dataDir, "serve") {
		entries, _ := os.ReadDir(parent) // most are absent
		for _, entry := range entries {
			others = append(others, entry.Name())
		}
	}
	if len(others) > 0 {
		return "", fmt.Errorf("%s has no copy of flow %s; its folders are of %q", dataDir, name, others)
	}
	return "", fmt.Errorf("%s is not the data folder of a server of flow %s", dataDir, name)
}

// foldersIn returns where a command keeps its flows: run by itself, inside `dev`, and inside its demo.
func foldersIn(dataDir, command string) []string {
	return []string{
		filepath.Join(dataDir, command),
		filepath.Join(dataDir, "dev", command),
		filepath.Join(dataDir, "demo", command),
	}
}

func foldersOf(dataDir, command string, name flow.Name) (found []string) {
	for _, parent := range foldersIn(dataDir, command) {
		if path := filepath.Join(parent, string(name)); store.IsDir(path) {
			found = append(found, path)
		}
	}
	return found
}

func notAServers(path string) error {
	return fmt.Errorf("%s is a processor's data folder, which has no history; use a server's", path)
}
