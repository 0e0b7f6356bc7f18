package server

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

const viewIDFile = "view-id"

// A viewIdentity tells this server's copy of the stock from every other. Drift is
// in a data folder, so the id is kept there: it outlives restarts and changes of address.
type viewIdentity struct {
	mu sync.Mutex
	id string
}

// get makes the id on first use. Call it only while the view holds its folder.
func (v *viewIdentity) get(dataDir string) (string, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.id != "" {
		return v.id, nil
	}
	id, err := loadViewID(dataDir)
	if err != nil {
		return "", fmt.Errorf("keep the view's id: %w", err)
	}
	v.id = id
	return id, nil
}

func loadViewID(dataDir string) (string, error) {
	id := strings.ToLower(rand.Text()[:12])
	if dataDir == "" { // the copy ends with the process
		return id, nil
	}
	path := filepath.Join(dataDir, viewIDFile)
	stored, err := os.ReadFile(path)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return "", err
	case len(stored) == len(id):
		return string(stored), nil
	}
	return id, os.WriteFile(path, []byte(id), 0o600)
}
