package connect

// A connectSchema is a schema as JsonConverter writes it.
type connectSchema struct {
	Type       string           `json:"type"`
	Name       string           `json:"name"`
	Parameters parameters       `json:"parameters"`
	Field      string           `json:"field"` // its name in the enclosing struct
	Fields     []*connectSchema `json:"fields"`
	Items      *connectSchema   `json:"items"`
	Keys       *connectSchema   `json:"keys"`
	Values     *connectSchema   `json:"values"`
}

func compileConnectSchema(text []byte) Schema {
	schema, err := unmarshalSchema[connectSchema](text)
	if err != nil {
		return Schema{}
	}
	return Schema{root: schema.rule()}
}

func (s *connectSchema) rule() *rule {
	if s == nil {
		return nil
	}
	switch s.Type {
	case "bytes":
		return leafRule(bytesStorage, s.Name, s.Parameters)
	case "int32", "int64":
		return leafRule(integerStorage, s.Name, s.Parameters)
	case "struct":
		return s.structRule()
	case "array":
		return collectionRule(arrayShape, s.Items.rule())
	case "map":
		return s.mapRule()
	}
	return nil
}

func (s *connectSchema) structRule() *rule {
	if leaf := leafRule(structStorage, s.Name, s.Parameters); leaf != nil {
		return leaf
	}
	members := map[string]*rule{}
	for _, field := range s.Fields {
		if member := field.rule(); member != nil {
			members[field.Field] = member
		}
	}
	if len(members) == 0 {
		return nil
	}
	return &rule{shape: objectShape, members: members}
}

// mapRule follows JsonConverter: a map is an object if its keys are strings, and else an array of pairs.
func (s *connectSchema) mapRule() *rule {
	keys, values := s.Keys.rule(), s.Values.rule()
	switch {
	case keys == nil && values == nil:
		return nil
	case s.Keys == nil || s.Keys.Type == "string":
		return collectionRule(objectShape, values)
	}
	return collectionRule(arrayShape, &rule{shape: pairShape, pair: [2]*rule{keys, values}})
}

func collectionRule(collection shape, elements *rule) *rule {
	if elements == nil {
		return nil
	}
	return &rule{shape: collection, elements: elements}
}
