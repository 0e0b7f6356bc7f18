package connect

import "sync"

const (
	// maxCachedBytes bounds the text of the cached schemas. It holds a thousand of Debezium's.
	maxCachedBytes = 4 << 20
	// entryBytes is what a cached schema costs besides its text.
	entryBytes = 128
)

// Payloads rewrites the payloads of JsonConverter, which puts the schema in every record.
// The zero value is ready, and is safe for concurrent use.
type Payloads struct {
	mutex       sync.RWMutex
	compiled    map[string]Schema
	cachedBytes int
}

// Append is Schema.Append for the JSON of a record's members "schema" and "payload".
// Something that is no Connect schema changes nothing.
func (p *Payloads) Append(dst, schema, payload []byte) (out []byte, changed bool, err error) {
	p.mutex.RLock()
	compiled, found := p.compiled[string(schema)]
	p.mutex.RUnlock()
	if !found {
		compiled = compileConnectSchema(schema)
		p.remember(string(schema), compiled)
	}
	return compiled.Append(dst, payload)
}

// remember starts afresh when the cache is full, which spares readers the upkeep of an order of use.
func (p *Payloads) remember(text string, compiled Schema) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	cost := len(text) + entryBytes
	if p.compiled == nil || p.cachedBytes+cost > maxCachedBytes {
		p.compiled = map[string]Schema{}
		p.cachedBytes = 0
	}
	p.compiled[text] = compiled
	p.cachedBytes += cost
}
